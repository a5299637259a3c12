"""Runs each case of bugs.cu under `doorbell check`, as a right program and as a wrong one."""

import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

DOORBELL, PROGRAM = os.environ["DOORBELL"], os.environ["PROGRAM"]
MARK = re.compile(r"// ([a-z_, ]+): ([a-z-]+)( \(any line\))?$")
LINES = [
    (f"{path.name}:{number}\n", text)
    for path in Path(__file__).parent.glob("*.cuh")
    for number, text in enumerate(path.read_text().splitlines(), 1)
]
CASES = [
    (name, mark[2], "" if mark[3] else place)
    for place, text in LINES
    if (mark := MARK.search(text))
    for name in mark[1].split(", ")
]


def place_of(text):
    return next(place for place, line in LINES if text in line)


def check(*command, options=(), variables=None):
    """The status, stderr and findings."""
    with tempfile.NamedTemporaryFile() as file:
        done = subprocess.run(
            [DOORBELL, "check", "--json", file.name, *options, "--", *command],
            env=os.environ | (variables or {}),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        return done.returncode, done.stderr, json.loads(file.read() or "{}").get("findings")


class Sass(unittest.TestCase):
    forces_jit = "0"
    gpu = "sm_90"
    left_out: frozenset[str] = frozenset()

    def test_cases(self):
        self.assertGreater(len(CASES), 50)
        variables = {"CUDA_FORCE_PTX_JIT": self.forces_jit}
        options = ["--gpu", self.gpu]
        for name, kind, place in CASES:
            if name in self.left_out:
                continue
            with self.subTest(name):
                self.assertEqual(check(PROGRAM, name, options=options, variables=variables), (0, "", []))
                status, text, findings = check(PROGRAM, name, "wrong", options=options, variables=variables)
                self.assertEqual(status, 1, text)
                self.assertTrue(any(found["kind"] == kind and place in found["details"] for found in findings), text)


class Ptx(Sass):
    forces_jit = "1"


class Ampere(Sass):
    gpu = "sm_86"
    # Four need Hopper, and here ptxas drops the mask of the last.
    left_out = frozenset({"cluster", "bulk_load", "bulk_store", "product", "own_mask"})


class Command(unittest.TestCase):
    def test_report(self):
        _, text, [found] = check(PROGRAM, "device", "wrong")
        self.assertEqual(found["kernel"], "poke(void*, long)")
        self.assertEqual(f"{Path(found['file']).name}:{found['line']}\n", place_of("void poke("))
        for part in ["thread (0,0,0) of block (0,0,0)", "put(char*, long)", "0 bytes after 13 bytes of device memory"]:
            self.assertIn(part, text)
        self.assertIn(place_of("CASE(device)"), text.partition("allocated by")[2])

    def test_both_sides_of_a_race(self):
        _, text, _ = check(PROGRAM, "shared_flag", "wrong")
        self.assertIn(place_of("  data = 1;"), text)
        self.assertRegex(text, r"by thread \(32,0,0\)(.|\n)*the other write is by thread \(0,0,0\)")

    def test_options(self):
        for option, name, kind in [("--strict", "only_copied", "uninitialised"), ("--leaks", "at_exit", "leak")]:
            self.assertEqual(check(PROGRAM, name, "wrong"), (0, "", []))
            self.assertEqual(check(PROGRAM, name, options=[option]), (0, "", []))
            self.assertEqual([found["kind"] for found in check(PROGRAM, name, "wrong", options=[option])[2]], [kind])

    def test_children_are_folded_and_their_stderr_does_not_matter(self):
        status, text, [found] = check("sh", "-c", 'for i in 1 2; do "$0" device wrong 2>/dev/null; done', PROGRAM)
        self.assertEqual((status, found["repeats"], text.count("out-of-bounds")), (1, 1, 1))

    def test_status(self):
        self.assertEqual(check("sh", "-c", "exit 7"), (7, "", []))
        self.assertEqual(check("/no/such/program")[0], 2)

    def test_suppressions(self):
        for contents, status in [
            ("\ufeff# known\r\nout-of-*: poke(void*, long)\r\n", 0),
            ("# known\rout-of-*: poke(void*, long)\r", 0),
            ("shared-race:poke\n", 1),
            ("out-of-bounds:peek\n", 1),
            ("overflow:poke\n", 2),
            ("poke\n", 2),
        ]:
            with self.subTest(contents), tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(contents.encode())
                self.assertEqual(check(PROGRAM, "device", "wrong", options=["--suppressions", file.name])[0], status)

    def test_interruption(self):
        command = [DOORBELL, "check", "--", PROGRAM, "endless", "wrong"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdout
            self.assertEqual(process.stdout.readline(), "started\n")
            process.send_signal(signal.SIGTERM)
            text = process.communicate()[1]
        self.assertEqual(process.returncode, 1)
        self.assertIn(place_of("// the spin"), text)
        self.assertIn("of warp 1", text)

    def test_fault_without_the_checker(self):
        command = [DOORBELL, "run", "--soft", "--explain", "--", PROGRAM, "far", "wrong"]
        text = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        self.assertRegex(
            text, r"put\(char\*, long\) at .*inlined in poke\(void\*, long\) at .*" + place_of("void poke(")
        )


if __name__ == "__main__":
    unittest.main()
