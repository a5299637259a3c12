"""Every command has help, and wrong input gets one clear line and exit status 2."""

import gzip
import lzma
import re
import shlex
from pathlib import Path

from support import DOORBELL, Case, fatbin, ptx, ptx_entry

COMMANDS = ["run", "check", "trace", "inspect", "compile", "cache", "doctor", "selftest"]
MISTAKES = {
    "": "no command given",
    "frobnicate": "unknown command 'frobnicate'",
    "run": "no command to run",
    "run --fast -- true": "unknown option '--fast'",
    "run --soft --gpus": "--gpus needs a value",
    "run --soft --gpus 0 -- true": "from 1 to 8, not '0'",
    "run --soft --gpus two -- true": "not 'two'",
    "run --gpus 2 -- true": "needs --soft",
    "run --driver-version 12 -- true": "such as 12.4",
    "run --driver-version 580.178.04 -- true": "such as 12.4",
    "run -- ./missing": "cannot run './missing': No such file",
    "run -- script.py": "write ./script.py",
    "run -- CUDA_VISIBLE_DEVICES=0 true": "`env`",
    "run --soft --gpu 7.0 -- true": "takes one of h100 (sm_90)",
    "check --json -- true": "--json needs a value",
    "check --json good.ptx its-argument": "cannot run 'its-argument'",
    "check --json out -- ./missing": "cannot run",
    "trace -o -- true": "-o needs a value",
    "inspect": "name one file",
    "inspect good.ptx good.ptx": "name one file",
    "inspect -xy good.ptx": "unknown option '-xy'",
    "inspect --gpu hopper good.ptx": "such as sm_90",
    "inspect missing": "No such file",
    "inspect .": "Is a directory",
    "inspect empty": "empty",
    "inspect notes.txt": "neither a fatbin",
    "inspect dotted.txt": "not PTX",
    "inspect script.py": "is a script",
    "inspect cut.fatbin": "cut short",
    "inspect cut.so": "cut short",
    "inspect --json utf16.ptx": "UTF-16",
    "inspect good.ptx.gz": "gzip",
    "inspect good.ptx.xz": "xz",
    "inspect thin.a": "thin archive",
    "inspect --gpu 9.00 good.ptx": "such as sm_90",
    "compile --gpu 7.2 good.ptx -o out": "writes code for sm_75, sm_80",
    "help frobnicate": "unknown command 'frobnicate'",
    "compile": "name a PTX file",
    "compile good.ptx": "-o FILE.cubin",
    "compile missing.ptx -o out": "No such file",
    "compile kernel.cu -o out": "nvcc -ptx",
    "compile cut.fatbin -o out": "it is a fatbin",
    "compile good.ptx -o good.ptx": "would overwrite",
    "compile good.ptx -o no/such/folder": "cannot write",
    "compile good.ptx -o /dev/full": "No space left",
    "compile --gpu sm_70 good.ptx -o out": "writes code for sm_75, sm_80",
    "compile --max-registers 999 good.ptx -o out": "to 255",
    "cache": "say what to do",
    "cache purge": "unknown action 'purge'",
    "cache clear folder": "takes no argument",
    "cache warm": "name a file",
    "cache warm missing": "No such file",
    "cache warm bad.ptx": "line 6",
    "doctor now": "unexpected argument",
    "doctor --root missing": "takes a folder",
}


class Arguments(Case):
    def test_help_and_manual(self):
        overview = self.doorbell("--help")
        manual = (Path(__file__).parents[2] / "tools/doorbell.1").read_text().replace("\\-", "-")
        self.assertRegex(self.doorbell("--version"), r"^doorbell \d")
        for command in COMMANDS:
            self.assertIn(f"  {command} ", overview)
            text = self.doorbell(command, "--help")
            self.assertTrue(text.startswith(f"Usage: doorbell {command} "))
            self.assertEqual(self.doorbell(command, "-h"), text)
            self.assertEqual(self.doorbell("help", command), text)
            for option in re.findall(r"--[a-z-]+", text):
                self.assertIn(option, manual)

    def test_every_command_takes_the_same_names_of_gpus(self):
        source = self.write("good.ptx", ptx())
        for name in ["RTX4090", "sm_89", "89", "8.9"]:
            self.assertIn("On sm_89", self.doorbell("inspect", "--gpu", name, source))
            self.assertIn("4090", self.doorbell("run", "--soft", "--gpu", name, "--", "nvidia-smi", "-L"))

    def test_output_to_a_pipe(self):
        source = self.write("good.ptx", ptx())
        self.execute("sh", "-c", f'"$0" compile --gpu 9.0 {source} -o - | cat > piped', DOORBELL)
        self.assertIn("cubin with 1 module", self.doorbell("inspect", "piped"))

    def test_mistakes(self):
        self.write("good.ptx", ptx())
        self.write("bad.ptx", ptx(body="frob;"))
        self.write("good.ptx.gz", gzip.compress(ptx().encode()))
        self.write("utf16.ptx", ptx().encode("utf-16"))
        self.write("good.ptx.xz", lzma.compress(ptx().encode()))
        self.write("thin.a", "!<thin>\n")
        self.write("empty", "")
        self.write("notes.txt", "Dear reader")
        self.write("dotted.txt", ".TH DOORBELL 1")
        self.write("script.py", "#!/usr/bin/python3\nimport torch")
        self.write("kernel.cu", "#include <cstdio>\n__global__ void kernel() {}")
        self.write("cut.fatbin", fatbin(ptx_entry(80))[:-9])
        self.write("cut.so", DOORBELL.read_bytes()[:9000])
        for line, wanted in MISTAKES.items():
            with self.subTest(line):
                text = self.doorbell(*shlex.split(line), status=2)
                self.assertIn(wanted, text)
                self.assertRegex(text, r"\Adoorbell[^\n]*\n\Z")
        self.assertEqual((self.folder / "good.ptx").read_text(), ptx())
        self.assertFalse((self.folder / "out").exists())
