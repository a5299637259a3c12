/* A kernel whose result tells what it read from each of three words. */
#pragma once

#include <stdint.h>

enum { INPUTS = 3 };

/* mix: *out = 3 * *a + 5 * *b + 7 * *c + seed */
static const char mix_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry mix(.param .u64 out, .param .u64 a, .param .u64 b, .param .u64 c, .param .u32 seed) {\n"
    "  .reg .u64 %p; .reg .u32 %sum, %v;\n"
    "  ld.param.u32 %sum, [seed];\n"
    "  ld.param.u64 %p, [a]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 3, %sum;\n"
    "  ld.param.u64 %p, [b]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 5, %sum;\n"
    "  ld.param.u64 %p, [c]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 7, %sum;\n"
    "  ld.param.u64 %p, [out]; st.global.u32 [%p], %sum;\n"
    "  ret;\n}\n";

static inline uint32_t mix_on_host(uint32_t a, uint32_t b, uint32_t c, uint32_t seed)
{
    return 3 * a + 5 * b + 7 * c + seed;
}
