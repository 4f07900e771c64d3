// The cuda peer: a thread for each element, and data that stays on the card. See README.md.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "elements.h"
#include "inputs.h"

namespace cuda_peer {

constexpr int BLOCK = 256, WARP = 32;

__device__ int element() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int row() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void saxpy(int n, float a, const float *x, const float *y, float *z) {
    if (int i = element(); i < n) z[i] = a * x[i] + y[i];
}

__global__ void dot(int n, const float *x, const float *y, float *total) {
    float sum = 0;
    for (int i = element(); i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    for (int step = WARP / 2; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % WARP == 0) atomicAdd(total, sum);
}

__global__ void jacobi(int w, int h, const float *src, float *dst) {
    int x = element(), y = row(), i = y * w + x;
    if (x >= w || y >= h) return;
    if (y > 0 && y < h - 1 && x > 0 && x < w - 1)
        dst[i] = 0.25f * (src[i - 1] + src[i + 1] + src[i - w] + src[i + w]);
    else
        dst[i] = src[i];
}

__global__ void mandelbrot(int w, int h, float step, int *out) {
    int x = element(), y = row(), n = 0;
    if (x >= w || y >= h) return;
    float cr = (x - 2 * w / 3) * step, ci = (y - h / 2) * step, zr = 0, zi = 0;
    for (; n < 256 && zr * zr + zi * zi <= 4; n++) {
        float r = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = r;
    }
    out[y * w + x] = n;
}

__global__ void nbody(int n, const Vec3 *pos, Vec3 *acc) {
    int i = element();
    if (i >= n) return;
    Vec3 p = pos[i], a = {0, 0, 0};
    for (int j = 0; j < n; j++) {
        Vec3 d = sub(pos[j], p);
        float inv = rsqrtf(dot3(d, d) + 0.01f);
        a = add(a, scale(d, inv * inv * inv));
    }
    acc[i] = a;
}

__global__ void blackscholes(int n, const float *spot, const float *strike, const float *years, float *call) {
    int i = element();
    if (i >= n) return;
    float s = spot[i], k = strike[i], t = years[i], v = 0.3f * sqrtf(t);
    float d = (logf(s / k) + 0.065f * t) / v;
    call[i] = s * cnd(d) - k * expf(-0.02f * t) * cnd(d - v);
}

// A block has a thread for each bin.
__global__ void histogram(int n, const uint8_t *data, int *bins) {
    __shared__ int own[BLOCK];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = element(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[data[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void raymarch(int w, int h, float *out) {
    int x = element(), y = row();
    if (x >= w || y >= h) return;
    out[y * w + x] = shade(normalize({(x + 0.5f - 0.5f * w) / h, 0.25f - (y + 0.5f) / h, 1}));
}

struct Node { float vx, vy, mass; };

__global__ void to_grid(int n, const Particle *in, Node *grid) {
    if (element() >= n) return;
    Particle p = in[element()];
    Axis ax = axis(p.x), ay = axis(p.y);
    float stress = 10000 * (1 - p.j);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            float w = ax.w[i] * ay.w[j], dx = (i - ax.f) / GRID, dy = (j - ay.f) / GRID;
            Node *node = &grid[(ax.base + i) * GRID + ay.base + j];
            atomicAdd(&node->vx, w * (p.vx + (p.cxx + stress) * dx + p.cxy * dy));
            atomicAdd(&node->vy, w * (p.vy + p.cyx * dx + (p.cyy + stress) * dy));
            atomicAdd(&node->mass, w);
        }
}

__global__ void update_grid(Node *grid) {
    int i = row(), j = element();
    if (Node &node = grid[i * GRID + j]; node.mass > 0) {
        node.vx = wall(i, node.vx / node.mass);
        node.vy = wall(j, node.vy / node.mass - 9.8f * DT);
    }
}

__global__ void to_particles(int n, const Particle *in, const Node *grid, Particle *out) {
    if (element() >= n) return;
    Particle p = in[element()], q = {};
    Axis ax = axis(p.x), ay = axis(p.y);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            float w = ax.w[i] * ay.w[j], dx = 4 * GRID * (i - ax.f), dy = 4 * GRID * (j - ay.f);
            Node node = grid[(ax.base + i) * GRID + ay.base + j];
            float vx = w * node.vx, vy = w * node.vy;
            q.vx += vx, q.cxx += vx * dx, q.cxy += vx * dy;
            q.vy += vy, q.cyx += vy * dx, q.cyy += vy * dy;
        }
    q.x = p.x + DT * q.vx;
    q.y = p.y + DT * q.vy;
    q.j = p.j * (1 + DT * (q.cxx + q.cyy));
    out[element()] = q;
}

__global__ void blur(int w, int h, const uint8_t *src, uint8_t *dst) {
    int x = element(), y = row(), sum = 128;
    if (x >= w || y >= h) return;
    const int taps[5] = {1, 4, 6, 4, 1};
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
            sum += taps[j] * taps[i] * src[clamp(y + j - 2, h - 1) * w + clamp(x + i - 2, w - 1)];
    dst[y * w + x] = sum >> 8;
}

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T> T *room(int n) {
    T *a;
    check(cudaMalloc(&a, n * sizeof *a));
    return a;
}

template <class T, class F> T *input(int n, F value) {
    std::vector<T> host(n);
    for (int i = 0; i < n; i++) host[i] = value(i);
    T *a = room<T>(n);
    check(cudaMemcpy(a, host.data(), n * sizeof *a, cudaMemcpyHostToDevice));
    return a;
}

float *floats(int stream, int n, float lo, float width) {
    return input<float>(n, [=](int i) { return uniform(stream, i, lo, width); });
}

uint8_t *bytes(int n) { return input<uint8_t>(n, [](int i) { return hash(1, i) >> 24; }); }

// measure times iterate, and then checksums out[0..n).
template <class T, class F> void measure(const std::string &name, const T *out, int n, F iterate) {
    auto once = [&] {
        auto began = std::chrono::steady_clock::now();
        iterate();
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    };
    once();
    std::vector<double> times;
    for (double total = 0; times.size() < 3 || (total < 0.2 && times.size() < 1000); total += times.back())
        times.push_back(once());
    std::sort(times.begin(), times.end());
    std::vector<T> host(n);
    check(cudaMemcpy(host.data(), out, n * sizeof *out, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (int i = 0; i < n; i++) sum += (double)host[i] * (1 + (hash(0, i) >> 24));
    printf("{\"workload\": \"%s\", \"seconds\": %.9g, \"checksum\": %.17g}\n", name.c_str(), times[times.size() / 2], sum);
}

const dim3 TILE(WARP, BLOCK / WARP);

int blocks(int n) { return (n + BLOCK - 1) / BLOCK; }
dim3 tiles(int w, int h) { return dim3((w + TILE.x - 1) / TILE.x, (h + TILE.y - 1) / TILE.y); }

// resident returns how many blocks the card holds at once.
int resident() {
    cudaDeviceProp card;
    check(cudaGetDeviceProperties(&card, 0));
    return card.multiProcessorCount * card.maxThreadsPerMultiProcessor / BLOCK;
}

int run(const std::string &name, int s) {
    if (name == "saxpy") {
        int n = s * VECTOR_N;
        float *x = floats(1, n, -1, 2), *y = floats(2, n, -1, 2), *z = room<float>(n);
        measure(name, z, n, [=] { saxpy<<<blocks(n), BLOCK>>>(n, 2.5f, x, y, z); });
    } else if (name == "dot") {
        int n = s * VECTOR_N, all = resident();
        float *x = floats(1, n, -1, 2), *y = floats(2, n, -1, 2), *total = room<float>(1);
        measure(name, total, 1, [=] {
            check(cudaMemset(total, 0, sizeof *total));
            dot<<<all, BLOCK>>>(n, x, y, total);
        });
    } else if (name == "jacobi") {
        int w = s * JACOBI_W, h = s * JACOBI_H;
        float *start = floats(1, w * h, -1, 2), *a = room<float>(w * h), *b = room<float>(w * h);
        measure(name, b, w * h, [=] {
            for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep += 2) {
                jacobi<<<tiles(w, h), TILE>>>(w, h, sweep == 0 ? start : b, a);
                jacobi<<<tiles(w, h), TILE>>>(w, h, a, b);
            }
        });
    } else if (name == "mandelbrot") {
        int w = s * MANDEL_W, h = s * MANDEL_H, *out = room<int>(w * h);
        measure(name, out, w * h, [=] { mandelbrot<<<tiles(w, h), TILE>>>(w, h, 3.f / 1024 / s, out); });
    } else if (name == "nbody") {
        int n = s * BODIES;
        float *pos = floats(1, 3 * n, -1, 2), *acc = room<float>(3 * n);
        measure(name, acc, 3 * n, [=] { nbody<<<blocks(n), BLOCK>>>(n, (Vec3 *)pos, (Vec3 *)acc); });
    } else if (name == "blackscholes") {
        int n = s * OPTIONS;
        float *spot = floats(1, n, 64, 64), *strike = floats(2, n, 64, 64), *years = floats(3, n, 0.25f, 2);
        float *call = room<float>(n);
        measure(name, call, n, [=] { blackscholes<<<blocks(n), BLOCK>>>(n, spot, strike, years, call); });
    } else if (name == "histogram") {
        int n = s * VECTOR_N, all = resident(), *bins = room<int>(256);
        uint8_t *data = bytes(n);
        measure(name, bins, 256, [=] {
            check(cudaMemset(bins, 0, 256 * sizeof *bins));
            histogram<<<all, BLOCK>>>(n, data, bins);
        });
    } else if (name == "raymarch") {
        int w = s * RAY_W, h = s * RAY_H;
        float *out = room<float>(w * h);
        measure(name, out, w * h, [=] { raymarch<<<tiles(w, h), TILE>>>(w, h, out); });
    } else if (name == "mpm") {
        int n = s * PARTICLES;
        Particle *in = (Particle *)input<float>(9 * n, particle_input), *out = room<Particle>(n);
        Node *grid = room<Node>(GRID * GRID);
        measure(name, (float *)out, 9 * n, [=] {
            check(cudaMemset(grid, 0, GRID * GRID * sizeof *grid));
            to_grid<<<blocks(n), BLOCK>>>(n, in, grid);
            update_grid<<<tiles(GRID, GRID), TILE>>>(grid);
            to_particles<<<blocks(n), BLOCK>>>(n, in, grid, out);
        });
    } else if (name == "blur") {
        int w = s * BLUR_W, h = s * BLUR_H;
        uint8_t *src = bytes(w * h), *dst = room<uint8_t>(w * h);
        measure(name, dst, w * h, [=] { blur<<<tiles(w, h), TILE>>>(w, h, src, dst); });
    } else {
        fprintf(stderr, "unknown workload \"%s\"\n", name.c_str());
        return 3;
    }
    return 0;
}

}  // namespace cuda_peer

int main(int argc, char **argv) {
    int scale = argc > 2 ? atoi(argv[2]) : 1;
    if (argc < 2 || scale < 1) {
        fprintf(stderr, "usage: peer WORKLOAD [SCALE]\n");
        return 2;
    }
    return cuda_peer::run(argv[1], scale);
}
