// The kernels of bench/general in C with OpenMP: the same algorithms, inputs and sizes.
// "twin NAME" times one and prints a line of JSON. "twin ceilings" measures the machine.
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A kernel's arguments are known only at run time, as they are in Go.
#define KERNEL __attribute__((noipa)) static void

static inline long clamp(long x, long lo, long hi) { return x < lo ? lo : x > hi ? hi : x; }

// Stencils

KERNEL life(const uint8_t *cells, uint8_t *next, long w, long h) {
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++) {
      long up = (y + h - 1) % h, down = (y + 1) % h;
      long left = (x + w - 1) % w, right = (x + 1) % w;
      uint8_t n = cells[up * w + left] + cells[up * w + x] + cells[up * w + right] +
                  cells[y * w + left] + cells[y * w + right] +
                  cells[down * w + left] + cells[down * w + x] + cells[down * w + right];
      next[y * w + x] = n == 3 || (n == 2 && cells[y * w + x] == 1);
    }
}

KERNEL sobel(const uint8_t *src, uint8_t *dst, long w, long h) {
#define AT(y, x) (long)src[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)]
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++) {
      long gx = AT(y - 1, x + 1) + 2 * AT(y, x + 1) + AT(y + 1, x + 1) - AT(y - 1, x - 1) - 2 * AT(y, x - 1) - AT(y + 1, x - 1);
      long gy = AT(y + 1, x - 1) + 2 * AT(y + 1, x) + AT(y + 1, x + 1) - AT(y - 1, x - 1) - 2 * AT(y - 1, x) - AT(y - 1, x + 1);
      long edge = labs(gx) + labs(gy);
      dst[y * w + x] = edge < 255 ? edge : 255;
    }
}

KERNEL box(const float *src, float *dst, long w, long h, long radius) {
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++) {
      float sum = 0;
      for (long dy = -radius; dy <= radius; dy++)
        for (long dx = -radius; dx <= radius; dx++)
          sum += src[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
      dst[y * w + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
    }
}

KERNEL heat3d(const float *src, float *dst, long n0, long n1, long n2, float rate) {
#pragma omp parallel for
  for (long i = 0; i < n0; i++)
    for (long j = 0; j < n1; j++)
      for (long k = 0; k < n2; k++) {
        long at = (i * n1 + j) * n2 + k;
        float c = src[at];
        if (i == 0 || j == 0 || k == 0 || i == n0 - 1 || j == n1 - 1 || k == n2 - 1) {
          dst[at] = c;
          continue;
        }
        float around = src[at - n1 * n2] + src[at + n1 * n2] + src[at - n2] + src[at + n2] + src[at - 1] + src[at + 1];
        dst[at] = c + rate * (around - 6 * c);
      }
}

KERNEL diffuse(const float *src, float *dst, long n, float rate) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    if (i == 0 || i == n - 1)
      dst[i] = src[i];
    else
      dst[i] = src[i] + rate * (src[i - 1] - 2 * src[i] + src[i + 1]);
  }
}

// Images and sound

KERNEL balance(const float *src, float *dst, const float *gain, long w, long h) {
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++)
      for (long c = 0; c < 3; c++) {
        long i = (y * w + x) * 3 + c;
        dst[i] = fminf(src[i] * gain[c], 1);
      }
}

KERNEL brighten(const uint8_t *src, uint8_t *dst, long n, long gain) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    for (long c = 0; c < 3; c++) {
      long v = src[4 * i + c] * gain >> 8;
      dst[4 * i + c] = v < 255 ? v : 255;
    }
    dst[4 * i + 3] = src[4 * i + 3];
  }
}

KERNEL grey(const uint8_t *rgba, uint8_t *dst, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    dst[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2]) >> 8;
}

KERNEL mix(const int16_t *a, const int16_t *b, int16_t *out, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    out[i] = sum < INT16_MIN ? INT16_MIN : sum > INT16_MAX ? INT16_MAX : sum;
  }
}

KERNEL lookup(const uint8_t *src, uint8_t *dst, long n, const uint8_t *table) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) dst[i] = table[src[i]];
}

static float dct_basis[8][8];

KERNEL dct(const float *src, float *dst, long blocks) {
#pragma omp parallel for
  for (long block = 0; block < blocks; block++) {
    float samples[8];
    for (long j = 0; j < 8; j++) samples[j] = src[8 * block + j];
    for (long k = 0; k < 8; k++) {
      float sum = 0;
      for (long j = 0; j < 8; j++) sum += dct_basis[k][j] * samples[j];
      dst[8 * block + k] = sum;
    }
  }
}

KERNEL vignette(const float *src, float *dst, long w, long h) {
#pragma omp parallel for
  for (long i = 0; i < w * h; i++) {
    float u = (float)(i % w) / w - 0.5f, v = (float)(i / w) / h - 0.5f;
    dst[i] = src[i] * (1 - u * u - v * v);
  }
}

KERNEL rotate(const float *src, float *dst, long w, long h, float sine, float cosine) {
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++) {
      float dx = x - w / 2, dy = y - h / 2;
      float u = fminf(fmaxf(w / 2 + cosine * dx - sine * dy, 0), w - 2);
      float v = fminf(fmaxf(h / 2 + sine * dx + cosine * dy, 0), h - 2);
      long x0 = u, y0 = v;
      float fx = u - x0, fy = v - y0;
      long i = y0 * w + x0;
      float top = src[i] + fx * (src[i + 1] - src[i]);
      float bottom = src[i + w] + fx * (src[i + w + 1] - src[i + w]);
      dst[y * w + x] = top + fy * (bottom - top);
    }
}

// Matrices

KERNEL matvec(const float *a, const float *x, float *y, long w, long h) {
#pragma omp parallel for
  for (long i = 0; i < h; i++) {
    float sum = 0;
    for (long j = 0; j < w; j++) sum += a[i * w + j] * x[j];
    y[i] = sum;
  }
}

enum { DIMENSIONS = 128 };

KERNEL nearest(const float *rows, long m, const float *queries, long *found, long n) {
#pragma omp parallel for
  for (long q = 0; q < n; q++) {
    long best = 0;
    float least = FLT_MAX;
    for (long r = 0; r < m; r++) {
      float distance = 0;
      for (long j = 0; j < DIMENSIONS; j++) {
        float d = rows[r * DIMENSIONS + j] - queries[q * DIMENSIONS + j];
        distance += d * d;
      }
      if (distance < least) best = r, least = distance;
    }
    found[q] = best;
  }
}

KERNEL spmv(const long *starts, const long *columns, const double *values, const double *x, double *y, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * x[columns[k]];
    y[i] = sum;
  }
}

KERNEL matmul(const float *a, const float *b, float *c, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      float sum = 0;
      for (long k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

KERNEL column_sums(const float *a, float *sums, long w, long h) {
#pragma omp parallel for
  for (long x = 0; x < w; x++) {
    float sum = 0;
    for (long y = 0; y < h; y++) sum += a[y * w + x];
    sums[x] = sum;
  }
}

KERNEL transpose(const float *src, float *dst, long w, long h) {
#pragma omp parallel for
  for (long y = 0; y < h; y++)
    for (long x = 0; x < w; x++) dst[x * h + y] = src[y * w + x];
}

// Numerics

typedef struct { float x, y, z; } vec3;
typedef struct { vec3 position, velocity; float age; } particle;

static inline vec3 add_scaled(vec3 a, vec3 b, float s) { return (vec3){a.x + b.x * s, a.y + b.y * s, a.z + b.z * s}; }

KERNEL advance(particle *particles, long n, vec3 gravity, float dt) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    particle *p = &particles[i];
    p->velocity = add_scaled(p->velocity, gravity, dt);
    p->position = add_scaled(p->position, p->velocity, dt);
    if (p->position.y < 0) p->position.y = -p->position.y, p->velocity.y = -p->velocity.y;
    p->age += dt;
  }
}

KERNEL xtea(const uint32_t *src, uint32_t *dst, long pairs, const uint32_t key[4]) {
#pragma omp parallel for
  for (long i = 0; i < pairs; i++) {
    uint32_t a = src[2 * i], b = src[2 * i + 1], sum = 0;
    for (long round = 0; round < 32; round++) {
      a += ((b << 4 ^ b >> 5) + b) ^ (sum + key[sum & 3]);
      sum += 0x9E3779B9;
      b += ((a << 4 ^ a >> 5) + a) ^ (sum + key[sum >> 11 & 3]);
    }
    dst[2 * i] = a, dst[2 * i + 1] = b;
  }
}

KERNEL kepler(const double *mean, const double *eccentricity, double *anomaly, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    double m = mean[i], e = eccentricity[i], x = M_PI;
    for (long k = 0; k < 50; k++) {
      double step = (x - e * sin(x) - m) / (1 - e * cos(x));
      x -= step;
      if (fabs(step) < 1e-12) break;
    }
    anomaly[i] = x;
  }
}

KERNEL collatz(long *lengths, long count) {
#pragma omp parallel for
  for (long i = 0; i < count; i++) {
    long steps = 0;
    for (long n = i + 1; n != 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    lengths[i] = steps;
  }
}

KERNEL assign(const vec3 *points, long n, const vec3 *centres, long m, long *labels) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    long best = 0;
    float least = FLT_MAX;
    for (long k = 0; k < m; k++) {
      vec3 d = add_scaled(points[i], centres[k], -1);
      float distance = d.x * d.x + d.y * d.y + d.z * d.z;
      if (distance < least) best = k, least = distance;
    }
    labels[i] = best;
  }
}

KERNEL gather(const float *table, const long *indices, float *out, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) out[i] = table[indices[i]];
}

KERNEL scatter(const long *indices, const float *weights, long n, float *bins, long m) {
  memset(bins, 0, m * sizeof *bins);
#pragma omp parallel for reduction(+ : bins[:m])
  for (long i = 0; i < n; i++) bins[indices[i]] += weights[i];
}

KERNEL moments(const double *x, long n, double out[3]) {
  double sum = 0, squares = 0, peak = 0;
#pragma omp parallel for reduction(+ : sum, squares) reduction(max : peak)
  for (long i = 0; i < n; i++) {
    sum += x[i];
    squares += x[i] * x[i];
    peak = fmax(peak, fabs(x[i]));
  }
  out[0] = sum, out[1] = squares, out[2] = peak;
}

// Inputs, checksums and timing, as in inputs.go and contestants.go

static uint32_t hash(long stream, long i) {
  uint32_t x = (uint32_t)(i + (stream << 26)) * 0x9E3779B1;
  x = (x ^ x >> 15) * 0x85EBCA77;
  x = (x ^ x >> 13) * 0xC2B2AE3D;
  return x ^ x >> 16;
}

// Go's large slices start on a cache line, so these do too.
static void *allocate(size_t bytes) {
  void *p = aligned_alloc(64, (bytes + 63) / 64 * 64);
  if (!p) perror("twin"), exit(1);
  return p;
}

#define TABULATE(T, n, element) ({ T *s_ = allocate((n) * sizeof(T)); for (long i = 0; i < (n); i++) s_[i] = element; s_; })
#define ZEROS(T, n) TABULATE(T, n, 0)
#define UNITS(T, stream, n) TABULATE(T, n, (T)(hash(stream, i) >> 8) / (1 << 24))
#define WHOLE(T, stream, n, limit) TABULATE(T, n, (T)((long)hash(stream, i) % (limit)))

// T is long for whole numbers, and otherwise double.
#define CHECKSUM(T, out, n) ({ T sum_ = 0; for (long i = 0; i < (n); i++) sum_ += (T)(out)[i] * (1 + (hash(0, i) >> 24)); (double)sum_; })

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

#define MEDIAN_SECONDS(iteration) ({                         \
  double times_[1000], total_ = 0;                           \
  int count_ = 0;                                            \
  while (count_ < 3 || (total_ < 0.2 && count_ < 1000)) {    \
    double start_ = omp_get_wtime();                         \
    iteration;                                               \
    total_ += times_[count_++] = omp_get_wtime() - start_;   \
  }                                                          \
  qsort(times_, count_, sizeof *times_, ascending);          \
  times_[count_ / 2];                                        \
})

// The checksum is that of the first iteration, since some kernels work in place.
#define MEASURE(iteration, T, out, n) do {                                                     \
  iteration;                                                                                   \
  double checksum_ = CHECKSUM(T, out, n);                                                      \
  printf("{\"seconds\": %.9g, \"checksum\": %.17g}\n", MEDIAN_SECONDS(iteration), checksum_);  \
} while (0)

// Ceilings

#ifdef __AVX512F__
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif
typedef float vector __attribute__((vector_size(4 * LANES)));

// There are enough independent chains to hide the latency, and few enough to stay in registers.
enum { CHAINS = 12 };
static volatile float sink;

KERNEL read_all(const vector *src, long n) {
  float total = 0;
#pragma omp parallel reduction(+ : total)
  {
    vector sum = {0};
#pragma omp for nowait
    for (long i = 0; i < n; i += 4) sum += src[i] + src[i + 1] + src[i + 2] + src[i + 3];
    for (long lane = 0; lane < LANES; lane++) total += sum[lane];
  }
  sink = total;
}

// The C library's memcpy streams its stores when that is faster.
KERNEL copy_all(const char *src, char *dst, long bytes) {
#pragma omp parallel
  {
    long from = bytes * omp_get_thread_num() / omp_get_num_threads();
    long to = bytes * (omp_get_thread_num() + 1) / omp_get_num_threads();
    memcpy(dst + from, src + from, to - from);
  }
}

KERNEL multiply_add(const vector *start, long steps, float a, float b) {
  float total = 0;
#pragma omp parallel reduction(+ : total)
  {
    vector x[CHAINS], sum = {0};
    for (long c = 0; c < CHAINS; c++) x[c] = start[c];
    for (long step = 0; step < steps; step++)
#pragma GCC unroll CHAINS
      for (long c = 0; c < CHAINS; c++) x[c] = x[c] * a + b;
    for (long c = 0; c < CHAINS; c++) sum += x[c];
    for (long lane = 0; lane < LANES; lane++) total += sum[lane];
  }
  sink = total;
}

static void ceilings(void) {
  long most = 512 << 20, steps = 4000000, threads = omp_get_max_threads();
  vector *src = (vector *)UNITS(float, 1, most / 4);
  char *dst = memset(allocate(most), 1, most);
  printf("%ld threads; a copy counts the bytes read and those written\n", threads);
  for (long bytes = most; bytes >= 8 << 20; bytes /= 8) {
    double read = MEDIAN_SECONDS(read_all(src, bytes / sizeof(vector)));
    double copy = MEDIAN_SECONDS(copy_all((char *)src, dst, bytes));
    printf("%3ld MiB: read %.1f GB/s, copy %.1f GB/s\n", bytes >> 20, bytes / read / 1e9, 2 * bytes / copy / 1e9);
  }
  double seconds = MEDIAN_SECONDS(multiply_add(src, steps, 0.5f, 1));
  printf("float32 multiply-add, %d lanes: %.0f GFLOP/s\n", LANES, 2.0 * LANES * CHAINS * steps * threads / seconds / 1e9);
}

// Workloads, as in workloads.go

static void run_life(void) {
  long w = 1200, h = 900;
  uint8_t *cells = WHOLE(uint8_t, 1, w * h, 2), *next = ZEROS(uint8_t, w * h);
  MEASURE(life(cells, next, w, h), long, next, w * h);
}

static void run_sobel(void) {
  long w = 1920, h = 1080;
  uint8_t *src = WHOLE(uint8_t, 1, w * h, 64), *dst = ZEROS(uint8_t, w * h);
  MEASURE(sobel(src, dst, w, h), long, dst, w * h);
}

static void run_box(void) {
  long w = 800, h = 600;
  float *src = UNITS(float, 1, w * h), *dst = ZEROS(float, w * h);
  MEASURE(box(src, dst, w, h, 3), double, dst, w * h);
}

static void run_heat3d(void) {
  long n0 = 150, n1 = 160, n2 = 170, n = n0 * n1 * n2;
  float *src = UNITS(float, 1, n), *dst = ZEROS(float, n);
  MEASURE(heat3d(src, dst, n0, n1, n2, 0.125f), double, dst, n);
}

static void run_balance(void) {
  long w = 1920, h = 1080, n = 3 * w * h;
  float *src = UNITS(float, 1, n), *dst = ZEROS(float, n);
  float gain[] = {1.25f, 1, 0.75f};
  MEASURE(balance(src, dst, gain, w, h), double, dst, n);
}

static void run_particles(void) {
  long n = 1000000;
  vec3 *x = (vec3 *)UNITS(float, 1, 3 * n), *v = (vec3 *)UNITS(float, 2, 3 * n), gravity = {0, -10, 0};
  particle *particles = TABULATE(particle, n, ((particle){x[i], {v[i].x, -8 * v[i].y, v[i].z}, 0}));
  MEASURE(advance(particles, n, gravity, 1.0f / 64), double, (float *)particles, 7 * n);
}

static void run_brighten(void) {
  long n = 3840 * 2160;
  uint8_t *src = WHOLE(uint8_t, 1, 4 * n, 256), *dst = ZEROS(uint8_t, 4 * n);
  MEASURE(brighten(src, dst, n, 300), long, dst, 4 * n);
}

static void run_grey(void) {
  long n = 3840 * 2160;
  uint8_t *src = WHOLE(uint8_t, 1, 4 * n, 256), *dst = ZEROS(uint8_t, n);
  MEASURE(grey(src, dst, n), long, dst, n);
}

static void run_mix(void) {
  long n = 8000000;
  int16_t *a = WHOLE(int16_t, 1, n, 1 << 16), *b = WHOLE(int16_t, 2, n, 1 << 16), *out = ZEROS(int16_t, n);
  MEASURE(mix(a, b, out, n), long, out, n);
}

static void run_dct(void) {
  long n = 8 * 500000;
  float *src = UNITS(float, 1, n), *dst = ZEROS(float, n);
  for (long k = 0; k < 8; k++)
    for (long j = 0; j < 8; j++) dct_basis[k][j] = 0.5 * cos(M_PI * ((2 * j + 1) * k) / 16);
  MEASURE(dct(src, dst, n / 8), double, dst, n);
}

static void run_xtea(void) {
  long n = 2 * 300000;
  uint32_t *src = WHOLE(uint32_t, 1, n, 1L << 32), *dst = ZEROS(uint32_t, n), *key = WHOLE(uint32_t, 2, 4, 1L << 32);
  MEASURE(xtea(src, dst, n / 2, key), long, dst, n);
}

static void run_lookup(void) {
  long n = 12000000;
  uint8_t *src = WHOLE(uint8_t, 1, n, 256), *dst = ZEROS(uint8_t, n), *table = WHOLE(uint8_t, 2, 256, 256);
  MEASURE(lookup(src, dst, n, table), long, dst, n);
}

static void run_matvec(void) {
  long w = 3000, h = 3000;
  float *a = UNITS(float, 1, w * h), *x = UNITS(float, 2, w), *y = ZEROS(float, h);
  MEASURE(matvec(a, x, y, w, h), double, y, h);
}

static void run_nearest(void) {
  long m = 4000, n = 100, *found = ZEROS(long, n);
  float *rows = WHOLE(float, 1, m * DIMENSIONS, 256), *queries = WHOLE(float, 2, n * DIMENSIONS, 256);
  MEASURE(nearest(rows, m, queries, found, n), long, found, n);
}

static void run_spmv(void) {
  long n = 100000, *starts = ZEROS(long, n + 1);
  for (long i = 0; i < n; i++) starts[i + 1] = starts[i] + 400 / (1 + hash(1, i) % 100);
  long *columns = WHOLE(long, 2, starts[n], n);
  double *values = UNITS(double, 3, starts[n]), *x = UNITS(double, 4, n), *y = ZEROS(double, n);
  MEASURE(spmv(starts, columns, values, x, y, n), double, y, n);
}

static void run_matmul(void) {
  long n = 300;
  float *a = UNITS(float, 1, n * n), *b = UNITS(float, 2, n * n), *c = ZEROS(float, n * n);
  MEASURE(matmul(a, b, c, n), double, c, n * n);
}

static void run_colsums(void) {
  long w = 3000, h = 2000;
  float *a = UNITS(float, 1, w * h), *sums = ZEROS(float, w);
  MEASURE(column_sums(a, sums, w, h), double, sums, w);
}

static void run_transpose(void) {
  long w = 2000, h = 1500;
  float *src = UNITS(float, 1, w * h), *dst = ZEROS(float, w * h);
  MEASURE(transpose(src, dst, w, h), double, dst, w * h);
}

static void run_kepler(void) {
  long n = 100000;
  double *mean = UNITS(double, 1, n), *eccentricity = UNITS(double, 2, n), *anomaly = ZEROS(double, n);
  for (long i = 0; i < n; i++) mean[i] *= 6.25, eccentricity[i] *= 0.9375;
  MEASURE(kepler(mean, eccentricity, anomaly, n), double, anomaly, n);
}

static void run_collatz(void) {
  long n = 100000, *lengths = ZEROS(long, n);
  MEASURE(collatz(lengths, n), long, lengths, n);
}

static void run_kmeans(void) {
  long n = 400000, m = 20, *labels = ZEROS(long, n);
  vec3 *points = (vec3 *)WHOLE(float, 1, 3 * n, 1024), *centres = (vec3 *)WHOLE(float, 2, 3 * m, 1024);
  MEASURE(assign(points, n, centres, m, labels), long, labels, n);
}

static void run_rotate(void) {
  long w = 1920, h = 1080;
  float *src = UNITS(float, 1, w * h), *dst = ZEROS(float, w * h);
  MEASURE(rotate(src, dst, w, h, 0.6f, 0.8f), double, dst, w * h);
}

static void run_gather(void) {
  long m = 200000, n = 3000000, *indices = WHOLE(long, 2, n, m);
  float *table = UNITS(float, 1, m), *out = ZEROS(float, n);
  MEASURE(gather(table, indices, out, n), double, out, n);
}

static void run_scatter(void) {
  long m = 10000, n = 3000000, *indices = WHOLE(long, 1, n, m);
  float *weights = UNITS(float, 2, n), *bins = ZEROS(float, m);
  MEASURE(scatter(indices, weights, n, bins, m), double, bins, m);
}

static void run_moments(void) {
  long n = 4000000;
  double *x = UNITS(double, 1, n), out[3];
  MEASURE(moments(x, n, out), double, out, 3);
}

static void run_vignette(void) {
  long w = 1920, h = 1080;
  float *src = UNITS(float, 1, w * h), *dst = ZEROS(float, w * h);
  MEASURE(vignette(src, dst, w, h), double, dst, w * h);
}

static void run_timeloop(void) {
  long n = 4000, steps = 2000;
  float *u[] = {UNITS(float, 1, n), ZEROS(float, n)};
  MEASURE(for (long s = 0; s < steps; s++) diffuse(u[s % 2], u[1 - s % 2], n, 0.25f), double, u[steps % 2], n);
}

#define ROW(name) {#name, run_##name}
static const struct { const char *name; void (*run)(void); } commands[] = {
  ROW(life), ROW(sobel), ROW(box), ROW(heat3d), ROW(balance), ROW(particles), ROW(brighten),
  ROW(grey), ROW(mix), ROW(dct), ROW(xtea), ROW(lookup), ROW(matvec), ROW(nearest),
  ROW(spmv), ROW(matmul), ROW(colsums), ROW(transpose), ROW(kepler), ROW(collatz), ROW(kmeans),
  ROW(rotate), ROW(gather), ROW(scatter), ROW(moments), ROW(vignette), ROW(timeloop), {"ceilings", ceilings},
};

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 2 && i < sizeof commands / sizeof *commands; i++)
    if (strcmp(argv[1], commands[i].name) == 0) return commands[i].run(), 0;
  fputs("usage: twin WORKLOAD|ceilings\n", stderr);
  return 2;
}
