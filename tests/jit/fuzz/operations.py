"""The straight-line pieces of a random program, as templates. Each has one result that PTX defines for all inputs.

`(a|b)` picks one of its parts, and `(1:a|b)` makes the same pick as every other `(1:...)` of the template.
`<=r>` is a register to write, `<R>` one to read, `<r>` a register or an immediate, and `<0-31>` a number in that range.
The letters are in KINDS. `%t`, `%w`, `%s`, `%q`, `%e` and `%z` are temporaries. A backslash stands for PTX's bar.

The bits of a NaN are not defined, so a float reaches an integer only through the templates in FLOAT_BITS.
Every float operation names its rounding, which forbids contraction.
"""

KINDS = {
    "r": "b32",
    "d": "b64",
    "h": "b16",
    "f": "f32",
    "g": "f64",
    "x": "b32",  # two f16
    "y": "b32",  # two bf16
    "p": "pred",
}
TEMPORARIES = ".reg .b32 %t<4>; .reg .b64 %w<3>; .reg .b16 %s<3>; .reg .pred %q<2>; .reg .f32 %e; .reg .f64 %z;"

ROUND = "(rn|rn|rz|rm|rp)"
WHOLE = "(rni|rzi|rmi|rpi)"
FTZ = "(||.ftz)"
SAT = "(|||.sat)"
SIGNED_COMPARE = "(eq|ne|lt|le|gt|ge)"
FLOAT_COMPARE = "(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan)"
LOGIC = "(and|or|xor)"


def for_each_width(*templates: str) -> list[str]:
    """`#` is the width in bits, `_` and `^` the letter of its kind, and `%T` a temporary of that width."""
    widths = [("16", "h", "%s"), ("32", "r", "%t"), ("32", "r", "%t"), ("64", "d", "%w")]
    return [
        template.replace("#", bits).replace("_", kind).replace("^", kind.upper()).replace("%T", temporary)
        for bits, kind, temporary in widths
        for template in templates
    ]


def for_each_float(*templates: str) -> list[str]:
    """The same for floats. `FTZ` and `SAT` are options that only f32 has."""
    widths = [("32", "f", FTZ, SAT), ("64", "g", "", "")]
    return [
        template.replace("FTZ", ftz)
        .replace("SAT", sat)
        .replace("#", bits)
        .replace("_", kind)
        .replace("^", kind.upper())
        for bits, kind, ftz, sat in widths
        for template in templates
    ]


INTEGER = for_each_width(
    "(add|sub).(u|s)# <=_>, <_>, <_>;",
    "(add|sub).s# <=_>, <^>, <_>;",
    "mul.(lo|lo|hi).(u|s)# <=_>, <^>, <_>;",
    "mad.(lo|lo|hi).(u|s)# <=_>, <^>, <_>, <_>;",
    "mul.lo.s# %T0, <^>, <_>; (add|sub).s# <=_>, %T0, <_>;",
    "(min|max).(u|s)# <=_>, <^>, <_>;",
    "(neg|abs).s# <=_>, <^>;",
    f"{LOGIC}.b# <=_>, <^>, <_>;",
    f"{LOGIC}.b# %T0, <^>, <_>; not.b# %T1, <^>; {LOGIC}.b# <=_>, %T0, %T1;",
    "(not|cnot).b# <=_>, <^>;",
    "(shl.b|shr.u|shr.s)# <=_>, <^>, <0-70>;",
    "and.b32 %t0, <R>, (7|15|31|63|127); (shl.b|shr.u|shr.s)# <=_>, <_>, %t0;",
    "shl.b# %T0, <^>, <0-#>; (add.s|sub.s|or.b)# <=_>, <^>, %T0;",
    "shr.(u|s)# %T0, <^>, <0-#>; (add.s|and.b)# <=_>, %T0, <_>;",
    "mov.b# <=_>, <_>;",
    "mov.b# %T0, <^>; mov.b# <=_>, <^>; mov.b# <=_>, %T0;",
    "selp.b# <=_>, <_>, <_>, <P>;",
    "slct.b#.s32 <=_>, <_>, <_>, <R>;",
    "sad.(u|s)# <=_>, <^>, <_>, <_>;",
) + [
    "(add|sub).sat.s32 <=r>, <R>, <r>;",
    "mad.hi.sat.s32 <=r>, <R>, <r>, <r>;",
    "mul.wide.(u|s)32 <=d>, <R>, <r>;",
    "mul.wide.(u|s)16 <=r>, <H>, <h>;",
    "mad.wide.(u|s)32 <=d>, <R>, <r>, <d>;",
    "mad.wide.(u|s)16 <=r>, <H>, <h>, <r>;",
    "mul.wide.(u|s)32 %w0, <R>, <1-64>; add.s64 <=d>, <D>, %w0;",
    "cvt.(u64.u32|s64.s32) %w0, <R>; shl.b64 %w0, %w0, <0-40>; add.s64 <=d>, <D>, %w0;",
    "mul24.(lo|hi).(u|s)32 <=r>, <R>, <R>;",
    "mad24.(lo|hi).(u|s)32 <=r>, <R>, <R>, <r>;",
    "(1:add|sub).cc.u32 <=r>, <R>, <r>; (1:addc|subc).cc.u32 <=r>, <r>, <r>; (1:addc|subc).u32 <=r>, <r>, <r>;",
    "(1:add|sub).cc.u64 <=d>, <D>, <d>; (1:addc|subc).u64 <=d>, <d>, <d>;",
    "mad.lo.cc.u32 <=r>, <R>, <r>, <r>; madc.hi.cc.u32 <=r>, <R>, <r>, <r>; addc.u32 <=r>, <r>, 0;",
    "mad.lo.cc.u64 <=d>, <D>, <d>, <d>; madc.hi.u64 <=d>, <D>, <d>, <d>;",
    "dp4a.(u|s)32.(u|s)32 <=r>, <R>, <R>, <R>;",
    "dp2a.(lo|hi).(u|s)32.(u|s)32 <=r>, <R>, <R>, <R>;",
    "(add|min|max).(u|s)16x2 <=r>, <R>, <R>;",
    "(min|max).relu.(s32|s16x2) <=r>, <R>, <R>;",
]

# A divisor is never 0, nor -1 under the most negative dividend.
DIVISION = for_each_width(
    "shr.u# %T0, <^>, <0-#>; or.b# %T0, %T0, 1; (div|rem).u# <=_>, <_>, %T0;",
    "shr.s# %T0, <^>, <0-#>; or.b# %T0, %T0, 2; and.b# %T0, %T0, -2; (div|rem).s# <=_>, <^>, %T0;",
    "(div|rem).(u|s)# <=_>, <^>, (1|2|3|7|8|10|255|256|<1-30000>);",
    "(div|rem).s# <=_>, <^>, (-2|-3|-16|-1000);",
)

# ptxas gets a constant field wrong if it starts outside its word or is as long as the word, so there is none.
BITS = [
    "(popc|clz).(1:b32|b64) <=r>, (1:<R>|<D>);",
    "brev.(1:b32|b64) (1:<=r>|<=d>), (1:<R>|<D>);",
    "bfind(|.shiftamt).(u|s)(1:32|64) <=r>, (1:<R>|<D>);",
    "bfe.(u|s)(1:32|64) (1:<=r>|<=d>), (1:<R>|<D>), (1:<0-31>|<0-63>), (1:<0-31>|<0-63>);",
    "and.b32 %t0, <R>, 63; and.b32 %t1, <R>, 63; bfe.(u|s)(1:32|64) (1:<=r>|<=d>), (1:<R>|<D>), %t0, %t1;",
    "bfi.(1:b32|b64) (1:<=r>|<=d>), (1:<r>|<d>), (1:<R>|<D>), (1:<0-31>|<0-63>), (1:<0-31>|<0-63>);",
    "and.b32 %t0, <R>, 63; and.b32 %t1, <R>, 63; bfi.(1:b32|b64) (1:<=r>|<=d>), (1:<R>|<D>), (1:<R>|<D>), %t0, %t1;",
    "prmt.b32 <=r>, <r>, <r>, (<R>|<0-65535>);",
    "prmt.b32.(f4e|b4e|rc8|ecl|ecr|rc16) <=r>, <R>, <r>, (<R>|<0-3>);",
    "lop3.b32 <=r>, <R>, <r>, <r>, <0-255>;",
    "shf.(l|r).(wrap|clamp).b32 <=r>, <r>, <r>, (<R>|<0-40>);",
    "shf.(l|r).(wrap|clamp).b32 %t0, <R>, <r>, <0-33>; (add|sub).s32 <=r>, <r>, %t0;",
    "szext.(wrap|clamp).(u|s)32 <=r>, <R>, (<R>|<0-40>);",
    "and.b32 %t0, <R>, 63; bmsk.(wrap|clamp).b32 <=r>, %t0, <0-32>;",
    "fns.b32 <=r>, <R>, <0-31>, (0|1|2|-1|-3);",
    "(vadd|vsub|vabsdiff|vmin|vmax).(1:u32.u32.u32|s32.s32.s32) <=r>, <R>(|.b1|.h1), <R>(|.b3|.h0);",
    "vabsdiff4.u32.u32.u32(|.add) <=r>, <R>, <R>, <R>;",
    "{ .reg .v2 .b32 pair; mov.b32 pair.x, <r>; mov.b32 pair.y, <R>; sub.s32 <=r>, pair.y, pair.x; }",
    "mov.b64 <=d>, {<R>, <R>};",
    "mov.b64 {%t0, %t1}, <D>; mov.b32 <=r>, %t(0|1);",
    "mov.b32 <=r>, {<H>, <H>};",
    "mov.b32 {%s0, %s1}, <R>; mov.b16 <=h>, %s(0|1);",
    "mov.b64 <=d>, {<H>, <H>, <H>, <H>};",
    "cvt.(u|s)(1:16|32|64).(u|s)(2:8|16|32|64) (1:<=h>|<=r>|<=d>), (2:<R>|<H>|<R>|<D>);",
    "cvt.(u|s)(1:16|32|64).(u|s)(2:8|16|32|64) (1:<=h>|<=r>|<=d>), (2:<H>|<R>|<D>|<D>);",
    "cvt(|.sat).(u|s)(8|16).(u|s)(1:32|64) <=r>, (1:<R>|<D>);",
    "cvt.sat.(u32.s32|s32.u32) <=r>, <R>;",
    "cvt.sat.(u|s)32.(u|s)64 <=r>, <D>;",
    "cvt.pack.sat.(u|s)16.s32 <=r>, <R>, <R>;",
    "cvt.pack.sat.(u|s)8.s32.b32 <=r>, <R>, <R>, <R>;",
    "mov.u32 <=r>, (%tid.x|%ctaid.x|%ntid.x|%nctaid.x|%laneid|%lanemask_lt|%lanemask_ge|%tid.y);",
]

PREDICATES = for_each_width(
    f"setp.{SIGNED_COMPARE}.(u|s)# <=p>, <^>, <_>;",
    f"setp.{SIGNED_COMPARE}.{LOGIC}.(u|s)# <=p>, <^>, <_>, (|!)<P>;",
    f"setp.{SIGNED_COMPARE}.(u|s)# %q0, <^>, <_>; selp.b# <=_>, <_>, <_>, %q0;",
    "and.b# %T0, <^>, (1|2|3|<1-255>); setp.(eq|ne).b# <=p>, %T0, 0;",
    "shr.(u|s)# %T0, <^>, <0-#>; and.b# %T0, %T0, (1:1|4|6|0x4000); setp.(eq|ne).b# <=p>, %T0, (1:1|4|0|0x4000);",
    "neg.s# %T0, <^>; shl.b# %T0, %T0, <0-5>; neg.s# %T0, %T0; and.b# <=_>, %T0, (3|15|31);",
    f"set.{SIGNED_COMPARE}.(1:u32|f32).(u|s)# (1:<=r>|<=f>), <^>, <_>;",
) + [
    f"{LOGIC}.pred <=p>, <P>, <P>;",
    f"{LOGIC}.pred %q0, <P>, <P>; not.pred %q1, <P>; {LOGIC}.pred <=p>, %q0, %q1;",
    "(not|mov).pred <=p>, <P>;",
    "mov.pred <=p>, (0|1);",
    f"setp.{SIGNED_COMPARE}.{LOGIC}.s32 %q0\\%q1, <R>, <r>, <P>; mov.pred <=p>, %q0; mov.pred <=p>, %q1;",
]

FLOAT = for_each_float(
    f"(add|sub|mul).{ROUND}FTZSAT.f# <=_>, <^>, <_>;",
    "(add|sub|mul).rn.f# <=_>, <_>, <^>;",
    f"fma.{ROUND}FTZSAT.f# <=_>, <^>, <_>, <_>;",
    "(neg|abs)FTZ.f# <=_>, <^>;",
    "(min|max)FTZ.f# <=_>, <^>, <_>;",
    "selp.f# <=_>, <_>, <_>, <P>;",
    "mov.f# <=_>, <_>;",
    f"setp.{FLOAT_COMPARE}FTZ.f# <=p>, <^>, <_>;",
    f"setp.{FLOAT_COMPARE}.{LOGIC}.f# <=p>, <^>, <_>, (|!)<P>;",
    f"set.{FLOAT_COMPARE}.(1:u32|f32).f# (1:<=r>|<=f>), <^>, <_>;",
    "testp.(finite|infinite|number|notanumber|normal|subnormal).f# <=p>, <^>;",
    f"cvt.{WHOLE}FTZ.f#.f# <=_>, <^>;",
    f"cvt.{WHOLE}FTZ.(u|s)(1:8|16|32|32|64).f# (1:<=r>|<=h>|<=r>|<=r>|<=d>), <^>;",
    f"cvt.{ROUND}.f#.(u|s)(1:8|16|32|32|64) <=_>, (1:<R>|<H>|<R>|<R>|<D>);",
) + [
    "mov.(1:b32|b64) (1:<=f>|<=g>), (1:<R>|<D>);",
    "(neg|abs).f32 %e, <F>; (add|mul).rn.f32 <=f>, %e, <f>;",
    "(neg|abs).f32 %e, <F>; selp.f32 <=f>, (1:%e|<f>), (1:<f>|%e), <P>;",
    f"setp.{FLOAT_COMPARE}{FTZ}.f32 %q0, <F>, <f>; "
    "selp.f32 <=f>, (1:0f3f800000|0f00000000), (1:0f00000000|0f3f800000), %q0;",
    f"(neg|abs).f64 %z, <G>; setp.{FLOAT_COMPARE}.f64 <=p>, %z, <g>;",
    "fma.rn.f64 <=g>, <g>, <g>, <g>;",
    "(neg|abs).f64 %z, <G>; fma.rn.f64 <=g>, <G>, %z, <g>;",
    "(min|max).NaN.f32 <=f>, <F>, <f>;",
    "slct.f32.f32 <=f>, <f>, <f>, <F>;",
    "cvt.sat.f32.f32 <=f>, <F>;",
    f"cvt{FTZ}.f64.f32 <=g>, <F>;",
    f"cvt.{ROUND}{FTZ}.f32.f64 <=f>, <G>;",
    "cvt.rn.f32.s32 %e, <R>; copysign.f32 <=f>, %e, <F>;",
    "cvt.rn.f64.s32 %z, <R>; copysign.f64 <=g>, %z, <G>;",
]

FLOAT_DIVISION = for_each_float(
    f"div.{ROUND}FTZ.f# <=_>, <_>, <^>;",
    "div.rn.f# <=_>, <^>, <_>;",
    "(rcp|sqrt).rn.f# <=_>, <^>;",
    f"(rcp|sqrt).{ROUND}FTZ.f# <=_>, <^>;",
)

HALF = [
    f"(add|sub|mul).rn{FTZ}{SAT}.f16x2 <=x>, <X>, <X>;",
    f"fma.rn{FTZ}(|.sat|.relu).f16x2 <=x>, <X>, <X>, <X>;",
    "(add|sub|mul).rn.bf16x2 <=y>, <Y>, <Y>;",
    "fma.rn(|.relu).bf16x2 <=y>, <Y>, <Y>, <Y>;",
    "(neg|abs).(1:f16x2|bf16x2) (1:<=x>|<=y>), (1:<X>|<Y>);",
    "(min|max)(|.NaN).(1:f16x2|bf16x2) (1:<=x>|<=y>), (1:<X>|<Y>), (1:<X>|<Y>);",
    f"setp.{FLOAT_COMPARE}.(1:f16x2|bf16x2) %q0\\%q1, (1:<X>|<Y>), (1:<X>|<Y>); mov.pred <=p>, %q(0|1);",
    f"set.{FLOAT_COMPARE}.u32.(1:f16x2|bf16x2) <=r>, (1:<X>|<Y>), (1:<X>|<Y>);",
    "mov.b32 {%s0, %s1}, (1:<X>|<Y>); (add|sub|mul).rn.(1:f16|bf16) %s2, %s0, %s1; mov.b32 (1:<=x>|<=y>), {%s2, %s0};",
    "mov.b32 {%s0, %s1}, (1:<X>|<Y>); fma.rn.(1:f16|bf16) %s2, %s1, %s1, %s0; mov.b32 (1:<=x>|<=y>), {%s1, %s2};",
    "mov.b32 {%s0, %s1}, (1:<X>|<Y>); cvt.(2:f32|f64).(1:f16|bf16) (2:<=f>|<=g>), %s(0|1);",
    f"mov.b32 {{%s0, %s1}}, <X>; cvt.{WHOLE}.(u|s)32.f16 <=r>, %s(0|1);",
    f"cvt.{ROUND}.(1:f16|bf16).f32 %s0, <F>; cvt.{ROUND}.f16.f64 %s1, <G>; mov.b32 (1:<=x>|<=y>), {{%s0, %s(1:1|0)}};",
    f"cvt.{ROUND}.f16.(u|s)16 %s0, <H>; cvt.rn.f16.s32 %s1, <R>; mov.b32 <=x>, {{%s0, %s1}};",
    "cvt.(rn|rz)(|.relu).(1:f16x2|bf16x2).f32 (1:<=x>|<=y>), <F>, <F>;",
    "cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32 %s0, <F>, <F>; cvt.rn.f16x2.(e4m3x2|e5m2x2) <=x>, %s0;",
    f"mov.b32 {{%s0, %s1}}, (1:<X>|<Y>); setp.{FLOAT_COMPARE}.{LOGIC}.(1:f16|bf16) <=p>, %s0, %s1, <P>;",
    "mov.b32 {%s0, %s1}, (1:<X>|<Y>); (min|max).(1:f16|bf16) %s2, %s0, %s1; (neg|abs).(1:f16|bf16) %s0, %s1; "
    "mov.b32 (1:<=x>|<=y>), {%s0, %s2};",
    f"mov.b32 {{%s0, %s1}}, (1:<X>|<Y>); cvt.{WHOLE}.(1:f16.f16|bf16.bf16) %s0, %s1; "
    "mov.b32 (1:<=x>|<=y>), {%s0, %s1};",
    "mov.b32 (<=x>|<=y>), <R>;",
]

# These leave the bits of the register `{0}` in %t0 or %w0, with a fixed value for any NaN.
PAIR_BITS = (
    "setp.nan.{type} %q0|%q1, {{0}}, {{0}}; selp.b32 %t0, 0xffff, 0, %q0; selp.b32 %t1, 0xffff0000, 0, %q1; "
    "lop3.b32 %t0, %t0, %t1, {{0}}, 0xfe;"
)
FLOAT_BITS = {
    "f": "setp.nan.f32 %q0, {0}, {0}; mov.b32 %t0, {0}; selp.b32 %t0, -1, %t0, %q0;",
    "g": "setp.nan.f64 %q0, {0}, {0}; mov.b64 %w0, {0}; selp.b64 %w0, -1, %w0, %q0;",
    "x": PAIR_BITS.format(type="f16x2"),
    "y": PAIR_BITS.format(type="bf16x2"),
}

FAMILIES = {
    "integer": INTEGER,
    "division": DIVISION,
    "bits": BITS,
    "predicates": PREDICATES,
    "float": FLOAT,
    "float_division": FLOAT_DIVISION,
    "half": HALF,
}

# `$` is the address of some bytes of the thread's own, aligned to 16, and `.SPACE` their state space.
ACCESSES = [
    "ld(||.volatile).SPACE.(u|s)(1:8|16|32|32) <=r>, [$+(1:<0-15>|6|4|12)];",
    "ld.SPACE.(u8|s8|u16|s16) <=h>, [$+(0|2|10)];",
    "ld.SPACE.(u8|s8|s16|u32|s32|u64|b64) <=d>, [$+(0|8)];",
    "ld.SPACE.(1:f32|f64) (1:<=f>|<=g>), [$+(0|8)];",
    "ld.SPACE.v2.u32 {%t0, %t1}, [$+(0|8)]; mov.b32 <=r>, %t0; mov.b32 <=r>, %t1;",
    "ld.SPACE.v4.u32 {%t0, %t1, %t2, %t3}, [$]; mov.b32 <=r>, %t(0|1); xor.b32 <=r>, %t2, %t3;",
    "ld.SPACE.v2.u64 {%w0, %w1}, [$]; mov.b64 <=d>, %w0; mov.b64 <=d>, %w1;",
    "ld.SPACE.v2.(u|s)(8|16) {%s0, %s1}, [$+(0|4|12)]; mov.b16 <=h>, %s0; mov.b16 <=h>, %s1;",
    "ld.SPACE.v4.(u|s)(8|16) {%t0, %t1, %t2, %t3}, [$+(0|8)]; mov.b32 <=r>, %t(0|1); add.s32 <=r>, %t2, %t3;",
    "st(||.volatile).SPACE.u(1:8|16|32|32) [$+(1:<0-15>|6|4|12)], <R>;",
    "st.SPACE.(1:u16|u32|u64) [$+(0|8)], (1:<h>|<r>|<d>);",
    "st.SPACE.v2.(1:u8|u16|u32) [$+(0|8)], {(1:<H>|<H>|<R>), (1:<H>|<H>|<R>)};",
    "st.SPACE.v4.(1:u8|u16|u32) [$], {(1:<H>|<H>|<R>), (1:<H>|<H>|<R>), (1:<H>|<H>|<R>), (1:<H>|<H>|<R>)};",
    "st.SPACE.v2.u64 [$], {<D>, <D>};",
]
ATOMICS = [
    "atom(|.cta|.acq_rel.gpu).SPACE.(add.u32|min.s32|max.u32|inc.u32|dec.u32|xor.b32|exch.b32) <=r>, [$+4], <r>;",
    "atom.SPACE.(add.u64|min.s64|max.u64|and.b64|or.b64|exch.b64) <=d>, [$+8], <d>;",
    "atom.SPACE.cas.b32 <=r>, [$], <r>, <r>;",
    "ld.SPACE.u64 %w0, [$]; atom.SPACE.cas.b64 <=d>, [$], %w0, <d>;",
    "red.SPACE.(1:add.u32|max.s32|or.b32|add.u64) [$+8], (1:<r>|<r>|<r>|<d>);",
    "(membar.cta|fence.acq_rel.gpu);",
]

# `$` is a mask of lanes that all execute this.
COLLECTIVES = [
    "vote.sync.(all|any|uni).pred <=p>, (|!)<P>, $;",
    "vote.sync.ballot.b32 <=r>, (|!)<P>, $;",
    "bfind.u32 %t0, $; shfl.sync.idx.b32 <=r>, <R>, %t0, 31, $;",
    "and.b32 %t0, <R>, 3; match.any.sync.b32 <=r>, %t0, $;",
    "match.all.sync.(1:b32|b64) <=r>\\<=p>, (1:<R>|<D>), $;",
    "redux.sync.(add.u32|min.s32|max.u32|and.b32|or.b32|xor.b32) <=r>, <R>, $;",
    "bar.warp.sync $;",
]
WHOLE_WARP = [
    "shfl.sync.(bfly|down|idx).b32 <=r>(|\\<=p>), <R>, (<0-31>|<R>), (31|0x101f|0x181f), -1;",
    "shfl.sync.up.b32 <=r>(|\\<=p>), <R>, <0-31>, (0|0x1000), -1;",
]
WHOLE_BLOCK = [
    "bar.sync 0; xor.b32 %t0, %thread, <1-63>; mov.u32 %t1, shared_bytes; mad.lo.u32 %t0, %t0, 64, %t1; "
    "ld.shared.u32 <=r>, [%t0+(0|20|60)]; bar.sync 0;",
    "bar.red.popc.u32 <=r>, 0, (|!)<P>;",
    "bar.red.(and|or).pred <=p>, 1, <P>;",
]


# What stands in for the instructions that a GPU before this architecture lacks. They are applied in order.
SUBSTITUTES = [
    (90, r"\.([us])16x2 ", r".\g<1>32 "),
    (90, r"(min|max)\.relu", r"\1"),
    (90, r"\b((?:add|sub|mul|setp?)\.\S*|cvt\.f64\.)bf16", r"\1f16"),
    (90, r"\.bf16\.bf16", ".f16.f16"),
    (90, r"\S+\.e\dm\dx2\.f32 (%s0, [^,]+), [^;]+; \S+ ([^,]+), %s0;", r"cvt.rn.f16.f32 \1; mov.b32 \2, {%s0, %s0};"),
    (80, r"bf16", "f16"),
    (80, r"\.NaN|\.relu", ""),
    (80, r"\b(?:min|max)(\.f16)", r"add.rn\1"),
    (80, r"(@\S+ )?cvt(\.r.)\.f16x2\.f32 (\S+), (\S+), [^;]+;", r"cvt\2.f16.f32 %s0, \4; \1mov.b32 \3, {%s0, %s0};"),
    (80, r"redux\.sync\S+", "match.any.sync.b32"),
]
