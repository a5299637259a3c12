"""check_cubins.py REWRITE: our reader and writer beside NVIDIA's tools, on cubins that nvcc makes."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("features.cu")
EXPECTED = [
    r"kernel everything .* SHARED:128 BANK0:552 barriers:1 threads:128 required:0 cluster:0,0,0,0 .* 0\+8 8\+1 16\+8",
    r"kernel clustered .* SHARED:0 BANK0:8536 barriers:0 threads:0 required:0 cluster:2,3,1,1 .* 0\+8 8\+8000",
    r"variable table size:16 bank:3 zero:0 managed:0",
    r"variable zeroed size:32 bank:0 zero:1 managed:0",
    r"variable managed size:4 bank:0 zero:0 managed:1",
    r"relocation 4 one\+0",
    r"relocation (2|75) vprintf\+0",
]


def output(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=100).stdout


def instructions(cubin):
    return sorted(re.findall(r"/\*[0-9a-f]{4}\*/[^;]*;", re.sub(r"\.L_\w+", "", output("nvdisasm", "-c", cubin))))


def check(cubin, target):
    copy = cubin.with_suffix(".copy")
    description = output(sys.argv[1], cubin, copy)
    for line in [target, *EXPECTED]:
        assert re.search(f"^{line}", description, re.M), f"{cubin.name}: no {line} in\n{description}"
    again = output(sys.argv[1], copy, cubin.with_suffix(".again"))
    assert sorted(again.splitlines()) == sorted(description.splitlines()), again
    for file in cubin, copy:
        usage = output("cuobjdump", "-res-usage", file)
        for name, registers in re.findall(r"kernel (\w+) (REG:\d+)", description):
            assert re.search(rf"Function {name}:\s+{registers} ", usage), usage
    assert instructions(copy) == instructions(cubin) != [], f"{copy.name} disassembles differently"
    assert "EIATTR_KPARAM_INFO_V2" in output("cuobjdump", "-elf", copy)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output("nvcc", "-cubin", "-arch=sm_90a", SOURCE, "-o", folder / "whole.cubin")
        check(folder / "whole.cubin", "sm_90a from compute_90")
        output("nvcc", "-cubin", "-arch=sm_90", "-rdc=true", SOURCE, "-o", folder / "object.cubin")
        output("nvcc", "-cubin", "-arch=sm_90", "-dlink", folder / "object.cubin", "-o", folder / "linked.cubin")
        check(folder / "linked.cubin", "sm_90 from compute_90")
    return 0


sys.exit(main())
