"""The check of layers, on a small tree: it passes as it is, and fails for each way of making a cycle.

Usage: check_layers_test.py COMPILER...
"""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "util" / "check_layers.py"
TREE = {
    "libcuda/stream/low.h": "void low(void);\n",
    "libcuda/stream/low.c": '#include "libcuda/stream/low.h"\nvoid low(void) {}\n',
    "libcuda/graph/high.h": "void high(void);\n",
    "libcuda/graph/high.c": '#include "libcuda/stream/low.h"\nvoid high(void) { low(); }\nint depth;\n',
    "libcuda/api/calls.c": '#include "libcuda/graph/high.h"\nvoid api_cuInit(void) { high(); }\n',
}


def check(additions, unlisted=None):
    with tempfile.TemporaryDirectory() as folder:
        root, objects = Path(folder), []
        for name in TREE | additions:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(TREE.get(name, "") + additions.get(name, ""))
        for name in TREE | additions:
            if name.endswith(".c") and name != unlisted:
                objects.append(name.replace("/", "_") + ".o")
                subprocess.run([*sys.argv[1:], "-I.", "-c", name, "-o", objects[-1]], cwd=root, check=True)
        (root / "util").mkdir()
        command = [sys.executable, shutil.copy(SCRIPT, root / "util"), "stamp", "depfile", *objects]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
        return done.returncode, (root / "stamp").exists(), done.stderr


class Layers(unittest.TestCase):
    def refuses(self, additions, message, unlisted=None):
        status, has_stamp, errors = check(additions, unlisted)
        self.assertEqual((status, has_stamp), (1, False))
        self.assertIn(message, errors)

    def test_downward_uses_pass(self):
        self.assertEqual(check({}), (0, True, ""))

    def test_upward_include(self):
        self.refuses({"libcuda/stream/low.h": '#include "../graph/high.h"\n'}, "includes libcuda/graph/high.h")

    def test_upward_call_through_a_low_header(self):
        cycle = {"libcuda/stream/low.h": "void high(void);\n", "libcuda/stream/low.c": "void up(void) { high(); }\n"}
        self.refuses(cycle, "low.c: error: it uses high of libcuda/graph/high.c")

    def test_upward_variable(self):
        self.refuses({"libcuda/stream/low.c": "extern int depth;\nint up(void) { return depth; }\n"}, "it uses depth")

    def test_call_of_an_entry_point(self):
        for name in ("api_cuInit", "cuInit"):
            self.refuses({"libcuda/graph/high.c": f"void {name}(void);\nvoid up(void) {{ {name}(); }}\n"}, name)

    def test_api_header_below(self):
        self.refuses({"libcuda/graph/other.h": '#include "libcuda/api.h"\n'}, "includes libcuda/api.h")

    def test_entry_point_below(self):
        self.refuses({"libcuda/graph/high.c": "void api_cuGraphLaunch(void) {}\n"}, "belongs in libcuda/api/")

    def test_loose_source(self):
        self.refuses({"libcuda/loose.c": "int loose;\n"}, "none of the layers")

    def test_source_that_is_not_built(self):
        self.refuses({}, "has no object", unlisted="libcuda/graph/high.c")

    def test_top_level_folders(self):
        self.refuses({"tools/tool.h": '#include "libcuda/stream/low.h"\n'}, "tools/ may not use")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
