package frontend

var newStringProblem = &problem{"this makes a new string, or a copy of one, which kernels cannot do", "copy the bytes into a slice"}

func (l *lowerer) convertText(value, *typ) value {
	l.refuseFor(newStringProblem)
	return value{}
}

func (l *lowerer) concatenate(x, _ value) value { return l.convertText(x, x.t) }
