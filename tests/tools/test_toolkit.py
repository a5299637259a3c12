"""The command on what NVIDIA's toolkit makes and ships. NVCC names the compiler."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from support import EXAMPLES, Case

NVCC = Path(os.environ["NVCC"])
SOURCE = EXAMPLES / "vector_add.cu"
CALLER = """
extern __device__ int twice(int);
__global__ void kernel(int *out) { *out = twice(21); }
int main()
{
    int *out, value = 0;
    cudaMalloc(&out, sizeof value);
    kernel<<<1, 1>>>(out);
    cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost);
    return value != 42;
}
"""
NESTED = """
__global__ void child() {}
__global__ void parent() { child<<<1, 1>>>(); }
int main() { parent<<<1, 1>>>(); return cudaGetLastError() || cudaDeviceSynchronize(); }
"""
LAUNCHES_GRAPH = """
__global__ void parent(cudaGraphExec_t graph) { cudaGraphLaunch(graph, cudaStreamGraphTailLaunch); }
int main() { parent<<<1, 1>>>(nullptr); return cudaGetLastError() != cudaSuccess; }
"""
STRAY = """
extern "C" __global__ void harmless() {}
extern "C" __global__ void stray(int *nowhere) { *nowhere = 1; }
int main() {
    harmless<<<1, 1>>>();
    stray<<<1, 1>>>((int *)0x12345678000);
    harmless<<<1, 1>>>();
    return cudaDeviceSynchronize() != cudaSuccess;
}
"""
RUN_TIME_COMPILER = r"""
#include <cstdio>
#include <nvrtc.h>
#include <vector>
int main(int count, char **arguments) {
    nvrtcProgram program;
    size_t bytes;
    nvrtcCreateProgram(&program, arguments[1], "kernel.cu", 0, nullptr, nullptr);
    if (nvrtcCompileProgram(program, count - 2, arguments + 2) || nvrtcGetCUBINSize(program, &bytes))
        return 1;
    std::vector<char> cubin(bytes);
    nvrtcGetCUBIN(program, cubin.data());
    nvrtcDestroyProgram(&program);
    return fwrite(cubin.data(), bytes, 1, fopen("out.cubin", "w")) != 1;
}
"""
LAST_WORDS = r"""
#include <cstdio>
__global__ void speak(volatile int *done) { printf("last words\n"); __threadfence_system(); *done = 1; }
int main() {
    int *done;
    cudaMallocHost(&done, sizeof *done);
    *done = 0;
    speak<<<1, 1>>>(done);
    while (!*(volatile int *)done) {}
}
"""


class Toolkit(Case):
    def shipped(self, name):
        """nvcc says where its libraries are."""
        folders = re.findall(r'"-L([^"]+)"', self.execute(NVCC, "--dryrun", SOURCE))
        found = [Path(folder, name) for folder in folders if Path(folder, name).exists()]
        return found[0] if found else self.skipTest(f"the toolkit has no {name}")

    def test_no_kernel_image(self):
        text = self.execute(EXAMPLES / "no_kernel_image.sh", PATH=f"{NVCC.parent}:{os.environ['PATH']}")
        self.assertRegex(text, r"(?s)SASS for sm_80 \(SASS runs only.*cudaErrorNoKernelImageForDevice.*PASS")

    def check_warmed(self, program):
        self.assertIn("it runs (modules from SASS: 0, from PTX: 1)", self.doorbell("inspect", program))
        self.assertIn("1 compiled", self.doorbell("cache", "warm", program))
        text = self.doorbell("run", "--soft", "--", program, DOORBELL_DEBUG="cache")
        self.assertEqual(re.findall(r"cache: (\w+)", text), ["hit"])

    def test_object_archive_and_program(self):
        self.execute(NVCC, "-arch=sm_80", "-maxrregcount=40", "-c", SOURCE, "-o", "add.o")
        self.execute("ar", "rc", "libadd.a", "add.o")
        self.assertIn("object file with 1 module", self.doorbell("inspect", "add.o"))
        self.assertIn("static library with 1 module", self.doorbell("inspect", "libadd.a"))
        self.execute(NVCC, "-arch=sm_80", "-cudart", "shared", "add.o", "-o", "add")
        self.check_warmed("./add")

    def test_separate_compilation(self):
        sources = (
            self.write("caller.cu", CALLER),
            self.write("callee.cu", "__device__ int twice(int x) { return 2 * x; }"),
        )
        self.execute(NVCC, "-arch=sm_80", "-cudart", "shared", "-rdc=true", *sources, "-o", "linked")
        self.check_warmed("./linked")
        self.execute(NVCC, "-gencode=arch=compute_90,code=compute_90", "-rdc=true", *sources, "-o", "ptx_alone")
        self.assertIn("it runs", self.doorbell("inspect", "ptx_alone"))
        self.assertNotIn("dynamic parallelism", self.doorbell("inspect", "linked"))
        self.execute(NVCC, "-arch=sm_80", "-dc", "caller.cu")
        self.assertIn("warm the linked program", self.doorbell("cache", "warm", "caller.o"))

    def test_dynamic_parallelism_is_named(self):
        for architecture in "sm_90", "compute_80":
            self.execute(NVCC, f"-arch={architecture}", "-rdc=true", self.write("nested.cu", NESTED), "-o", "nested")
            self.assertIn("uses dynamic parallelism", self.doorbell("inspect", "nested"))
            self.assertTrue(json.loads(self.doorbell("inspect", "--json", "nested"))["dynamic_parallelism"])
            self.assertIn("it runs (", self.doorbell("inspect", "nested"))
            self.doorbell("run", "--soft", "./nested", LD_PRELOAD=os.environ["SANITIZER"])
        self.execute(NVCC, "-ptx", "-rdc=true", "nested.cu")
        self.assertIn("uses dynamic parallelism", self.doorbell("inspect", "nested.ptx"))

    def test_graph_launch_from_a_kernel_is_named(self):
        self.execute(NVCC, "-arch=sm_90", "-rdc=true", self.write("graph.cu", LAUNCHES_GRAPH), "-o", "graph")
        self.assertRegex(self.doorbell("inspect", "graph"), "(?s)runs in part.*cannot launch a graph")
        text = self.doorbell("run", "--soft", "--explain", "./graph", status=1, LD_PRELOAD=os.environ["SANITIZER"])
        self.assertIn("cudaGraphLaunch", text)

    def test_driver_names_the_kernel_at_fault(self):
        self.execute(NVCC, "-arch=sm_90", "-cudart", "shared", self.write("stray.cu", STRAY), "-o", "stray")
        text = self.doorbell("run", "--soft", "--explain", "./stray", status=1)
        self.assertRegex(text, "the kernel `stray`, at 0x[0-9a-f]+, was the first of its stream")
        self.assertIn("an address in the page at 0x12345678000, which is not mapped", text)
        self.assertNotIn("harmless", text)

    def test_nvrtc_uses_the_cache(self):
        libraries = self.shipped("libnvrtc.so.13").parent
        source = self.write("compile.cpp", RUN_TIME_COMPILER)
        self.execute(NVCC, "-cudart", "none", source, "-lnvrtc", f"-Xlinker=-rpath={libraries}", "-o", "compile")
        variables = {"DOORBELL_DEBUG": "cache", "LD_PRELOAD": os.environ["SANITIZER"], "ASAN_OPTIONS": "detect_leaks=0"}

        def build(*arguments):
            text = self.doorbell("run", "--soft", "--", "./compile", *arguments, **variables)
            return set(re.findall(r"cache: (hit|miss)", text)), (self.folder / "out.cubin").read_bytes()

        kernel = "__global__ void kernel(float *x) { *x = x[1] * x[2] + x[3]; }"
        requests = [(kernel, "-arch=sm_90", "--fmad=false"), (kernel.replace("+", "-"), "-arch=sm_90")]
        requests += [(kernel, "-arch=sm_90"), (kernel, "-arch=sm_80"), (kernel, "-arch=sm_90", "-Xptxas=-O0")]
        for request in requests:
            _, wanted = build(*request, "--no-cache")
            outcomes, first = build(*request)
            self.assertIn("miss", outcomes)
            self.assertEqual(first, wanted)
            self.assertEqual(build(*request), ({"hit"}, wanted))

    def test_printf_at_exit(self):
        self.execute(NVCC, "-arch=sm_90", "-cudart", "shared", self.write("last.cu", LAST_WORDS), "-o", "last")
        self.assertEqual(self.doorbell("run", "--soft", "--", "./last"), "last words\n")

    def test_stub_library(self):
        (self.folder / "libcuda.so.1").symlink_to(self.shipped("libcuda.so"))
        self.assertIn("stub library", self.doorbell("doctor", status=1, LD_LIBRARY_PATH="."))

    def test_agrees_with_cuobjdump(self):
        for library in self.shipped("libcublas.so"), self.shipped("libcusparse.so"):
            listing = "".join(self.needing("cuobjdump", f"--list-{kind}", library) for kind in ("elf", "ptx"))
            theirs = Counter(re.findall(r"\.sm_(\w+)\.(cubin|ptx)$", listing, re.M))
            ours = {
                (row["target"].split("_")[1], "ptx" if row["kind"] == "PTX" else "cubin"): row["images"]
                for row in json.loads(self.doorbell("inspect", "--json", library))["summary"]
            }
            self.assertEqual(ours, dict(theirs))
