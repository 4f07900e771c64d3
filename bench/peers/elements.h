// What peer.c and peer.cu compute for one element.
#include <math.h>

#include "harness.h"

#ifdef __CUDACC__
#define HELPER static __device__ inline
#else
#define HELPER static inline
#endif

HELPER Vec3 add(Vec3 a, Vec3 b) { return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
HELPER Vec3 sub(Vec3 a, Vec3 b) { return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
HELPER Vec3 scale(Vec3 a, float s) { return (Vec3){a.x * s, a.y * s, a.z * s}; }
HELPER float dot3(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HELPER float length(Vec3 a) { return sqrtf(dot3(a, a)); }
HELPER Vec3 normalize(Vec3 a) { return scale(a, 1 / length(a)); }

HELPER float cnd(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212560f + k * 1.3302744f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
}

HELPER float blend(float a, float b) {
    float h = fmaxf(0.4f - fabsf(a - b), 0);
    return fminf(a, b) - 0.625f * h * h;
}

HELPER float scene(Vec3 p) {
    float sphere = length(sub(p, (Vec3){-0.9f, 0.8f, 0})) - 0.8f;
    Vec3 b = sub(p, (Vec3){0.8f, 0.5f, 0.2f});
    float box = length((Vec3){fmaxf(fabsf(b.x) - 0.4f, 0), fmaxf(fabsf(b.y) - 0.4f, 0),
                              fmaxf(fabsf(b.z) - 0.4f, 0)}) - 0.1f;
    Vec3 q = sub(p, (Vec3){0, 0.25f, -1.2f});
    float torus = length((Vec3){length((Vec3){q.x, 0, q.z}) - 0.7f, q.y, 0}) - 0.2f;
    return fminf(p.y, blend(blend(sphere, box), torus));
}

HELPER float march(Vec3 from, Vec3 dir) {
    float t = 0;
    for (int step = 0; step < 64; step++) {
        float s = scene(add(from, scale(dir, t)));
        if (s < 0.001f) return t;
        t += s;
        if (t > 20) break;
    }
    return -1;
}

HELPER float slope(Vec3 p, Vec3 e) { return scene(add(p, e)) - scene(sub(p, e)); }

HELPER float shade(Vec3 dir) {
    Vec3 eye = {0, 1.6f, -4.5f}, light = {0.48f, 0.64f, -0.6f};
    float t = march(eye, dir);
    if (t < 0) return 0.3f;
    Vec3 p = add(eye, scale(dir, t));
    Vec3 n = normalize((Vec3){slope(p, (Vec3){0.01f, 0, 0}), slope(p, (Vec3){0, 0.01f, 0}),
                              slope(p, (Vec3){0, 0, 0.01f})});
    if (march(add(p, scale(n, 0.02f)), light) >= 0) return 0.1f;
    return 0.1f + 0.9f * fmaxf(dot3(n, light), 0);
}

// An Axis is a particle's three grid nodes along one axis.
typedef struct { int base; float f, w[3]; } Axis;

HELPER Axis axis(float position) {
    int base = position * GRID - 0.5f;
    float f = position * GRID - base;
    return (Axis){base, f, {0.5f * (1.5f - f) * (1.5f - f), 0.75f - (f - 1) * (f - 1),
                            0.5f * (f - 0.5f) * (f - 0.5f)}};
}

HELPER float wall(int i, float v) { return (i < 3 && v < 0) || (i >= GRID - 3 && v > 0) ? 0 : v; }

HELPER int clamp(int v, int hi) { return v < 0 ? 0 : v > hi ? hi : v; }
