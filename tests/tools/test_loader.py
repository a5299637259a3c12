"""`doorbell run` gives a program our libraries wherever it looks for NVIDIA's, and changes nothing else."""

import os
import re
import shutil
from pathlib import Path

from support import BUILD, DOORBELL, Case, fatbin, ptx_entry

INCLUDE = Path(__file__).resolve().parents[2] / "include"
OUR_VERSION = int(re.findall(r"define CUDART_VERSION (\d+)", (INCLUDE / "cuda_runtime/base.h").read_text())[0])
OURS = {name: str(BUILD / name) for name in ("libcuda.so.1", "libcudart.so.12", "libcudart.so.13")}

# NVIDIA's stores its version in a function that it calls.
RUNTIME = """
static __attribute__((noinline)) int answer(int *version) { *version = VERSION; return 0; }
int cudaRuntimeGetVersion(int *version) { return version ? answer(version) : 1; }
"""
WHERE = """
#include <dlfcn.h>
#include <stdio.h>
static int where(void *function) {
    Dl_info found;
    return puts(dladdr(function, &found) ? found.dli_fname : "none") < 0;
}
"""
LINKED = WHERE + "int cudaRuntimeGetVersion(int *); int ENTRY(void) { return where(cudaRuntimeGetVersion); }"
OPENER = (
    WHERE
    + """
int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW), *symbol = library ? dlsym(library, words[2]) : NULL;
    return count > 3 ? ((int (*)(void))symbol)() : where(symbol);
}
"""
)
LOADER_BY_HAND = """
#include <dlfcn.h>
int (*cuInit)(unsigned);
int start(void) { cuInit = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"); return cuInit(0); }
"""
HOOK = """
#include <dlfcn.h>
static int frees;
int cudaFree(void *block) { frees++; return ((int (*)(void *))dlsym(RTLD_NEXT, "cudaFree"))(block); }
int seen(void) { return frees; }
"""
DLSYM_WRAPPER = """
#include <dlfcn.h>
volatile int lookups;
void *dlsym(void *handle, const char *name) {
    void *found = ((void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))(handle, name);
    lookups++;
    return found;
}
"""
MREMAP_OF_UCX = """
#include <sys/syscall.h>
long syscall(long, ...);
long mremap(void *old, long old_size, long size, int flags) {
    return syscall(SYS_mremap, old, old_size, size, flags, 1L);
}
"""
PROBER = r"""
__asm__(".section .nv_fatbin, \"a\"; .p2align 3; modules: .incbin \"modules\"; .text");
extern const char modules[] __attribute__((visibility("hidden")));
int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuModuleLoadData(void **, const void *);
int probe(void) {
    void *handle;
    int failed = cuInit(0) || cuDevicePrimaryCtxRetain(&handle, 0) || cuCtxSetCurrent(handle);
    for (int i = 0; i < 3; i++)
        failed |= cuModuleLoadData(&handle, modules) != 209;
    return failed;
}
"""
THREAD_LOCAL = "__thread char NAME[100000] = {1}; int USE(void) { return NAME[0]; }"
REPORTER = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    printf("%d %s %s\n", VALUE, words[count - 1], getenv("GLIBC_TUNABLES"));
    fflush(stdout);
    return system("cat /proc/$PPID/comm; grep -zc granted /proc/self/environ; true");
}
"""


class Loader(Case):
    def build(self, output, source, *flags):
        (self.folder / output).parent.mkdir(parents=True, exist_ok=True)
        shared = ["-shared"] * (".so" in output)
        self.execute("cc", "-O1", "-D_GNU_SOURCE", "-fPIC", self.write("x.c", source), *shared, *flags, "-o", output)
        return str(self.folder / output)

    def runtime(self, folder, version, source=RUNTIME):
        name = f"libcudart.so.{version // 1000}"
        return self.build(f"{folder}/{name}", source, f"-DVERSION={version}", f"-Wl,-soname,{name}")

    def run_on_stack(self, *command, **variables):
        return self.doorbell("run", "--soft", "--", *command, **variables).strip()

    def test_nothing_is_loaded_unasked(self):
        self.assertNotIn("libcuda", self.run_on_stack("cat", "/proc/self/maps"))

    def test_variable_named_like_a_function(self):
        library = self.build("libloader.so", LOADER_BY_HAND)
        self.run_on_stack(self.build("program", "int start(void); int main(void) { return start(); }", library))

    def test_hook_by_link_order(self):
        hook = self.build("libhook.so", HOOK)
        source = "int cudaFree(void *), seen(void); int main(void) { return cudaFree(0) || seen() != 1; }"
        self.run_on_stack(self.build("program", source, "-Wl,--no-as-needed", hook, OURS["libcudart.so.13"]))

    def test_program_of_cuda_12_sees_only_its_runtime(self):
        theirs = self.runtime("toolkit", 12040)
        program = self.build("program", LINKED, "-DENTRY=main", theirs)
        self.assertEqual(self.run_on_stack(program), OURS["libcudart.so.12"])

    def test_every_way_to_find_a_runtime(self):
        opener = self.build("opener", OPENER)
        for version in OUR_VERSION, OUR_VERSION + 10:
            theirs = self.runtime("wheel/lib", version)
            wanted = theirs if version > OUR_VERSION else OURS["libcudart.so.13"]
            ways = [(opener, theirs, "cudaRuntimeGetVersion")]
            for tags in "enable", "disable":
                search = f"-Wl,--{tags}-new-dtags,-rpath,/missing:$ORIGIN/wheel/lib"
                ways += [(self.build(tags, LINKED, "-DENTRY=main", theirs, search),)]
                ways += [(opener, self.build(f"{tags}.so", LINKED, "-DENTRY=show", theirs, search), "show", "call")]
            plain = self.build("plain", LINKED, "-DENTRY=main", theirs)
            ways += [("sh", "-c", f"LD_LIBRARY_PATH=wheel/lib {plain}")]
            for way in ways:
                with self.subTest(version=version, way=way):
                    self.assertTrue((self.folder / self.run_on_stack(*way)).samefile(wanted))
            self.assertEqual(self.run_on_stack(plain, LD_LIBRARY_PATH=str(Path(theirs).parent)), wanted)

    def test_runtimes_that_are_not_ours_to_replace(self):
        opener = self.build("opener", OPENER)
        unreadable = "int secret; int cudaRuntimeGetVersion(int *version) { *version = secret; return 0; }"
        for theirs in self.runtime("old", 11080), self.runtime("next", 14000), self.runtime("odd", 13000, unreadable):
            self.assertEqual(self.run_on_stack(opener, theirs, "cudaRuntimeGetVersion"), theirs)
        self.assertEqual(self.run_on_stack(opener, "/missing/libcudart.so.13", "cudaMalloc"), "none")
        for version in 12040, 13000:
            link = self.folder / f"{version}/libcudart.so"
            link.symlink_to(self.runtime(str(version), version))
            self.assertEqual(self.run_on_stack(opener, link, "cudaMalloc"), OURS[f"libcudart.so.{version // 1000}"])

    def test_the_driver_is_always_ours(self):
        opener = self.build("opener", OPENER)
        theirs = self.build("system/libcuda.so.580.65.06", "int cuInit(void) { return 0; }")
        for name in "libcuda.so", "libcuda.so.1", theirs:
            found = self.run_on_stack("env", "LD_LIBRARY_PATH=system", opener, name, "cuInit")
            self.assertEqual(found, OURS["libcuda.so.1"])
        maps = self.run_on_stack("cat", "/proc/self/maps", LD_PRELOAD=theirs)
        self.assertIn(OURS["libcuda.so.1"], maps)
        self.assertNotIn(theirs, maps)

    def test_long_folder_and_nested_runs(self):
        folder = self.folder / ("x" * 200) / ("y" * 200)
        folder.mkdir(parents=True)
        for file in [*BUILD.glob("lib*.so"), *OURS.values(), DOORBELL]:
            shutil.copy(file, folder)
        command = self.build("opener", OPENER), OURS["libcuda.so.1"], "cuInit"
        self.assertEqual(self.run_on_stack(folder / "doorbell", "run", *command), str(folder / "libcuda.so.1"))

    def test_libraries_with_much_static_tls(self):
        def library(name, *flags):
            return self.build(f"lib{name}.so", THREAD_LOCAL, f"-DNAME={name}", f"-DUSE=use_{name}", *flags)

        both = [library(name, "-ftls-model=initial-exec") for name in ("one", "two")]
        program = self.build("eager", "int use_one(), use_two();" + REPORTER, "-DVALUE=use_one() + use_two()", *both)
        self.assertEqual(self.run_on_stack(program, "a b"), "2 a b (null)\neager\n0")
        tunables = "glibc.rtld.optional_static_tls=0x400"
        self.assertIn(f"2 x {tunables}\n", self.run_on_stack(program, "x", GLIBC_TUNABLES=tunables))
        (self.folder / self.write("script", f"#!{program}\n")).chmod(0o755)
        self.assertIn("2 ./script ", self.run_on_stack("./script"))
        source = "extern __thread char three[];" + REPORTER
        program = self.build("importer", source, "-fPIE", "-DVALUE=three[0]", library("three"))
        self.assertEqual(self.run_on_stack(program, "x"), "1 x (null)\nimporter\n0")

    def test_sanitized_programs(self):
        source = "int cuInit(unsigned); int main(void) { return cuInit(0); }"
        for sanitizer, library in ("address", "asan"), ("leak", "lsan"), ("thread", "tsan"):
            if not os.path.isabs(self.execute("cc", f"-print-file-name=lib{library}.so")):
                self.skipTest(f"needs lib{library}")
            program = self.build(sanitizer, source, f"-fsanitize={sanitizer}", OURS["libcuda.so.1"])
            self.assertEqual(self.run_on_stack("setarch", "-R", program), "")

    def test_wrapped_functions_of_the_c_library(self):
        for source in DLSYM_WRAPPER, MREMAP_OF_UCX:
            wrapper = self.build("wrapper.so", source)
            self.assertIn("PASS", self.run_on_stack(BUILD / "examples/vector_add", LD_PRELOAD=wrapper))

    def test_probe_of_a_library_is_no_error(self):
        opener = self.build("opener", OPENER)

        def explain(*architectures):
            self.write("modules", b"".join(fatbin(ptx_entry(number)) for number in architectures))
            library = self.build("libprobe.so", PROBER, OURS["libcuda.so.1"])
            return self.doorbell("run", "--soft", "--explain", opener, library, "probe", "call")

        text = explain(100, 90)
        self.assertRegex(text, r"note: .*libprobe.so has code for this GPU.*2 more like it")
        self.assertNotIn("error:", text)
        self.assertRegex(explain(100, 120), "error: no kernel image.*compute_100")
