"""Makes a random PTX kernel from a seed. It ends, stays within its memory, and has one right result.

A kernel is a tree of statements. Any statement may be removed and the kernel stays valid, which is how a failure is
reduced. compare.c launches it, and the two agree on the constants below.
"""

import random
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import operations

BLOCK_THREADS = 64
INPUT_WORDS = 512  # of 64 bits, that each thread may read
OUTPUT_BYTES = 2048  # for each thread
OWN_BYTES = 64  # that a thread has in each of global, shared and local memory
TOTALS_OFFSET = OWN_BYTES  # in the first thread's output: what all threads add to
RESULTS_OFFSET = 128
TABLE_WORDS = 16
DEEPEST = 3  # of nested control flow
MOST_TRIPS = 15  # of a sweep
LADDER_RUNGS = 400

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
FEATURES = [*operations.FAMILIES, "branches", "loops", "jumps", "memory", "collectives", "calls", "pressure"]
EDGES = [0, 0, 1, 1, 2, 3, -1, -1, -2, 4, 8, 16, 31, 32, 255, 256, 0x7FFF, 0x8000, 0xFFFF, 0xFF00, 1 << 16]
EDGES += [0x7FFFFFFF, 1 << 31, 0xFFFFFFFF, 1 << 32, (1 << 63) - 1, 1 << 63]
FLOAT_EDGES = [0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 3.0, 0.1, 1e-40, 1e30, 2.0**31, float("inf"), float("-inf")]


@dataclass(eq=False)
class Statement:
    """Text, and lists of inner statements."""

    parts: list["str | list[Statement]"]

    def bodies(self) -> Iterator[list["Statement"]]:
        for part in self.parts:
            if not isinstance(part, str):
                yield part

    def text(self, indent: str = "") -> str:
        return "".join(
            f"{indent}{part}\n" if isinstance(part, str) else "".join(inner.text(indent + "  ") for inner in part)
            for part in self.parts
        )


@dataclass(frozen=True)
class Place:
    """What the control flow around a statement allows."""

    depth: int = 0
    whole_block: bool = False  # every thread of the block gets here together
    mask: str | None = None  # the lanes that are sure to get here, if that is known
    exits: tuple[str, ...] = ()  # labels that a thread may leave for


@dataclass
class Callee:
    name: str
    kinds: list[str]  # of the result, and then of the arguments


@dataclass
class Function:
    """Writes the body of one function."""

    chance: random.Random
    features: set[str]
    counts: dict[str, int]  # registers of each kind
    table: str
    is_kernel: bool
    callees: list[Callee]
    names: int = 0
    recent: dict[str, list[str]] = field(default_factory=dict)

    def new_name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def registers(self) -> list[tuple[str, str]]:
        return [(kind, f"%{kind}{index}") for kind, count in self.counts.items() for index in range(count)]

    def declarations(self) -> str:
        pools = " ".join(f".reg .{operations.KINDS[kind]} %{kind}<{count}>;" for kind, count in self.counts.items())
        return f"{pools}\n{operations.TEMPORARIES}\n.reg .b32 %n<{self.names + 1}>, %hash; .reg .b64 %in, %own, %at;"

    # Templates

    def immediate(self, kind: str) -> str:
        if kind in "fg":
            value = self.chance.choice([*FLOAT_EDGES, *(self.chance.uniform(-9, 9) for _ in range(6))])
            return "0f" + struct.pack(">f", value).hex() if kind == "f" else "0d" + struct.pack(">d", value).hex()
        bits = int(operations.KINDS[kind][1:])
        number = self.chance.choice(EDGES) if self.chance.random() < 0.7 else self.chance.getrandbits(bits)
        return hex(number % (1 << bits))

    def operand(self, match: re.Match[str]) -> str:
        if match[3]:
            return str(self.chance.randint(int(match[3]), int(match[4])))
        kind = match[2].lower()
        if not match[1] and match[2] == kind and self.chance.random() < 0.3:
            return self.immediate(kind)
        # Reading what was just written makes the chains that a compiler combines.
        recent = self.recent.setdefault(kind, [])
        if not match[1] and recent and self.chance.random() < 0.5:
            return self.chance.choice(recent[-2:])
        name = f"%{kind}{self.chance.randrange(self.counts[kind])}"
        if match[1]:
            recent.append(name)
        return name

    def expand(self, template: str) -> str:
        picks: dict[str, int] = {}

        def pick(match: re.Match[str]) -> str:
            parts = match[2].split("|")
            index = self.chance.randrange(len(parts))
            return parts[picks.setdefault(match[1], index) if match[1] else index]

        text = re.sub(r"\((?:(\d):)?([^()]*)\)", pick, template)
        return re.sub(r"<(?:(=?)([a-zA-Z])|(\d+)-(\d+))>", self.operand, text).replace("\\", "|")

    def line(self, template: str) -> Statement:
        return Statement([self.expand(template)])

    def bits_of(self, kind: str, name: str) -> str:
        """Leaves a register's bits in %w0."""
        if kind == "p":
            return f"selp.b64 %w0, 1, 0, {name};"
        if kind in operations.FLOAT_BITS:
            return operations.FLOAT_BITS[kind].format(name) + ("" if kind == "g" else " cvt.u64.u32 %w0, %t0;")
        return f"cvt.u64.u{operations.KINDS[kind][1:]} %w0, {name};"

    def observe(self, kind: str, name: str) -> Statement:
        mix = "mov.b64 {%t0, %t1}, %w0; mad.lo.u32 %hash, %hash, 33, %t0; xor.b32 %hash, %hash, %t1;"
        return Statement([f"{self.bits_of(kind, name)} {mix}"])

    def load(self, kind: str, name: str) -> str:
        offset = self.chance.randrange(INPUT_WORDS) * 8
        if kind == "p":
            return f"ld.global.u8 %t0, [%in+{offset}]; and.b32 %t0, %t0, 1; setp.ne.b32 {name}, %t0, 0;"
        if kind in "rd" and self.is_kernel and self.chance.random() < 0.25:
            return f"cvt.u{operations.KINDS[kind][1:]}.u32 {name}, %same; " + self.expand(
                f"mad.lo.u{operations.KINDS[kind][1:]} {name}, {name}, <1-9999>, <0-99>;"
            )
        return f"ld.global{self.chance.choice(['', '.nc'])}.{operations.KINDS[kind]} {name}, [%in+{offset}];"

    # Simple statements

    def operation(self, _: Place) -> Statement:
        families = [name for name in operations.FAMILIES if name in self.features] or ["integer"]
        family = self.chance.choices(families, [1 if "division" in name else 6 for name in families])[0]
        text = self.expand(self.chance.choice(operations.FAMILIES[family]))
        # ptxas lets `set` and `testp` change their result although the guard is false.
        is_guarded = text.count(";") == 1 and not text.startswith(("set.", "testp.")) and self.chance.random() < 0.1
        return Statement([self.expand("@(|!)<P> ") + text if is_guarded else text])

    def uniform_operation(self, _: Place) -> Statement:
        """The same in every thread of a block, so it may run on the uniform datapath."""
        template = self.chance.choice(operations.INTEGER + operations.BITS + operations.PREDICATES)
        sources = {"r": "(%same|%t3)", "d": "%w2", "h": "%s2", "p": "%q1"}
        start = f"mul.lo.u32 %t3, %same, {self.immediate('r')}; mul.wide.s32 %w2, %t3, {self.immediate('r')}; "
        start += "cvt.u16.u32 %s2, %t3; setp.lt.s32 %q1, %t3, 9; "
        return self.line(
            start + re.sub(r"<([rdhpRDHP])>", lambda match: self.expand(sources[match[1].lower()]), template)
        )

    def observation(self, _: Place) -> Statement:
        kind = self.chance.choice([kind for kind, names in self.recent.items() if names] or ["r"])
        return self.observe(kind, self.expand(f"<{kind.upper()}>"))

    def reload(self, _: Place) -> Statement:
        """Random arithmetic tends towards 0 and NaN, so fresh values come in."""
        kind = self.chance.choice(list(self.counts))
        return Statement([self.load(kind, self.expand(f"<={kind}>"))])

    def access(self, _: Place) -> Statement:
        spaces = {"": "%own"}
        if self.is_kernel:
            spaces |= {".global": "%out", ".shared": "%shared", ".local": "%local"}
        space, base = self.chance.choice(list(spaces.items()))
        is_atomic = space in (".global", ".shared") and self.chance.random() < 0.25
        template = self.chance.choice(operations.ATOMICS if is_atomic else operations.ACCESSES)
        if space in ("", ".local"):
            template = template.replace("(||.volatile)", "")
        address = self.chance.choice(
            [
                f"add.u64 %at, {base}, (0|16|32|48);",
                f"and.b64 %at, <D>, 48; add.u64 %at, %at, {base};",
                f"and.b32 %t0, <R>, 3; mad.wide.u32 %at, %t0, 16, {base};",
            ]
        )
        return self.line(f"{address} " + template.replace(".SPACE", space).replace("$", "%at"))

    def neighbours(self, _: Place) -> Statement:
        """Single words side by side, which a compiler may join, among accesses that may overlap them."""
        space, base = self.chance.choice([(".global", "%out"), (".shared", "%shared"), (".local", "%local")])
        start = f"and.b64 %at, <D>, (0|4|8|12|16|24); add.u64 %at, %at, {base};"
        if space == ".global":  # a wide access tells the alignment
            start = f"ld.global.v2.u64 {{<=d>, %w0}}, [{base}+48]; {start}"
        load, store = f"ld{space}.u32 <=r>, [%at+#];", f"st{space}.u32 [%at+#], <r>;"
        others = [load, store, f"st{space}.u8 [{base}+<0-63>], <R>;", "ld.u32 <=r>, [%own+#];", "st.u32 [%own+#], <R>;"]
        usual, offsets = self.chance.choice([load, store]), list(range(0, 4 * self.chance.randint(2, 9), 4))
        if self.chance.random() < 0.5:
            self.chance.shuffle(offsets)
        accesses = [usual if self.chance.random() < 0.8 else self.chance.choice(others) for _ in offsets]
        lines = [self.line(text.replace("#", str(offset))) for text, offset in zip(accesses, offsets, strict=True)]
        return Statement([self.expand(start), lines])

    def other_memory(self, _: Place) -> Statement:
        templates = [
            f"ld.const.u32 <=r>, [{self.table}+(0|4|60)];",
            f"and.b64 %at, <D>, 56; mov.u64 %w0, {self.table}; add.u64 %at, %at, %w0; ld.const.u64 <=d>, [%at];",
            "and.b64 %at, <D>, 1016; add.u64 %at, %at, %in; ld.global(|.nc|.cg).(1:u32|u64) (1:<=r>|<=d>), [%at];",
        ]
        if self.is_kernel:
            templates += [
                "cvta.(1:global|shared|local).u64 %own, (1:%out|%shared|%local);",
                "cvta.(1:global|shared|local).u64 %w0, (1:%out|%shared|%local); selp.b64 %own, %own, %w0, <P>;",
                f"and.b32 %t0, %same, 7; setp.{operations.SIGNED_COMPARE}.(u|s)32 %q0, %t0, <0-7>; "
                f"shl.b32 %t0, %t0, 3; selp.b32 %t0, (1:%t0|4), (1:60|%t0), %q0; mov.u32 %t1, {self.table}; "
                "add.u32 %t0, %t0, %t1; ld.const.u32 <=r>, [%t0];",
                "and.b32 %t0, <R>, 1020; cvt.u64.u32 %at, %t0; add.u64 %at, %at, %in; ld.global.u32 <=r>, [%at];",
                "isspacep.(global|shared|local) <=p>, %own;",
                "red.global.(1:add.u32|xor.b32|max.s32) [%totals+(1:0|4|8)], <R>;",
                "mul.lo.u32 %t0, <R>, 3; red.global.add.u32 [%totals+12], (1|%t0);",
            ]
        return self.line(self.chance.choice(templates))

    def collective(self, place: Place) -> Statement:
        templates = operations.COLLECTIVES + (operations.WHOLE_WARP * 2 if place.mask == "-1" else [])
        if place.whole_block:
            templates += operations.WHOLE_BLOCK
        return self.line(self.chance.choice(templates).replace("$", place.mask or ""))

    def call(self, _: Place) -> Statement:
        callee = self.chance.choice(self.callees)
        types = [operations.KINDS[kind] for kind in callee.kinds]
        text = "{ .param .b64 in; .param .b64 own; st.param.b64 [in], %in; st.param.b64 [own], %own; "
        for index, kind in enumerate(callee.kinds[1:], 1):
            text += f".param .{types[index]} a{index}; st.param.{types[index]} [a{index}], {self.expand(f'<{kind}>')}; "
        arguments = ", ".join(["in", "own", *(f"a{index}" for index in range(1, len(types)))])
        text += f".param .{types[0]} result; "
        if self.chance.random() < 0.25:
            twin = self.chance.choice([other for other in self.callees if other.kinds == callee.kinds])
            blanks = ", ".join(f".param .{type_} _" for type_ in ["b64", "b64", *types[1:]])
            prototype = self.new_name("prototype")
            text += f"mov.u64 %w0, {callee.name}; mov.u64 %w1, {twin.name}; "
            text += f"selp.b64 %w0, %w0, %w1, {self.expand('<P>')}; "
            text += f"{prototype}: .callprototype (.param .{types[0]} _) _ ({blanks}); "
            text += f"call (result), %w0, ({arguments}), {prototype}; "
        else:
            text += f"call (result), {callee.name}, ({arguments}); "
        return Statement([text + self.expand(f"ld.param.{types[0]} <={callee.kinds[0]}>, [result]; }}")])

    def leave(self, place: Place) -> Statement:
        test = "and.b32 %t0, <R>, 3; setp.eq.u32 %q0, %t0, 1;"
        return self.line(f"{test} @%q0 bra {self.chance.choice(place.exits)};")

    # Control flow. A mask stays known only where no thread can leave early.

    def condition(self, place: Place) -> tuple[str, Place]:
        """Sets %q0, and tells what holds on either side of a branch on it."""
        inner = replace(place, depth=place.depth + 1)
        if self.is_kernel and self.chance.random() < 0.25:
            return self.expand("and.b32 %t0, %same, (1|2|4|8); setp.ne.u32 %q0, %t0, 0;"), inner
        test = self.expand("(mov.pred %q0, <P>|setp.lt.s32 %q0, <R>, <R>|setp.gt.u64 %q0, <D>, <D>|not.pred %q0, <P>);")
        return test, replace(inner, whole_block=False, mask=None)

    def branch(self, place: Place) -> Statement:
        test, taken = self.condition(place)
        other = taken
        if place.mask and not taken.mask and self.chance.random() < 0.6:
            taken, other = replace(taken, mask=self.new_name("%n")), replace(other, mask=self.new_name("%n"))
            test += f" vote.sync.ballot.b32 {taken.mask}, %q0, {place.mask};"
            test += f" xor.b32 {other.mask}, {taken.mask}, {place.mask};"
        otherwise, end = self.new_name("else"), self.new_name("end")
        if self.chance.random() < 0.4:
            return Statement([f"{test} @!%q0 bra {end};", self.body(taken), f"{end}:"])
        parts: list[str | list[Statement]] = [f"{test} @!%q0 bra {otherwise};", self.body(taken)]
        return Statement([*parts, f"bra {end};\n{otherwise}:", self.body(other), f"{end}:"])

    def chain(self, place: Place) -> Statement:
        """Tests that all skip one short arm, as `a && b` and nested ifs do."""
        end = self.new_name("skip")
        tests = [self.line(f"{self.condition(place)[0]} @(|!)%q0 bra {end};") for _ in range(self.chance.randint(2, 4))]
        return Statement([tests, self.body(Place(DEEPEST), self.chance.choice([1, 1, 1, 5])), f"{end}:"])

    def ladder(self, _: Place) -> Statement:
        """So many branches that the compiler does not follow each value through all of them."""
        ends = [self.new_name("rung") for _ in range(LADDER_RUNGS)]
        return Statement([[self.line(f"@<P> bra {end}; nanosleep.u32 0; {end}:") for end in ends]])

    def loop(self, place: Place) -> Statement:
        counter, top, latch, end = (self.new_name(prefix) for prefix in ("%n", "loop", "next", "done"))
        inner = replace(place, depth=place.depth + 1)
        start, vote = f"mov.u32 {counter}, <1-4>;", ""
        style = self.chance.random()
        if style < 0.25 and self.is_kernel:
            start = f"and.b32 {counter}, %same, 3;"
        elif style < 0.7:
            start = f"and.b32 {counter}, <R>, 3;"
            inner = replace(inner, whole_block=False, mask=None)
            if place.mask and self.chance.random() < 0.5:
                inner = replace(inner, mask=self.new_name("%n"))
                start += f" mov.b32 {inner.mask}, {place.mask};"
                vote = f" vote.sync.ballot.b32 {inner.mask}, %q0, {inner.mask};"
        if not inner.mask:
            inner = replace(inner, exits=(*place.exits, latch, end))
        test = f"setp.gt.s32 %q0, {counter}, 0;{vote}"
        start, use = self.expand(start), self.line(f"mad.lo.s32 <=r>, {counter}, <r>, <R>;")
        step = f"{latch}: sub.s32 {counter}, {counter}, 1;"
        if self.chance.random() < 0.5:
            return Statement([f"{start}\n{top}:", [use, *self.body(inner)], f"{step} {test} @%q0 bra {top};\n{end}:"])
        return Statement(
            [f"{start}\n{top}: {test} @!%q0 bra {end};", [use, *self.body(inner)], f"{step} bra {top};\n{end}:"]
        )

    def sweep(self, _: Place) -> Statement:
        """A short counted loop over an array, as compilers write it. The counter may end next to an overflow."""
        sign, bits = self.chance.choice("ssu"), self.chance.choice([32, 32, 64])
        step = self.chance.choice([1, 1, 2, 3, 4, -1, -2])
        least = -(1 << bits - 1) if sign == "s" else 0
        margin = (MOST_TRIPS + 1) * abs(step)
        first = self.chance.choice([least + margin, least + (1 << bits) - 1 - margin, margin, 1000]) % (1 << bits)
        relation = self.chance.choice(["lt", "lt", "le", "ne"] if step > 0 else ["gt", "ge", "ne"])
        type_, top = f"{sign}{bits}", self.new_name("sweep")
        start = (
            f"{{ .reg .b{bits} %i, %end; .reg .b64 %cursor; mov.b64 %cursor, %in; mov.b{bits} %i, {first:#x}; "
            f"and.b32 %t0, (<R>|<1-15>{'|%same' * self.is_kernel}), {MOST_TRIPS}; max.u32 %t0, %t0, 1; "
            f"cvt.u{bits}.u32 %end, %t0; mad.lo.s{bits} %end, %end, {step}, %i;\n{top}:"
        )
        index = f"cvt.u32.u{bits} %t0, %i; and.b32 %t0, %t0, 15; mad.wide.u32 %at, %t0, 4, %own;"
        counter = f"cvt.(u|s)32.{type_} %t0, %i; mad.lo.s32 <=r>, %t0, <r>, <R>;"
        uses = [
            "ld.global(|.nc).u32 %t0, [%cursor+(0|4|64)]; add.s32 <=r>, <R>, %t0;",
            "ld.global.f32 %e, [%cursor]; fma.rn.f32 <=f>, %e, <f>, <F>;",
            f"cvt.(u|s)64.{type_} %w0, %i; mad.lo.s64 <=d>, %w0, (1|4|12), <D>;",
            counter,
            *[f"{index} st.u32 [%at], <R>;", f"{index} ld.u32 <=r>, [%at];"] * ("memory" in self.features),
        ]
        body = [self.line(use) for use in self.chance.choices(uses, k=self.chance.randint(1, 3))]
        body += self.body(Place(DEEPEST), self.chance.randint(1, 3))
        if self.is_kernel and "memory" in self.features and self.chance.random() < 0.5:
            corner, stride = self.chance.choice([(0, 2), (2 * (MOST_TRIPS + 1), -2)])  # `le` adds a trip
            start = start.replace("%cursor;", f"%cursor, %walk; add.s64 %walk, %out, {corner};", 1)
            walk = ["ld.global.u16 <=r>, [%walk];", "st.global.u16 [%walk], <R>;", f"add.s64 %walk, %walk, {stride};"]
            body += map(self.line, walk)
        self.chance.shuffle(body)
        latch = f"add.s64 %cursor, %cursor, (4|8|128); add.{type_} %i, %i, {step}; "
        latch += f"setp.{relation}.{type_} %q0, %i, %end; @%q0 bra {top};"
        return Statement([self.expand(start), body, self.expand(latch), [self.line(counter)], "}"])

    def jumps(self, place: Place) -> Statement:
        """Blocks that jump to each other at random, until the fuel is spent. Most such graphs are irreducible."""
        fuel, end = self.new_name("%n"), self.new_name("out")
        labels = [self.new_name("block") for _ in range(self.chance.randint(2, 5))]
        inner = Place(place.depth + 2, exits=(*place.exits, *labels, end))

        def jump() -> str:
            if self.chance.random() < 0.7:
                return self.expand(f"@(|!)<P> bra {self.chance.choice(labels)};")
            table = self.new_name("targets")
            targets = ", ".join(self.chance.choices([*labels, end], k=4))
            return self.expand(f"and.b32 %t0, <R>, 3; {table}: .branchtargets {targets}; brx.idx %t0, {table};")

        parts: list[str | list[Statement]] = [self.expand(f"mov.u32 {fuel}, <3-8>;"), [Statement([jump()])]]
        for label in labels:
            parts.append(f"{label}: sub.s32 {fuel}, {fuel}, 1; setp.lt.s32 %q0, {fuel}, 0; @%q0 bra {end};")
            parts.append([*self.body(inner), Statement([jump()])])
        return Statement([*parts, f"{end}:"])

    def body(self, place: Place, length: int = 0) -> list[Statement]:
        nests = place.depth < DEEPEST
        makers: list[tuple[Callable[[Place], Statement], float, object]] = [
            (self.operation, 20, True),
            (self.uniform_operation, 2, self.is_kernel),
            (self.observation, 4, True),
            (self.reload, 2, True),
            (self.access, 5, "memory" in self.features),
            (self.neighbours, 1.5, self.is_kernel and "memory" in self.features),
            (self.other_memory, 2, "memory" in self.features),
            (self.collective, 4, place.mask),
            (self.call, 1, self.callees and place.depth < 2),
            (self.leave, 1.5, place.exits),
            (self.branch, 2.5, nests and "branches" in self.features),
            (self.chain, 1, nests and "branches" in self.features),
            (self.ladder, 0.1, not place.depth and {"branches", "pressure"} <= self.features),
            (self.loop, 1.5, nests and "loops" in self.features),
            (self.sweep, 1.5, nests and "loops" in self.features),
            (self.jumps, 0.7, place.depth < 2 and "jumps" in self.features),
        ]
        weights = [weight if is_allowed else 0 for _, weight, is_allowed in makers]
        picked = self.chance.choices(makers, weights, k=length or self.chance.randint(1, 7))
        return [make(place) for make, _, _ in picked]


def pool(chance: random.Random, scale: int) -> dict[str, int]:
    most = {"r": 8, "d": 4, "h": 2, "f": 4, "g": 2, "x": 1, "y": 1, "p": 2}
    return {kind: chance.randint(1, count * scale) + (kind in "rp") for kind, count in most.items()}


def device_function(writer: Function, callee: Callee) -> Statement:
    """It may call itself, until its first argument has counted down."""
    chance = writer.chance
    result, *kinds = callee.kinds
    types = [operations.KINDS[kind] for kind in kinds]
    parameters = "".join(f", .param .{type_} p{index}" for index, type_ in enumerate(types))
    start = ["ld.param.b64 %in, [input]; ld.param.b64 %own, [memory]; ld.param.b32 %hash, [p0];"]
    start += [writer.load(kind, name) for kind, name in writer.registers()]
    start += [writer.expand(f"ld.param.{types[index]} <={kind}>, [p{index}];") for index, kind in enumerate(kinds)]
    body = writer.body(Place(1, exits=("finish",)), chance.randint(2, 12))
    if chance.random() < 0.3:
        text = "ld.param.b32 %t0, [p0]; and.b32 %t0, %t0, 3; setp.eq.u32 %q0, %t0, 0; @%q0 bra finish; "
        text += "sub.u32 %t0, %t0, 1; "
        writer.callees = [callee]
        call = writer.call(Place()).text()
        body.append(Statement([text + re.sub(r"\[a1\], [^;]*", "[a1], %t0", call)]))
    ending = [writer.observe(kind, name) for kind, name in writer.registers() if chance.random() < 0.5]
    mix = {"r": "mov.b32 %r0, %hash;", "d": "mad.wide.u32 %d0, %hash, %hash, %d0;", "f": "cvt.rn.f32.u32 %f0, %hash;"}
    result_type = operations.KINDS[result]
    head = f".func (.param .{result_type} value) {callee.name}(.param .b64 input, .param .b64 memory{parameters})"
    tail = f"{mix[result]} st.param.{result_type} [value], %{result}0; ret;\n}}"
    return Statement([f"{head}\n{{\n{writer.declarations()}", *start, body, "finish:", ending, tail])


KERNEL_START = f"""\
.reg .b32 %thread, %same; .reg .b64 %out, %totals, %shared, %local;
.shared .align 16 .b8 shared_bytes[{BLOCK_THREADS * OWN_BYTES}]; .local .align 16 .b8 local_bytes[{OWN_BYTES}];
mov.u32 %thread, %tid.x; mov.u32 %t0, %ctaid.x; mad.lo.u32 %hash, %t0, {BLOCK_THREADS}, %thread;
ld.param.u32 %same, [number]; mad.lo.u32 %same, %t0, 5, %same;
ld.param.u64 %in, [input]; cvta.to.global.u64 %in, %in; mad.wide.u32 %in, %hash, 8, %in;
ld.param.u64 %own, [output]; cvta.to.global.u64 %totals, %own; mad.wide.u32 %out, %hash, {OUTPUT_BYTES}, %totals;
add.u64 %totals, %totals, {TOTALS_OFFSET}; cvta.global.u64 %own, %out;
mov.u64 %shared, shared_bytes; mad.wide.u32 %shared, %thread, {OWN_BYTES}, %shared; mov.u64 %local, local_bytes;"""


def kernel(writer: Function, name: str) -> Statement:
    chance, features = writer.chance, writer.features
    start = [writer.load(kind, register) for kind, register in writer.registers()]
    ending = []
    spaces = ["shared", "local"] if "memory" in features else ["shared"] if "collectives" in features else []
    for space in spaces:
        for offset in range(0, OWN_BYTES, 8):
            start.append(f"{writer.load('g', '%z')} st.{space}.f64 [%{space}+{offset}], %z;")
            ending.append(Statement([f"ld.{space}.u64 %w1, [%{space}+{offset}];", *writer.observe("d", "%w1").parts]))
    for index, (kind, register) in enumerate([*writer.registers(), ("r", "%hash")]):
        ending.append(
            Statement([f"{writer.bits_of(kind, register)} st.global.u64 [%out+{RESULTS_OFFSET + 8 * index}], %w0;"])
        )

    place = Place(whole_block=True, mask="-1") if "collectives" in features else Place()
    if not place.mask and "branches" in features and chance.random() < 0.3:
        place = Place(exits=("results", "results", "quit"))
    body = writer.body(place, chance.randint(5, 60))
    cap = f" .maxnreg {chance.choice([24, 26, 32, 40, 64])}" if "pressure" in features and chance.random() < 0.7 else ""
    head = f".visible .entry {name}(.param .u64 input, .param .u64 output, .param .u32 number){cap}"
    return Statement(
        [f"{head}\n{{\n{writer.declarations()}\n{KERNEL_START}", *start, body, "results:", ending, "quit: ret;\n}"]
    )


def program(seed: int, without: frozenset[str] = frozenset()) -> Statement:
    """The kernel `program_SEED`, with what it needs. Each one has a few of the features, so that these meet often."""
    chance = random.Random(seed)
    features = {
        name for name in FEATURES if chance.random() < (0.25 if name in ("calls", "pressure") else 0.55)
    } - without
    table = f"table_{seed}"
    words = ", ".join(str(chance.getrandbits(32)) for _ in range(TABLE_WORDS))
    parts: list[str | list[Statement]] = [f".const .align 8 .b32 {table}[{TABLE_WORDS}] = {{{words}}};"]

    callees: list[Callee] = []
    for index in range(chance.randint(1, 3) if "calls" in features else 0):
        kinds = [chance.choice("rdf"), "r", *chance.choices("rdfg", k=chance.choice([0, 1, 2, 3, 12]))]
        callee = Callee(f"function_{seed}_{index}", callees[-1].kinds if callees and chance.random() < 0.5 else kinds)
        parts += device_function(Function(chance, features, pool(chance, 1), table, False, callees[:]), callee).parts
        callees.append(callee)
    scale = chance.choice([3, 5, 8]) if "pressure" in features else chance.choice([1, 1, 2])
    parts += kernel(Function(chance, features, pool(chance, scale), table, True, callees), f"program_{seed}").parts
    return Statement(parts)


def for_gpu(text: str, gpu: str) -> str:
    """Later GPUs take the programs as they are."""
    for since, pattern, substitute in operations.SUBSTITUTES:
        if int(gpu.removeprefix("sm_")) < since:
            text = re.sub(pattern, substitute, text.replace(".target sm_90", f".target {gpu}"))
    return text
