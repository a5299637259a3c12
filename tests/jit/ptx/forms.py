"""The forms of PTX that compare_forms.py runs. Alternatives stand in parentheses; those that ptxas refuses drop out.

A register is named after its role and type. %a_f32 to %e_f32 are inputs, and %out_f32, %out1_f32 and so on are results.
`count` is a small number and `small` a float that sums exactly. %global, %shared and %generic point at 16 bytes of the
thread's own, %tile at a matrix for the whole warp, and %room at 4 KiB of the warp's shared memory; %row and %seat
are the thread's 16 bytes of those two.
"""

import itertools
import re

INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
BITS = ["b16", "b32", "b64"]
FLOATS = ["f32", "f64"]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
ROUND = "(.rn|.rz|.rm|.rp)"


def expand(template):
    parts = re.split(r"\(([^()]*\|[^()]*)\)", template)
    choices = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(picked) for picked in itertools.product(*choices)]


def vector(role, kind, count, first=0):
    return "{" + ", ".join(f"%{role}{first + index}_{kind}" for index in range(count)) + "}"


def typed(name, kinds, inputs):
    for kind in kinds:
        yield f"{name}.{kind} %out_{kind}, " + ", ".join(f"%{role}_{kind}" for role in "abc"[:inputs])


def integers():
    yield from typed("(add|sub|add.sat|sub.sat|mul.lo|mul.hi|mul24.lo|mul24.hi|div|rem)", INTEGERS, 2)
    yield from typed("(add|min|max|min.relu|max.relu)", [*INTEGERS, "u16x2", "s16x2"], 2)
    yield from typed("(mad.lo|mad.hi|mad.hi.sat|mad24.lo|mad24.hi|mad24.hi.sat|sad)", INTEGERS, 3)
    yield from typed("(abs|neg)", INTEGERS, 1)
    for kind, wide in zip(INTEGERS, INTEGERS[2:], strict=False):
        yield f"mul.wide.{kind} %out_{wide}, %a_{kind}, (%b_{kind}|-3|4096)"
        yield f"mad.wide.{kind} %out_{wide}, %a_{kind}, %b_{kind}, %c_{wide}"
    for t in INTEGERS:
        yield f"(div|rem|mul.hi|min).{t} %out_{t}, %a_{t}, (1|2|7|10|641|-1|-8|-7|0x7fff)"
        yield f"shr.{t} %out_{t}, %a_{t}, (%b_count|0|5|16|31|32|45|64|99)"
        # ptxas folds a constant field past the top of a word against its own rule, so those come only in registers.
        yield f"bfe.{t} %out_{t}, %a_{t}, (%b_count|3|30{'|40' * t.endswith('64')}), (%c_count|0|9|32|64)"
        yield f"bfind(|.shiftamt).{t} %out_u32, %a_{t}"
        yield f"szext(.clamp|.wrap).{t} %out_{t}, %a_{t}, %b_count"
        yield (
            f"(add|sub).cc.{t} %out_{t}, %a_{t}, (%b_{t}|0); (addc|subc).cc.{t} %out1_{t}, %c_{t}, %d_{t}; "
            f"addc.{t} %out2_{t}, 0, 0"
        )
        yield (
            f"mad(.lo|.hi).cc.{t} %out_{t}, %a_{t}, %b_{t}, %c_{t}; madc(.lo|.hi).cc.{t} %out1_{t}, %a_{t}, %c_{t}, "
            f"%d_{t}; addc.{t} %out2_{t}, 0, 0"
        )
    yield "(dp4a|dp2a.lo|dp2a.hi)(.u32|.s32)(.u32|.s32) %out_u32, %a_u32, %b_u32, %c_u32"


def bits():
    yield from typed("(and|or|xor)", [*BITS, "pred"], 2)
    yield from typed("(not|cnot|brev)", [*BITS, "pred"], 1)
    for t in BITS:
        yield f"(shl|shr).{t} %out_{t}, %a_{t}, (%b_count|0|5|16|31|32|45|64|99)"
        yield f"(popc|clz).{t} %out_u32, %a_{t}"
        yield f"bfi.{t} %out_{t}, %a_{t}, %b_{t}, (%c_count|3|30|40), (%d_count|0|9{'|32|64' * (t == 'b64')})"
    yield "shf(.l|.r)(.clamp|.wrap).b32 %out_b32, %a_b32, %b_b32, (%c_count|0|7|32|40)"
    yield "prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) %out_b32, %a_b32, %b_b32, (%c_b32|0x9c41)"
    yield "bmsk(.clamp|.wrap).b32 %out_b32, %a_count, %b_count"
    yield "lop3.b32 %out_b32, %a_b32, %b_b32, %c_b32, (0x96|0xe8|0x1b)"
    yield "lop3(.and|.or).b32 %out_b32|%out1_pred, %a_b32, %b_b32, %c_b32, 0x80, %d_pred"
    yield "and.b32 %out1_b32, %b_b32, 31; fns.b32 %out_b32, %a_b32, %out1_b32, (0|1|-1|3|-5|17)"
    yield "mov.b64 {%out_b16, _, %out1_b16, %out2_b16}, %a_b64; mov.b32 %out3_b32, {%b_b16, %c_b16}"
    yield "{ .reg .b128 x; mov.b128 x, {%a_b64, %b_b64}; mov.b128 {%out1_b64, %out_b64}, x; }"
    yield "{ .reg .b128 x; mov.b128 x, (5|0x123456789a|-2); mov.b128 {%out1_b64, %out_b64}, x; }"
    yield "{ .reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, %a_b32; mov.b32 %out_b32, {z, w, y, x}; }"
    yield "{ .reg .v2 .u32 v; mov.v2.u32 v, {%a_u32, %b_u32}; mov.v2.u32 v, {v.y, v.x}; mov.u32 %out_u32, v.x; }"


def floats():
    yield from typed(f"(add|sub|mul|div){ROUND}(|.ftz)(|.sat)", FLOATS, 2)
    yield from typed(f"(fma|mad){ROUND}(|.ftz)(|.sat)", FLOATS, 3)
    yield from typed(f"(rcp|sqrt){ROUND}(|.ftz)", FLOATS, 1)
    yield from typed("(div.approx|div.full|copysign)(|.ftz)", FLOATS, 2)
    yield from typed("(rcp|sqrt|rsqrt|sin|cos|lg2|ex2|tanh).approx(|.ftz)", FLOATS + HALVES, 1)
    yield from typed("(abs|neg)(|.ftz)", FLOATS + HALVES, 1)
    yield from typed("(min|max)(|.ftz)(|.NaN)(|.xorsign.abs)", FLOATS + HALVES, 2)
    yield from typed("(add|sub|mul).rn(|.ftz)(|.sat)", HALVES, 2)
    yield from typed("fma.rn(|.ftz)(|.sat|.relu)", HALVES, 3)
    for t in FLOATS:
        yield f"testp(.finite|.infinite|.number|.notanumber|.normal|.subnormal).{t} %out_pred, %a_{t}"
        yield f"div.rn.{t} %out_{t}, (%a_{t}, 3.0|0.1, %a_{t})"


def comparisons():
    for t in INTEGERS + BITS + FLOATS + HALVES:
        relations = "(.eq|.ne|.lt|.le|.gt|.ge|.lo|.ls|.hi|.hs|.equ|.neu|.ltu|.leu|.gtu|.geu|.num|.nan)"
        yield f"setp{relations}.{t} %out_pred, %a_{t}, %b_{t}"
        yield f"setp.ne(.and|.or|.xor)(|.ftz).{t} %out_pred|%out1_pred, %a_{t}, %b_{t}, !%c_pred"
        yield f"selp.{t} %out_{t}, %a_{t}, %b_{t}, %c_pred"
        yield f"slct(.{t}.s32|.ftz.{t}.f32) %out_{t}, %a_{t}, %b_{t}, %c_b32"
        for result in ["u16", "s32", "f32", *HALVES]:
            yield f"set.gt.{result}.{t} %out_{result}, %a_{t}, %b_{t}"


def conversions():
    integer_types = ["u8", "s8", *INTEGERS]
    float_types = ["f16", "bf16", *FLOATS]
    for to, source in itertools.product(integer_types + float_types, repeat=2):
        to_float, from_float = to in float_types, source in float_types
        rounding = "(.rni|.rzi|.rmi|.rpi)" if from_float else ""
        if to_float:
            rounding = "(|.rni|.rzi|.rmi|.rpi)" if to == source else "(|.rn|.rz|.rm|.rp)"
        flush = "(|.ftz)" if from_float else ""
        yield f"cvt{rounding}{flush}.{to}.{source} %out_{to}, %a_{source}"
        yield f"cvt{'(|.rn)' if to_float else '.rzi' if from_float else ''}.sat.{to}.{source} %out_{to}, %a_{source}"
        if not to_float:
            yield f"cvt{'.rzi' if from_float else ''}.{to}.{source} %out_b64, %a_{source}"
    for to in ["f16", "bf16", "tf32"]:
        yield f"cvt(.rn|.rz|.rna)(|.relu)(|.satfinite).{to}.f32 %out_{to}, %a_f32"
    for to in ["f16x2", "bf16x2"]:
        yield f"cvt(.rn|.rz)(|.relu)(|.satfinite).{to}.f32 %out_{to}, %a_f32, %b_f32"
    yield "cvt.rn.satfinite(|.relu)(.e4m3x2|.e5m2x2)(.f32 %out_b16, %a_f32, %b_f32|.f16x2 %out_b16, %a_f16x2)"
    yield "cvt.rn(|.relu).f16x2(.e4m3x2|.e5m2x2) %out_f16x2, %a_b16"
    yield "cvt.pack.sat(.u16|.s16).s32 %out_b32, %a_s32, %b_s32"
    yield "cvt.pack.sat(.u8|.s8|.u4|.s4|.u2|.s2).s32.b32 %out_b32, %a_s32, %b_s32, %c_b32"


def video():
    signs = "(.u32.u32.u32|.s32.s32.s32|.u32.s32.u32|.s32.u32.u32)"
    # ptxas departs from the manual past 32 bits and in merges; language.ptx has those cases with the manual's values.
    yield f"(vadd|vsub|vabsdiff|vmin|vmax){signs}( %out_b32, %a_b32, %b_b32|.sat %out_b32, %a_b32.b1, %b_b32.h1)"
    yield f"(vadd|vmax){signs}.sat(.add|.min) %out_b32, %a_b32.h0, %b_b32.b3, %c_b32"
    yield f"vsub{signs} %out_b32(.h0|.b2), %a_b32.h0, %b_b32.h1, %c_b32"
    yield "(vshl|vshr)(.u32.u32|.s32.s32).u32(.clamp|.wrap).add %out_b32, %a_b32, %b_count, %c_b32"
    yield f"vmad{signs}(|.sat)(|.shr7) %out_b32, (%a_b32.h0, %b_b32.h1, %c_count|-%a_b32.b0, %b_b32.h0, %c_b32)"
    yield "vset(.u32.u32|.s32.u32)(.lt|.eq|.ge)(|.add) %out_b32, %a_b32, %b_b32.h0(|, %c_b32)"
    yield f"(vadd|vsub|vavrg|vabsdiff|vmin|vmax)(2|4){signs}(|.sat|.add) %out_b32, %a_b32, %b_b32, %c_b32"
    yield "vset(2|4)(.u32.u32|.s32.s32)(.lt|.ne)(|.add) %out_b32, %a_b32, %b_b32, %c_b32"
    yield "vadd4.s32.s32.s32.sat %out_b32.b30, %a_b32.b0527, %b_b32.b1144, %c_b32"
    yield "vmin2.s32.s32.s32 %out_b32.h1, %a_b32.h03, %b_b32.h12, %c_b32"


def memory():
    places = {".global": "%global", ".shared": "%shared", ".shared::cluster": "%shared", "": "%generic"}
    for space, place in [*places.items(), ("", "%global")]:
        for t in BITS + INTEGERS[2:] + FLOATS + HALVES:
            stored = {"16": "b16", "64": "b64"}.get(t[-2:], "b32")
            operation = "(.add.noftz|.add|.min|.max|.inc|.dec|.and|.or|.xor|.exch)"
            at = f"[{place}+{2 if stored == 'b16' else 8}]"
            around = f"st{space}.{stored} {at}, %a_{t}; {{}}; ld{space}.{stored} %out1_{t}, {at}"
            yield around.format(f"atom{space}{operation}.{t} %out_{t}, {at}, %b_{t}")
            yield around.format(f"red.release.sys{space}(.add.noftz|.add|.max).{t} {at}, %b_{t}")
            yield around.format(f"atom{space}.cas.{t} %out_{t}, {at}, (%a_{t}|%b_{t}), %c_{t}")
        store = f"st{space}.v2.b64 [{place}], {{%a_b64, %b_b64}}"
        yield f"{store}; ld(|.volatile|.acquire.gpu){space}(.s8|.u8|.s16|.s32|.b64) %out_b64, [{place}+8]"
        yield f"{store}; ld{space}.v4(.s8|.u16|.b32) {vector('out', 'b32', 4)}, [{place}]"
        yield f"{store}; st{space}.v4(.u8|.u16) [{place}], {vector('c', 'b32', 4)}; ld{space}.b64 %out_b64, [{place}]"
        yield f"isspacep(.global|.shared|.local|.const|.shared::cluster) %out_pred, {place}"
    for t in ["u32", "s32", "u64"]:
        yield (
            f"st.shared.v4.b32 [%shared], {vector('a', 'b32', 4)}; cvt.{t}.u32 %out1_{t}, %tid.x; "
            f"mad.lo.{t} %out1_{t}, %out1_{t}, 16, 4; ld(.shared|).b32 %out_b32, own[%out1_{t}(|+8|+-4)]"
        )
    yield (
        "st.v2.b64 [%global], {%a_b64, %b_b64}; createpolicy.fractional(.L2::evict_last|.L2::evict_first)"
        "(|.L2::evict_first).b64 %out1_b64, (1.0|0.25); prefetch.global.L2 [%global]; "
        "ld.global.L1::no_allocate.L2::cache_hint.L2::128B.b32 %out_b32, [%global+4], %out1_b64"
    )
    for t in ["f32", "f16x2"]:
        yield (
            f"st.v2.b32 [%global], {{%a_{t}, %b_{t}}}; atom.global(.add|.add.noftz|.max.noftz).v2.{t} "
            f"{vector('out', t, 2)}, [%global], {vector('c', t, 2)}; ld.b32 %out2_{t}, [%global+4]"
        )
    yield (
        "st.v2.b64 [%global], {%a_b64, %b_b64}; st.shared.v2.b64 [%shared], {7, 7}; membar.gl; "
        "cp.async(.ca|.cg).shared.global [%shared], [%global], (4|8|16)(|, 0|, 3|, %c_pred); cp.async.wait_all; "
        "ld.shared.v2.b64 {%out_b64, %out1_b64}, [%shared]"
    )


def warps():
    yield "shfl.sync(.up|.down|.bfly|.idx).b32 %out_b32|%out1_pred, %a_b32, (%b_count|3), (0x1f|0x1807|0), -1"
    yield "vote.sync(.all|.any|.uni).pred %out_pred, !%a_pred, -1"
    yield "vote.sync.ballot.b32 %out_b32, %a_pred, -1"
    yield "redux.sync(.add|.min|.max|.and|.or|.xor)(.u32|.s32|.b32) %out_b32, %a_b32, -1"
    yield "match(.any|.all).sync(.b32 %out_b32, %a_b32|.b64 %out_b32, %a_b64), -1"
    yield "elect.sync %out_b32|%out1_pred, -1"


WIDTHS = {"f16": 16, "bf16": 16, "tf32": 32, "f64": 64, "s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1, "e4m3": 8}
WIDTHS |= {"f32": 32, "s32": 32}
FACTORS = {"f16": "smallf16x2", "bf16": "smallbf16x2", "tf32": "smallf32", "f64": "smallf64", "e4m3": "smalle4m3x4"}
SUMS = {"f16": "smallf16x2", "f32": "smallf32", "f64": "smallf64", "s32": "s32"}


def registers(elements, kind):
    return elements * WIDTHS[kind] // (32 * max(32, WIDTHS[kind]))


def sums_of(factor):
    floats = {"f16": ["f16", "f32"], "e4m3": ["f32"], "bf16": ["f32"], "tf32": ["f32"], "f64": ["f64"]}
    return floats.get(factor, ["s32"])


def metadata(factor):
    """Leaves in %word a random choice of the elements that a sparse matrix keeps."""
    if factor == "tf32":
        return "and.b32 %word, %e_b32, 0x11111111; mad.lo.u32 %word, %word, 10, 0x44444444"
    return "lop3.b32 %word, %e_b32, 0x55555555, 0x88888888, 0xea"


def products():
    for factor, m, words in itertools.product([t for t in WIDTHS if t not in ("f32", "s32")], [8, 16], [1, 2, 4]):
        k, kind = 128 * words * (2 if factor == "f64" else 1) // WIDTHS[factor], FACTORS.get(factor, "b32")
        for total in sums_of(factor):
            count = registers(m * 8, total)
            extra = "(.and.popc|.xor.popc)" if factor == "b1" else "(|.satfinite)" if total == "s32" else ""
            yield (
                f"mma.sync.aligned.m{m}n8k{k}.row.col.{total}.{factor}.{factor}.{total}{extra} "
                f"{vector('out', SUMS[total], count)}, {vector('a', kind, registers(m * k, factor))}, "
                f"{vector('b', kind, registers(k * 8, factor))}, {vector('c', SUMS[total], count)}"
            )
    for total, start in itertools.product(sums_of("f16"), repeat=2):
        yield (
            f"mma.sync.aligned.m8n8k4(.row|.col)(.row|.col).{total}.f16.f16.{start} "
            f"{vector('out', SUMS[total], registers(256, total))}, {vector('a', FACTORS['f16'], 2)}, "
            f"{vector('b', FACTORS['f16'], 2)}, {vector('c', SUMS[start], registers(256, start))}"
        )
    for factor, words in itertools.product(["f16", "bf16", "tf32", "s8", "u4", "s4", "e4m3"], [2, 4]):
        k, kind, total = 128 * words // WIDTHS[factor], FACTORS.get(factor, "b32"), sums_of(factor)[-1]
        yield (
            f"{metadata(factor)}; mma.sp::ordered_metadata.sync.aligned.m16n8k{k}.row.col.{total}.{factor}.{factor}."
            f"{total} {vector('out', SUMS[total], 4)}, {vector('a', kind, words)}, {vector('b', kind, words)}, "
            f"{vector('c', SUMS[total], 4)}, %word, (0|1)"
        )
    for count in [1, 2, 4]:
        yield (
            f"st.shared.v4.b32 [%shared], {vector('a', 'b32', 4)}; bar.warp.sync -1; "
            f"ldmatrix.sync.aligned.m8n8.x{count}(|.trans).shared.b16 {vector('out', 'b32', count)}, [%shared]; "
            "bar.warp.sync -1"
        )
    yield "movmatrix.sync.aligned.m8n8.trans.b16 %out_b32, %a_b32"


def group_products():
    fill = "; ".join(
        f"st.shared.v4.b32 [%seat+{512 * part}], {vector('b', '{kind}', 4, 4 * (part % 3))}" for part in range(8)
    )
    for factor, is_sparse in itertools.product(["f16", "bf16", "tf32", "s8", "e4m3", "b1"], [False, True]):
        k, kind, total = (256 << is_sparse) // WIDTHS[factor], FACTORS.get(factor, "b32"), sums_of(factor)[-1]
        sums = vector("out", SUMS[total], 8)
        scales = "" if total == "s32" else ", (1, -1|-1, 1)"
        for a, transposes in [("%wide", ", 1, 0"), (vector("a", kind, 4), ", 1")]:
            yield (
                f"bar.sync 0; {fill.replace('{kind}', kind)}; fence.proxy.async; bar.sync 0; mov.u64 %wide, rooms; "
                f"bfe.u64 %wide, %wide, 4, 14; or.b64 %wide, %wide, 0x2000080000; {metadata(factor)}; "
                f"wgmma.fence.sync.aligned; wgmma.mma_async{'.sp' * is_sparse}.sync.aligned.m64n16k{k}.{total}."
                f"{factor}.{factor}{'.and.popc' * (factor == 'b1')} {sums}, {a}, %wide, {'%word, (0|1), ' * is_sparse}"
                f"0{scales}{transposes * (WIDTHS[factor] == 16)}; "
                "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0"
            )


def fragments():
    common = itertools.product([(16, 16, 16), (32, 8, 16), (8, 32, 16)], ["f16", "bf16", "s8"])
    others = [((16, 16, 8), "tf32"), ((8, 8, 4), "f64"), ((8, 8, 32), "s4"), ((8, 8, 128), "b1")]
    for (m, n, k), factor in [*common, *others]:
        shape, size, kind = f"m{m}n{n}k{k}", "b64" if factor == "f64" else "b32", FACTORS.get(factor, "b32")
        counts = {"a": registers(m * k, factor), "b": registers(k * n, factor)}
        counts = dict.fromkeys(counts, 8) if factor == "f16" else counts
        stride = 256 if WIDTHS[factor] < 8 else 32
        for matrix, count in counts.items():
            for space, place in [(".global", "%tile"), (".shared", "%room")]:
                fill = f"ld.v4.b32 {vector('d', 'b32', 4)}, [%row]; st.shared.v4.b32 [%seat], {vector('d', 'b32', 4)}"
                parts = range(8 if space == ".shared" else 0)
                fill = "; ".join(fill.replace("]", f"+{512 * part}]") for part in parts)
                yield (
                    f"{fill}{'; bar.warp.sync -1; ' if fill else ''}wmma.load.{matrix}.sync.aligned(.row|.col).{shape}"
                    f"{space}.{factor} {vector('out', size, count)}, [{place}], "
                    f"{stride // (2 if size == 'b64' else 1)}; bar.warp.sync -1"
                )
        a, b = vector("a", kind, counts["a"]), vector("b", kind, counts["b"])
        for total, start in itertools.product(sums_of(factor), repeat=2):
            types = f"{total}.{start}" if factor == "f16" else f"{total}.{factor}.{factor}.{start}"
            yield (
                f"wmma.mma{'.xor.popc' if factor == 'b1' else ''}.sync.aligned.row.col.{shape}.{types} "
                f"{vector('out', SUMS[total], registers(m * n, total))}, {a}, {b}, "
                f"{vector('c', SUMS[start], registers(m * n, start))}"
            )
        for total in sums_of(factor):
            count = registers(m * n, total)
            yield f"wmma.load.c.sync.aligned(.row|.col).{shape}.{total} {vector('out', size, count)}, [%tile]"
            yield (
                f"wmma.store.d.sync.aligned(.row|.col).{shape}.shared.{total} [%room], {vector('a', size, count)}; "
                f"bar.warp.sync -1; wmma.load.c.sync.aligned.row.{shape}.shared.{total} {vector('out', size, count)}, "
                "[%room]; bar.warp.sync -1"
            )


def since_blackwell():
    yield f"(add|sub|mul){ROUND}(|.ftz).f32x2 %out_f32x2, %a_f32x2, %b_f32x2"
    yield f"fma{ROUND}(|.ftz).f32x2 %out_f32x2, %a_f32x2, %b_f32x2, %c_f32x2"
    yield "(min|max)(|.ftz)(|.NaN)(|.abs).f32 %out_f32, %a_f32, %b_f32, %c_f32"
    yield (
        "and.b64 %wide, %in, -32; ld(|.global|.global.nc)(|.L2::evict_last)"
        f"(.v8.b32 {vector('out', 'b32', 8)}|.v4.b64 {vector('out', 'b64', 4)}), [%wide]"
    )
    # A sink leaves its word alone, and the others move up in the registers.
    yield "and.b64 %wide, %in, -32; ld.global.v8.b32 {_, %out0_b32, _, %out1_b32, %out2_b32, _, _, %out3_b32}, [%wide]"
    yield "and.b64 %wide, %in, -32; ld.global.v4.b64 {_, _, _, %out_b64}, [%wide]"
    for data in ".v8.b32 [%wide], {%a_b32, _, _, %b_b32, _, %c_b32, _, _}", ".v4.b64 [%wide], {_, %a_b64, %b_b64, _}":
        yield (
            "st.global.v2.b64 [%global], {%d_b64, %e_b64}; bar.warp.sync -1; and.b64 %wide, %global, -32; "
            f"setp.eq.b64 %out_pred, %wide, %global; @%out_pred st.global{data}; bar.warp.sync -1; "
            "ld.global.v2.b64 {%out1_b64, %out2_b64}, [%global]; bar.warp.sync -1"
        )
    yield (
        f"and.b64 %wide, %global, -32; setp.eq.b64 %out_pred, %wide, %global; @%out_pred st.v4.b64 [%wide], "
        f"{vector('a', 'b64', 4)}; bar.warp.sync -1; ld.b64 %out1_b64, [%global+8]; bar.warp.sync -1"
    )


FAMILIES = [integers, bits, floats, comparisons, conversions, video, memory, warps, products, group_products, fragments]
FAMILIES += [since_blackwell]
