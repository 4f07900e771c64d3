package conformance

import (
	"testing"

	"github.com/kiln/kiln"
)

type (
	sequence[T any]     = func(yield func(T) bool)
	sequence2[K, V any] = func(yield func(K, V) bool)
)

func below(n int32) sequence[int32] {
	return func(yield func(int32) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func kept[T any](all sequence[T], keep func(T) bool) sequence[T] {
	return func(yield func(T) bool) {
		for v := range all {
			if keep(v) && !yield(v) {
				return
			}
		}
	}
}

// tallied counts its rounds, and its end, which comes after the body has left.
func tallied(n int32, tally *int32) sequence2[int32, [2]int32] {
	return func(yield func(int32, [2]int32) bool) {
		defer func() { *tally *= 3 }()
		for i := int32(0); i < n && yield(i, [2]int32{i, -i}); i++ {
			*tally++
		}
	}
}

func firstPair(n, goal int32, tally *int32) (a, b int32) {
outer:
	for i, pair := range tallied(n, tally) {
		for j := range below(n) {
			switch {
			case j > i:
				continue outer
			case i*j == goal:
				return pair[1], j
			case i+j == goal:
				break outer
			case i-j == goal:
				goto missed
			case j == 3:
				continue
			}
			a += j
			if a%7 == 6 {
				break
			}
		}
		b++
	}
	return
missed:
	return -a, 99
}

//kiln:kernel
func iterators(x []int32, out [][4]int32) {
	kiln.For(len(x), func(i int) {
		var last, tally int32
		for last = range kept(below(x[i]), func(v int32) bool { return v%3 != 0 }) {
			out[i][0] += last
		}
		for range below(last) {
			tally++
		}
		out[i][1], out[i][2] = firstPair(x[i]%7, x[i]/4, &tally)
		out[i][3] = tally
	})
}

//kiln:kernel
func stubbornIterator(out []int32, stop int32) {
	kiln.For(len(out), func(i int) {
		for v := range func(yield func(int32) bool) { yield(1); yield(2) } { // fault: stubborn
			if out[i] += v; v == stop {
				break
			}
		}
	})
}

func digit(to *int32, d int32) { *to = *to*10 + d }

func (c *counter) double() { c.sum *= 2 }

func postponing(v int32, trace *int32) (result int32, _ [70]int32) {
	var many [70]int32
	defer digit(trace, v%10) // v is read now
	v++
	if v%5 == 0 {
		return 1, many
	}
	defer func() { result += v }() // and here at the end
	if v%2 == 0 {
		w := v % 3
		defer func() { digit(trace, w) }()
		defer digit(trace, 9)
		w++
	}
	for v > 20 {
		many[v%70] = v
		if v -= 7; v%4 == 0 {
			return v * 2, many
		}
	}
	for k := int32(0); k < v%3; k++ {
		defer func() { digit(trace, k) }() // each round has its own k
	}
	defer digit(quotientInto(trace, v))
	return -v, many
}

func quotientInto(to *int32, v int32) (*int32, int32) { return to, v / 7 }

//kiln:kernel
func defers(x []int32, out [][3]int32, counters []counter) (total int32) {
	defer func() { total++ }()
	kiln.For(len(x), func(i int) {
		defer counters[i].double()
		defer copy(out[i][2:], x[i:])
		defer kiln.AtomicAdd(&total, x[i])
		result, many := postponing(x[i], &out[i][1])
		out[i][0] = result + many[(x[i]+1)%70]
		counters[i].add(result)
	})
	return total * 2
}

func collatzByGotos(n int32) (steps int32) {
	if n <= 0 {
		goto bad
	}
	if n == 1 {
		goto done
	}
	{
	again:
		steps++
		if n%2 == 0 {
			goto even
		}
		n = 3*n + 1
		goto again
	even:
		half := n / 2
		for i := range int32(3) {
			if half == i+9 {
				goto bad
			}
		}
		if n = half; n > 1 {
			goto again
		}
	}
done:
	return steps
bad:
	return -steps
}

//kiln:kernel
func gotos(x []int32) {
	kiln.For(len(x), func(i int) { x[i] = collatzByGotos(x[i]) })
}

func TestJumps(t *testing.T) {
	t.Parallel()
	few := at(0, 1, 17, 129)
	compare(t, "iterators", iterators, iteratorsOn, func(d *data) args {
		return args{integers[int32](d, d.n, 0, 40), zeros[[4]int32](d, d.n)}
	}, few)
	compare(t, "stubborn iterator", stubbornIterator, stubbornIteratorOn, func(d *data) args {
		return args{zeros[int32](d, d.n), int32(1)}
	}, faultsAt("stubborn"), at(9))
	compare(t, "defers", defers, defersOn, func(d *data) args {
		return args{integers[int32](d, d.n, 0, 60), zeros[[3]int32](d, d.n), zeros[counter](d, d.n)}
	}, few)
	compare(t, "gotos", gotos, gotosOn, func(d *data) args { return args{integers[int32](d, d.n, -2, 60)} }, few)
}
