// Graphs, strings, sorting, searching and number theory.
#include "corpus.cuh"

// One bottom-up step of a breadth-first search. Each of n vertices has a level, a degree and room for 16 edges.
CASE(search_step, 2, 128, 0, 250, u32, 18*250, bits, u32, 250, exact)
PERF(search_step, 4096, 256, 0, 1048576, u32, 18*1048576, bits, u32, 1048576, exact)
APP(search_step, u32, u32)
{
    u32 vertex = gid(), parent = FULL;
    if (vertex >= n) return;
    if (in[vertex] % 16 > 1) {
        const u32 *edges = in + 2 * n + vertex * 16;
        for (u32 k = 0, degree = in[n + vertex] % 17; k < degree; k++) {
            u32 other = __umulhi(edges[k], n);
            if (in[other] % 16 == 1) {
                parent = other;
                break;
            }
        }
    }
    out[vertex] = parent;
}

// The best local alignment of two strings of n letters per thread, with a row of the table in local memory.
CASE(alignment, 1, 64, 0, 11, u8, 2*11*64, 0:4, u32, 64, exact)
PERF(alignment, 1024, 128, 0, 48, u8, 2*48*131072, 0:4, u32, 131072, exact)
APP(alignment, u8, s32)
{
    int count = gridDim.x * blockDim.x, row[64], best = 0;
    const u8 *a = in + gid(), *b = a + n * count;
    for (int j = 0; j < n; j++) row[j] = 0;
    for (int i = 0; i < n; i++) {
        int diagonal = 0, left = 0;
        for (int j = 0; j < n; j++) {
            int score = max(diagonal + (a[i * count] == b[j * count] ? 3 : -2), 0);
            diagonal = row[j];
            row[j] = left = max(score, max(left, diagonal) - 2);
            best = max(best, left);
        }
    }
    out[gid()] = best;
}

// Sorts each block's keys by their low n bits, four bits to a pass.
CASE(radix_sort, 2, 256, 0, 8, u32, 512, bits, u32, 512, exact)
PERF(radix_sort, 16384, 256, 0, 32, u32, 16384*256, bits, u32, 16384*256, exact)
APP(radix_sort, u32, u32)
{
    constexpr int WARPS = 8, DIGITS = 16;
    __shared__ u32 keys[32 * WARPS], starts[DIGITS * WARPS];
    u32 key = in[gid()], t = threadIdx.x;
    for (u32 shift = 0; shift < n; shift += 4) {
        u32 digit = (key >> shift) % DIGITS, peers = FULL;
        for (int bit = 0; bit < 4; bit++) {
            u32 set = __ballot_sync(FULL, digit >> bit & 1);
            peers &= digit >> bit & 1 ? set : ~set;
        }
        u32 rank = __popc(peers & ((1u << lane()) - 1));
        if (t < DIGITS * WARPS) starts[t] = 0;
        __syncthreads();
        if (!rank) starts[digit * WARPS + t / 32] = __popc(peers);
        __syncthreads();
        if (t < 32) {
            u32 counts[4], sum = 0;
            for (int k = 0; k < 4; k++) sum += counts[k] = starts[4 * t + k];
            for (int step = 1; step < 32; step *= 2) {
                u32 below = __shfl_up_sync(FULL, sum, step);
                if (t >= step) sum += below;
            }
            for (int k = 3; k >= 0; k--) starts[4 * t + k] = sum -= counts[k];
        }
        __syncthreads();
        keys[starts[digit * WARPS + t / 32] + rank] = key;
        __syncthreads();
        key = keys[t];
    }
    out[gid()] = key;
}

// Ways to place n queens, given the first four, by backtracking on a stack.
CASE(queens, 2, 64, 0, 8, u32, 128, bits, u32, 128, exact)
PERF(queens, 2048, 128, 0, 11, u32, 2048*128, bits, u32, 2048*128, exact)
APP(queens, u32, u32)
{
    struct Row {
        u32 columns, rising, falling, untried;
    } stack[16], row = {};
    u32 all = (1u << n) - 1, found = 0;
    auto place = [&](u32 queen) {
        row = {row.columns | queen, (row.rising | queen) << 1, (row.falling | queen) >> 1};
        row.untried = all & ~(row.columns | row.rising | row.falling);
    };
    bool possible = true;
    place(0);
    for (u32 k = 0, choices = in[gid()]; k < 4; k++, choices /= n) {
        possible &= row.untried >> choices % n & 1;
        place(1u << choices % n);
    }
    for (int depth = 0; possible;) {
        if (row.untried) {
            u32 queen = row.untried & -row.untried;
            row.untried ^= queen;
            stack[depth++] = row;
            place(queen);
            found += row.columns == all;
        } else if (depth) {
            row = stack[--depth];
        } else {
            break;
        }
    }
    out[gid()] = found;
}

// Fermat's test of 63-bit numbers to n bases, in Montgomery's form.
CASE(prime_test, 1, 32, 0, 1, u64, 32, bits, u64, 32, exact)
PERF(prime_test, 2048, 256, 0, 4, u64, 2048*256, bits, u64, 2048*256, exact)
APP(prime_test, u64, u64)
{
    u64 modulus = in[gid()] >> 1 | 1, inverse = modulus, one = -modulus % modulus, residues = 0;
    for (int k = 0; k < 5; k++) inverse *= 2 - modulus * inverse;
    auto times = [&](u64 a, u64 b) {
        u64 high = __umul64hi(a, b), excess = __umul64hi(a * b * inverse, modulus);
        return high - excess + (high < excess ? modulus : 0);
    };
    u64 base = one;
    for (u32 k = 0; k < n; k++) {
        base = (base + one) % modulus;
        u64 power = one, square = base;
        for (u64 exponent = modulus - 1; exponent; exponent /= 2, square = times(square, square))
            if (exponent & 1) power = times(power, square);
        residues += times(power, 1);
    }
    out[gid()] = residues;
}

// n rounds of a cipher built like AES, from a table in shared memory. The table and the keys follow the blocks.
CASE(table_cipher, 1, 256, 0, 3, u32, 4*256+256+4*3, bits, u32, 4*256, exact)
PERF(table_cipher, 8192, 256, 0, 14, u32, 4*8192*256+256+4*14, bits, u32, 4*8192*256, exact)
APP(table_cipher, uint4, uint4)
{
    __shared__ u32 table[256];
    const u32 *words = (const u32 *)(in + gridDim.x * blockDim.x), *keys = words + 256;
    table[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
    auto column = [&](u32 a, u32 b, u32 c, u32 d) {
        u32 x = table[b >> 8 & 0xff], y = table[c >> 16 & 0xff], z = table[d >> 24];
        return table[a & 0xff] ^ (x << 8 | x >> 24) ^ (y << 16 | y >> 16) ^ (z << 24 | z >> 8);
    };
    uint4 s = in[gid()];
    for (u32 round = 0; round < n; round++, keys += 4)
        s = {column(s.x, s.y, s.z, s.w) ^ keys[0], column(s.y, s.z, s.w, s.x) ^ keys[1],
             column(s.z, s.w, s.x, s.y) ^ keys[2], column(s.w, s.x, s.y, s.z) ^ keys[3]};
    out[gid()] = s;
}
