// The inputs that README.md defines, for harness.c and peer.cu.
#include <stdint.h>

static uint32_t hash(uint32_t stream, uint32_t i) {
    uint32_t x = (i + (stream << 26)) * 0x9E3779B1u;
    x = (x ^ x >> 15) * 0x85EBCA77u;
    x = (x ^ x >> 13) * 0xC2B2AE3Du;
    return x ^ x >> 16;
}

static float uniform(int stream, int i, float lo, float width) {
    return lo + width * ((hash(stream, i) >> 8) * 0x1p-24f);
}

// particle_input returns scalar i of mpm's particles.
static float particle_input(int i) {
    static const float lo[9] = {0.01f, 0.01f, -1, -1, -8, -8, -8, -8, 0.99f};
    static const float width[9] = {0.98f, 0.98f, 3, 3, 24, 24, 24, 24, 0.02f};
    return uniform(1, i, lo[i % 9], width[i % 9]);
}
