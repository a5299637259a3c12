"""How the runtime finds a driver, and what it returns and logs when it cannot start. The codes are NVIDIA's.

Usage: start_up.py RUNTIME PROBE MOCK_DRIVER RELEASE
"""

import ctypes.util
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUNTIME, PROBE, MOCK = map(Path, sys.argv[1:4])
RELEASE = int(sys.argv[4])
STUB, INSUFFICIENT, NEWER_DRIVER, UNAVAILABLE = 34, 35, 36, 46


class StartUp(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.place(RUNTIME, f"runtime/libcudart.so.{RELEASE}")
        self.log = ""

    def place(self, source, name):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        shutil.copy(source, path)
        return path

    def probe(self, **variables):
        env = {"CUDA_LOG_FILE": "stderr", "LD_LIBRARY_PATH": f"{self.folder}/loader:{self.folder}/runtime"}
        env.update({name: str(value) for name, value in variables.items()})
        program = self.place(PROBE, "bin/probe")
        done = subprocess.run([program], env=env, check=True, capture_output=True, text=True, timeout=20)
        self.log = done.stderr
        return {name: int(value) for name, value in (word.split("=") for word in done.stdout.split())}

    def with_mock(self, **variables):
        self.place(MOCK, "runtime/libcuda.so.1")
        return self.probe(**variables)

    def assert_fails(self, seen, error, driver_version, *logged):
        self.assertEqual(seen.pop("runtime") // 1000, RELEASE)
        errors = dict.fromkeys(("count_result", "malloc", "attribute", "sticks"), error)
        self.assertEqual(seen, {"versions": 0, "driver": driver_version, "count": -1, **errors})
        for words in logged:
            self.assertIn(str(words), self.log)

    @unittest.skipIf(ctypes.util.find_library("cuda"), "this machine has a driver")
    def test_no_driver(self):
        self.assert_fails(self.probe(), INSUFFICIENT, 0, "no CUDA driver", "doorbell run")

    def test_library_that_is_no_driver(self):
        path = self.place(RUNTIME, "runtime/libcuda.so.1")
        self.assert_fails(self.probe(), INSUFFICIENT, 0, path, "not a CUDA driver")

    def test_stub(self):
        seen = self.with_mock(MOCK_VERSION=13000, MOCK_VERSION_RESULT=STUB)
        self.assert_fails(seen, STUB, 0, "runtime/libcuda.so.1 is the toolkit's stub")

    def test_old_driver_is_refused_before_it_is_initialised(self):
        old = RELEASE * 1000 - 920
        seen = self.with_mock(MOCK_VERSION=old, MOCK_INIT_RESULT=100)
        logged = (f"needs driver API {RELEASE}.0", f"runtime/libcuda.so.1 offers {RELEASE - 1}.8", "Install a newer")
        self.assert_fails(seen, INSUFFICIENT, old, *logged)

    def test_errors_of_cuinit_stick(self):
        for error in (34, 100, 803, 804, 999):
            self.assert_fails(self.with_mock(MOCK_VERSION=13000, MOCK_INIT_RESULT=error), error, 13000)

    def test_same_or_later_major_starts_and_a_missing_function_does_not_stick(self):
        for version in (RELEASE * 1000, 14000):
            seen = self.with_mock(MOCK_VERSION=version)
            results = [seen[name] for name in ("count_result", "count", "malloc", "attribute", "sticks")]
            self.assertEqual(results, [0, 0, UNAVAILABLE, NEWER_DRIVER, 0])
            self.assertIn("has no cuDeviceGetAttribute", self.log)

    def test_search_order(self):
        """The driver in the process, then the one beside the runtime, then the loader's. The log names it."""
        preload = ""
        for place in ("loader", "runtime", "preloaded"):
            path = self.place(MOCK, f"{place}/libcuda.so.1")
            preload = path if place == "preloaded" else preload
            self.assert_fails(self.probe(MOCK_VERSION=11000, LD_PRELOAD=preload), INSUFFICIENT, 11000, path)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
