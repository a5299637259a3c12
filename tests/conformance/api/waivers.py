"""Reads the file `differences`, whose head gives the format, and applies it to a record."""

import shlex
from fnmatch import fnmatchcase
from typing import NamedTuple

HEADING_WORDS = {"doorbell": 1, "runtime": 2, "driver": 2, "card": 2, "gpus": 2}
ABSENT = "(absent)"  # as a value: the line is not printed
RUNTIMES = ("doorbell", "static")


class Setting(NamedTuple):
    card: str | None  # None where the records are the caller's own, and so of this card
    doorbell: bool
    runtime: str
    driver: str
    architecture: int = 90

    def has(self, heading: list[str]) -> bool:
        if heading[0] == "gpus":
            return bool(self.card) and f"sm_{self.architecture}" in heading[1].split(",")
        return heading in self.headings()

    def headings(self) -> list[list[str]]:
        ours = [["doorbell"], ["runtime", self.runtime], ["driver", self.driver]] if self.doorbell else []
        return ours + ([["card", self.card]] if self.card else [])


class Waiver(NamedTuple):
    place: str
    heading: list[str]
    case: str
    label: str
    value: str

    def allows(self, line: str) -> bool:
        label, _, value = line.rpartition(": ")
        return fnmatchcase(label, self.label) and value == self.value


def label_of(line: str) -> str:
    return line.rpartition(": ")[0]


def read_heading(place: str, line: str) -> list[str]:
    words = shlex.split(line.strip("[]"))
    if not words or len(words) != HEADING_WORDS.get(words[0]) or (words[0] == "runtime" and words[1] not in RUNTIMES):
        raise ValueError(f"{place}: {line} is no heading")
    return words


class Waivers:
    def __init__(self, text: str, cases: list[str]) -> None:
        self.waivers: list[Waiver] = []
        self.headings: list[list[str]] = []
        for number, line in enumerate(text.splitlines(), 1):
            place = f"differences:{number}"
            if line.startswith("["):
                self.headings.append(read_heading(place, line))
            elif row := shlex.split(line, comments=True):
                self.add_row(place, row[0], row[1:], cases)

    def add_row(self, place: str, case: str, lines: list[str], cases: list[str]) -> None:
        if not self.headings or not lines:
            raise ValueError(f"{place}: a row needs a heading above it, a case and a line")
        if not any(fnmatchcase(name, case) for name in cases):
            raise ValueError(f"{place}: no case matches {case}")
        for line in lines:
            label, _, value = line.rpartition(": ")
            if not label or "*" in value:
                raise ValueError(f'{place}: "{line}" needs a label and an exact value')
            self.waivers.append(Waiver(place, self.headings[-1], case, label, value))

    def apply(self, case: str, setting: Setting, record: list[str], actual: list[str]) -> tuple[list[str], list[str]]:
        """Gives the record with its waived lines replaced, and what is wrong with the waivers."""
        named = [waiver for waiver in self.waivers if fnmatchcase(case, waiver.case)]
        problems = []
        follows_card = any(waiver.heading[0] == "card" for waiver in named)
        if follows_card and setting.card and ["card", setting.card] not in self.headings:
            problems.append(
                f'differences has no heading [card "{setting.card}"]. '
                "Add it, with the lines in which NVIDIA's stack differs from the records on this card."
            )
        replacements = {}
        printed = set(map(label_of, actual))
        active = [waiver for waiver in named if setting.has(waiver.heading)]
        of_gpu = [line for line in actual if any(one.heading[0] == "gpus" and one.allows(line) for one in active)]
        for waiver in active:
            if waiver.heading[0] == "doorbell" and any(fnmatchcase(label_of(line), waiver.label) for line in of_gpu):
                continue  # what a GPU lacks comes first
            needed = [line for line in actual if waiver.allows(line) and actual.count(line) > record.count(line)]
            replacements.update({label_of(line): line for line in needed})
            if waiver.value == ABSENT:
                needed = [line for line in record if fnmatchcase(label_of(line), waiver.label)]
                needed = [line for line in needed if label_of(line) not in printed]
                record = [line for line in record if line not in needed]
            if not needed:
                problems.append(f'{waiver.place}: "{waiver.label}: {waiver.value}" is stale: no such line differs')
        return [replacements.get(label_of(line), line) for line in record], problems
