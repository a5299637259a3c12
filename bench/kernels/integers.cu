// Integer kernels: ciphers, searches, tables and modular arithmetic.
#include "corpus.cuh"

INLINE u32 rotated(u32 x, u32 by) { return __funnelshift_l(x, x, by); }

PERF(stream_cipher, 4096, 256, 0, 10, u32, 16, bits, u32, 1048576, exact)
APP(stream_cipher, u32, u32)
{
    u32 state[16], sum = 0;
    for (u32 word = 0; word < 16; word++)
        state[word] = in[word] + gid();
    for (u32 round = 0; round < n; round++) {
        for (u32 quarter = 0; quarter < 8; quarter++) {
            u32 skew = quarter / 4, first = quarter % 4;
            u32 &a = state[first], &b = state[4 + (first + skew) % 4];
            u32 &c = state[8 + (first + 2 * skew) % 4], &d = state[12 + (first + 3 * skew) % 4];
            d = rotated(d ^ (a += b), 16), b = rotated(b ^ (c += d), 12);
            d = rotated(d ^ (a += b), 8), b = rotated(b ^ (c += d), 7);
        }
    }
    for (u32 word : state)
        sum ^= word;
    out[gid()] = sum;
}

PERF(checksum, 1056, 256, 0, 64, u8, 64*270336, bits, u64, 270336, exact)
APP(checksum, u8, u64)
{
    __shared__ u64 table[256];
    u64 sum = threadIdx.x;
    for (u32 bit = 0; bit < 8; bit++)
        sum = sum >> 1 ^ (sum & 1 ? 0xc96c5795d7870f42 : 0);
    table[threadIdx.x] = sum;
    __syncthreads();
    for (size_t at = 0; at < n; at++)
        sum = table[(u8)sum ^ in[at * gridDim.x * blockDim.x + gid()]] ^ sum >> 8;
    out[gid()] = sum;
}

PERF(modular_power, 1056, 256, 0, 1000003, u64, 270336, bits, u32, 270336, exact)
APP(modular_power, u64, u32)
{
    u64 power = 1, base = gid() % n;
    for (u64 exponent = in[gid()]; exponent; exponent >>= 1, base = base * base % n)
        if (exponent & 1)
            power = power * base % n;
    out[gid()] = power;
}

PERF(common_divisors, 8192, 256, 0, 0, u32, 2*2097152, bits, u32, 2097152, exact)
APP(common_divisors, uint2, u32)
{
    uint2 pair = in[gid()];
    while (pair.y)
        pair = {pair.y, pair.x % pair.y};
    out[gid()] = pair.x;
}

PERF(collatz, 4096, 256, 0, 1000, u32, 1048576, bits, u32, 1048576, exact)
APP(collatz, u32, u32)
{
    u32 steps = 0;
    for (u64 number = in[gid()]; number > 1 && steps < n; steps++)
        number = number % 2 ? 3 * number + 1 : number / 2;
    out[gid()] = steps;
}

// Each thread runs a small automaton of its own over one text.
PERF(automata, 1056, 256, 0, 1024, u8, 1024, bits, u32, 270336, exact)
APP(automata, u8, u32)
{
    u8 next[32];
    for (u32 entry = 0; entry < 32; entry++)
        next[entry] = scramble(gid() * 32 + entry) % 16;
    u32 state = 0, misses = 0;
    for (u32 at = 0; at < n; at++) {
        u32 bit = in[at] & 1;
        misses += (state ^ bit) & 1;
        state = next[2 * state + bit];
    }
    out[gid()] = misses;
}

PERF(nearest_bits, 1056, 128, 0, 512, u64, 4*135168, bits, u32, 135168, exact)
APP(nearest_bits, u64, u32)
{
    u32 best = ~0u;
    for (u32 other = 0; other < n; other++) {
        u32 distance = 0;
        for (u32 word = 0; word < 4; word++)
            distance += __popcll(in[4 * gid() + word] ^ in[4 * other + word]);
        best = min(best, distance << 16 | other);
    }
    out[gid()] = best;
}

// Walks down eight decision trees. A node holds a threshold, and in its low bits the feature to test.
PERF(decision_trees, 4096, 256, 0, 12, u32, 8*1048576, bits, u32, 1048576, exact)
APP(decision_trees, u32, u32)
{
    u32 votes = 0;
    for (u32 tree = 0; tree < 8; tree++) {
        u32 node = 1;
        for (u32 level = 0; level < n; level++) {
            u32 test = in[(tree << n) + node];
            node = 2 * node + (in[test % 8 * gridDim.x * blockDim.x + gid()] < test);
        }
        votes += node;
    }
    out[gid()] = votes;
}

// The best of all offsets for a block of 8 x 8 pixels.
PERF(motion_search, 4x128, 64, 0, 2064, u8, 2064*2080, bits, u32, 256*128, exact)
APP(motion_search, u8, u32)
{
    const u8 *block = in + 8 * (blockIdx.y * n + gid()), *frame = block + 1040 * n;
    u32 best = ~0u;
    for (u32 offset = 0; offset < 64; offset++) {
        u32 cost = 0;
        for (u32 y = 0; y < 8; y++)
            for (u32 x = 0; x < 8; x++)
                cost += abs(block[y * n + x] - frame[(y + offset / 8) * n + x + offset % 8]);
        best = min(best, cost << 8 | offset);
    }
    out[blockIdx.y * gridDim.x * blockDim.x + gid()] = best;
}

// Keeps the eight least of a row, in order.
PERF(least_eight, 1056, 128, 0, 128, u32, 128*135168, bits, u32, 135168, exact)
APP(least_eight, u32, u32)
{
    u32 least[8];
    for (u32 &each : least)
        each = ~0u;
    for (u32 at = 0; at < n; at++) {
        u32 number = in[at * gridDim.x * blockDim.x + gid()];
        if (number >= least[7])
            continue;
        for (u32 &each : least) {
            u32 larger = max(each, number);
            each = min(each, number), number = larger;
        }
    }
    out[gid()] = least[7] ^ least[3];
}
