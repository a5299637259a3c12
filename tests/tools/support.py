"""What the tests of the `doorbell` command share. BUILD names the build folder."""

import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"]).resolve()
DOORBELL = BUILD / "doorbell"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NEEDS = Path(__file__).resolve().parents[1] / "support/needs"
PTX, CUBIN, SPECIFIC = 1, 2, 0x100000
OTHER_USER = 65534


def ptx(target="sm_80", version="8.0", body="ret;"):
    return f".version {version}\n.target {target}\n.address_size 64\n.visible .entry first()\n{{\n{body}\n}}\n"


def entry(kind, architecture, payload, version=(8, 0), flags=0):
    payload += bytes(8 - len(payload) % 8)
    header = struct.pack("<HHIQ8xHHI8xQ16x", kind, 0x101, 64, len(payload), version[1], version[0], architecture, flags)
    return header + payload


def ptx_entry(architecture, **arguments):
    return entry(PTX, architecture, ptx(f"sm_{architecture}").encode(), **arguments)


def fatbin(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


class Case(unittest.TestCase):
    """Each test runs in a fresh folder, with a cache of its own and none of the caller's CUDA variables."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.folder.chmod(0o755)
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("CUDA_", "DOORBELL_", "LD_"))
        }
        self.environment.update(CUDA_CACHE_PATH="cache", DOORBELL_JIT="native", BUILD=str(BUILD))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def execute(self, *command, status=0, user=None, **variables):
        """Gives stdout and stderr together."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            user=user if os.geteuid() == 0 else None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=200,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}")
        return done.stdout

    def needing(self, tool, *arguments):
        """Runs a tool of the toolkit, or skips the test."""
        trial = subprocess.run([NEEDS, tool], capture_output=True, text=True, check=False)
        if trial.returncode:
            self.skipTest(trial.stdout.strip())
        return self.execute(NEEDS, tool, "--", tool, *arguments)

    def doorbell(self, *arguments, **settings):
        return self.execute(DOORBELL, *arguments, **settings)
