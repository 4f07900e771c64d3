/* Launches the samples as cexport_test.go does from Go, and prints the same. It is C and C++ alike. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#include "samples.h"
#include "other.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))

typedef struct {
	int64_t left;
	void (*body)(void *, int64_t);
	void *job;
} work;

static void *help(void *shared) {
	work *w = (work *)shared;
	for (int64_t i; (i = __atomic_sub_fetch(&w->left, 1, __ATOMIC_RELAXED)) >= 0;)
		w->body(w->job, i);
	return NULL;
}

/* It runs the pieces backwards, on three threads. */
static void parallel_for(void *user, int64_t count, void (*body)(void *, int64_t), void *job) {
	work w = {count, body, job};
	pthread_t threads[3];
	++*(int *)user;
	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&threads[i], NULL, help, &w) == 0);
	for (int i = 0; i < 3; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
}

static void show(const char *name, const void *memory, size_t size) {
	printf("%s ", name);
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((const unsigned char *)memory)[i]);
	printf("\n");
}

enum { N = 600000 };
static float x[N], to[500 * 400];

static void results(kiln_launch *launch) {
	CHECK(samples_Fill(launch, x, N) == KILN_OK);
	const int64_t lengths[] = {0, 1, 100, 5003, 70001, N};
	for (int i = 0; i < 6; i++) {
		samples_Totals totals[2];
		CHECK(samples_Reduce(launch, (const float *)x, lengths[i], &totals[0], &totals[1]) == KILN_OK);
		show("reduce", totals, sizeof totals);
	}
	float sum;
	for (int rows = 1; rows <= 1000; rows *= 10) {
		CHECK(samples_Slabs(launch, x, N, rows, 1, &sum) == KILN_OK);
		show("slabs", &sum, sizeof sum);
	}
	CHECK(samples_Relax(launch, to, 500, 400, (const float *)x, 500, 400, 3, 3, &sum) == KILN_OK);
	show("relax", &sum, sizeof sum);
	show("cells", &to[499 * 400 - 2], 4 * sizeof(float));
	int32_t bins[8] = {0};
	CHECK(samples_Count(launch, bins, 8, x, N) == KILN_OK);
	show("count", bins, sizeof bins);
	int64_t total;
	CHECK(samples_Lists(launch, 5000, 1, &total) == KILN_OK);
	show("lists", &total, sizeof total);
	CHECK(samples_Lists(launch, 5000, 1 << 27, &total) == KILN_FAULT && strstr(launch->fault.message, "limit is 1073741824 bytes"));
}

static void parameters(void) {
	samples_Body bodies[2];
	memset(bodies, 0, sizeof bodies);
	bodies[1].At.Y = 3;
	bodies[1].double_[0][1] = -5;
	samples_float64x2 by = {{1, 0.5}};
	kiln_complex64 turn = {1, 2}, z;
	bool alive = true;
	CHECK(samples_Body_Step(NULL, &bodies[0], &bodies[1], 1, &by, &turn, true, 200, 2, &z, &alive) == KILN_OK);
	CHECK(bodies[0].At.X == 6.5 && bodies[0].double_[1][2] == 195 && bodies[0].alive && z.re == -3 && z.im == 4 && !alive);

	int64_t n;
	CHECK(samples_Body_Step_(NULL, &n) == KILN_OK && n == 7);
	CHECK(other_Body_Step(NULL, NULL) == KILN_OK);
	CHECK(samples_Gru00f6u00dfe(NULL, NULL, 0, 1, 2, 4, 8, 16, 32, 64, NULL, &n) == KILN_OK && n == 119);

	CHECK(samples_Fill(NULL, x, -1) == KILN_INVALID);
	CHECK(samples_Fill(NULL, NULL, 1) == KILN_INVALID);
	CHECK(samples_Relax(NULL, to, 1, -1, x, 1, 1, 3, 1, NULL) == KILN_INVALID);
	CHECK(samples_Relax(NULL, NULL, 5, 0, NULL, 0, 0, 0, 1, NULL) == KILN_OK);
	CHECK(samples_Body_Step(NULL, bodies, NULL, 0, NULL, &turn, true, 0, 0, NULL, NULL) == KILN_INVALID);
}

static void faults(kiln_launch *launch) {
	const int64_t cases[][2] = {{0, N}, {0, -3}, {1, -3}, {2, N / 2}, {3, 0}, {4, 9}, {5, 0}};
	for (int i = 0; i < 7; i++) {
		int64_t result = 42;
		CHECK(samples_Fail(NULL, x, N, cases[i][0], cases[i][1], NULL, &result) == KILN_FAULT);
		CHECK(samples_Fail(launch, x, N, cases[i][0], cases[i][1], NULL, &result) == KILN_FAULT && result == 42);
		const kiln_fault *f = &launch->fault;
		printf("%s:%" PRId64 ": kernel %s: %s\n", f->file, f->line, f->kernel, f->message);
	}
}

int main(int argc, char **argv) {
	int calls = 0;
	kiln_launch launch;
	memset(&launch, 0, sizeof launch);
	if (argc > 1 && strcmp(argv[1], "parallel") == 0) {
		launch.parallel_for = parallel_for;
		launch.user = &calls;
	}
	/* Rounding upwards and flushing denormals must neither change a result nor be undone. */
	const unsigned mode = 0xDFC0;
	if (argc > 2)
		_mm_setcsr(mode);
	results(&launch);
	CHECK(argc <= 2 || (_mm_getcsr() & ~0x3Fu) == mode);
	parameters();
	faults(&launch);
	CHECK((calls > 0) == (launch.parallel_for != NULL));
	return 0;
}
