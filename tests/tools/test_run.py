"""`doorbell run`, `doorbell cache` and the examples, on the software GPU."""

import os
import re
import shutil
import stat

from support import BUILD, DOORBELL, EXAMPLES, OTHER_USER, Case, entry, fatbin, ptx, ptx_entry

STACK = ["doorbell", "libcuda.so.1", "libcudart.so.13", "libcudart.so.12", "libsoftgpu.so", "libdoorbell-audit.so"]
STACK += ["libsoftgpu-symbols.so"]
VECTOR_ADD, BY_HAND = BUILD / "examples/vector_add", BUILD / "examples/fatbin_by_hand"

class Run(Case):
    def copy_stack(self, name):
        folder = self.folder / name
        folder.mkdir()
        for file in [*(BUILD / name for name in STACK), VECTOR_ADD]:
            shutil.copy(file, folder)
        return folder

    def test_examples(self):
        self.assertRegex(self.doorbell("run", "--soft", "--", VECTOR_ADD), "PASS.*software")
        self.assertIn("PASS", self.doorbell("run", "--soft", "--", BUILD / "examples/two_streams"))
        text = self.execute(EXAMPLES / "insufficient_driver.sh")
        self.assertRegex(text, r"(?s)13\.0.*libcuda\.so\.1.*12\.4.*cudaErrorInsufficientDriver.*PASS")
        text = self.execute(EXAMPLES / "no_kernel_image.sh", PATH=os.defpath)
        self.assertRegex(text, r"(?s)H100.*-gencode arch=compute_90,code=sm_90.*cudaErrorNoKernelImageForDevice.*PASS")

    def test_silent_unless_asked(self):
        self.assertEqual(len(self.doorbell("run", "--soft", "--", BY_HAND, "100", status=1).splitlines()), 1)

    def test_files_saved_with_crlf(self):
        (self.folder / self.write("script", "#!/bin/sh\r\n")).chmod(0o755)
        self.assertIn("CRLF", self.doorbell("run", "--", "./script", status=2))
        self.assertIn("PASS", self.doorbell("run", "--soft", "--", VECTOR_ADD, CUDA_DEVICE_ORDER="PCI_BUS_ID\r"))

    def test_cache_that_a_run_made(self):
        text = self.doorbell("run", "--soft", "--explain", "--", VECTOR_ADD, CUDA_CACHE_DISABLE="true")
        self.assertIn("CUDA_CACHE_DISABLE=true is not a number", text)
        self.assertIn("cannot enter", self.doorbell("cache", "warm", self.write("first.ptx", ptx())))
        self.doorbell("run", "--soft", "--", VECTOR_ADD, CUDA_CACHE_PATH="outer/inner")
        self.assertIn("cannot enter outer;", self.doorbell("cache", "warm", "first.ptx", CUDA_CACHE_PATH="outer/inner"))
        self.assertNotIn("cannot enter", self.doorbell("cache", "warm", "first.ptx", CUDA_CACHE_PATH="fresh"))

    def test_children(self):
        script = f"echo \"$1\" | tr a-z A-Z; '{DOORBELL}' run -- '{VECTOR_ADD}' >/dev/null && exit 7"
        self.assertEqual(self.doorbell("run", "--soft", "sh", "-c", script, "sh", "--help", status=7), "--HELP\n")

    def test_loader_variables(self):
        show = "run", "--soft", "--", "printenv", "LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH"
        text = self.doorbell("run", DOORBELL, *show, LD_PRELOAD="libm.so.6", LD_LIBRARY_PATH="/mine")
        folders = f"{BUILD}:{BUILD}/nvml"
        wanted = [f"libm.so.6:{BUILD}/libsoftgpu.so", f"{BUILD}/libdoorbell-audit.so", f"{folders}:{BUILD}:/mine"]
        self.assertEqual(text.split(), wanted)
        self.assertEqual(self.doorbell(*show, LD_LIBRARY_PATH="").split()[2], folders)

    def test_explain_folds_repeats(self):
        command = "run", "--soft", BUILD / "tests/tools/cards", *["create"] * 5
        variables = {"DOORBELL_SOFT_CARDS": "prohibited", "CUDA_LOG_FILE": "stderr"}
        self.assertEqual(self.doorbell(*command, **variables).count("is prohibited"), 5)
        lines = re.findall(r"is prohibited.*", self.doorbell(command[0], "--explain", *command[1:], **variables))
        self.assertEqual(lines, [lines[0], f"{lines[0]} (and 4 more like it)"])

    def test_evictions_are_logged(self):
        self.doorbell("cache", "warm", self.write("first.ptx", ptx()))
        run = "run", "--soft", "--explain", "--", VECTOR_ADD
        self.assertNotIn("evict", self.doorbell(*run, CUDA_CACHE_PATH="roomy"))
        size = max(path.stat().st_size for path in (self.folder / "roomy/doorbell").iterdir())
        self.assertRegex(self.doorbell(*run, CUDA_CACHE_MAXSIZE=str(size)), r"evicted 1 .*CUDA_CACHE_MAXSIZE")

    def test_only_nvjpeg_misses_the_video_library(self):
        source = '#include <dlfcn.h>\nint finds(void) { return dlopen("libnvcuvid.so.1", RTLD_NOW) != 0; }\n'
        self.execute("cc", "-shared", "-fPIC", self.write("finds.c", source), "-o", "libnvcuvid.so.1")
        self.write("main.c", 'int finds(void), puts(const char *);\nint main(void) { puts(finds() ? "y" : "n"); }\n')
        for name, wanted in ("libnvjpeg.so.13", "n"), ("libnvjpeg.36e11081.so.13", "n"), ("libplayer.so", "y"):
            self.execute("cc", "-shared", "-fPIC", "finds.c", "-o", name)
            self.execute("cc", "main.c", self.folder / name, "-o", "main")
            self.assertEqual(self.doorbell("run", "--", "./main", LD_LIBRARY_PATH=str(self.folder)).strip(), wanted)

    def test_wins_over_rpath(self):
        moved = self.copy_stack("moved")
        pinned = BUILD / "tests/tools/pinned"
        self.assertEqual(os.path.realpath(self.execute(pinned).split()[0]), str(BUILD / "libcuda.so.1"))
        self.assertEqual(
            self.execute(moved / "doorbell", "run", "--", pinned).split(),
            [str(moved / "libcuda.so.1"), str(moved / "libcudart.so.13")],
        )

    def test_odd_folders(self):
        spaced = self.copy_stack("my tools")
        self.assertRegex(self.execute(spaced / "doorbell", "run", "--soft", spaced / "vector_add"), r"\APASS")
        self.assertIn("without :", self.execute(self.copy_stack("a:b") / "doorbell", "run", "true", status=2))
        alone = shutil.copy(DOORBELL, self.folder)
        self.assertIn("libcuda.so.1 is neither", self.execute(alone, "run", "true", status=2))

    def test_cache_of_the_driver(self):
        run = "run", "--soft", "--explain", "--", VECTOR_ADD
        self.assertRegex(self.doorbell(*run, DOORBELL_DEBUG="cache"), r"(?s)cache: miss.*PASS")
        self.assertRegex(self.doorbell(*run, DOORBELL_DEBUG="cache"), r"(?s)cache: hit.*PASS")
        self.assertRegex(self.doorbell("cache", "list"), r"native add\n1 entry in cache/doorbell")
        (name,) = (self.folder / "cache/doorbell").glob("?" * 32)
        name.write_bytes(name.read_bytes()[:-1])
        self.assertIn("unusable: it is cut short", self.doorbell("cache", "list"))
        self.assertRegex(self.doorbell(*run), r"(?s)cache miss.*cut short.*PASS")

    def test_values_that_mean_nothing_are_named(self):
        run = "run", "--soft", "--explain", "--", VECTOR_ADD
        text = self.doorbell(*run, DOORBELL_DEBUG="cache,jitt", CUDA_LAUNCH_BLOCKING="on", CUDA_MODULE_LOADING="eager")
        self.assertEqual(text.count("has no topic"), 1)
        for part in "topic `jitt`", "BLOCKING=on is not a number", "LOADING=eager is ignored", "cache: miss", "PASS":
            self.assertIn(part, text)

    def test_variables_from_a_file_with_crlf(self):
        clean = {"DOORBELL_DEBUG": "cache", "DOORBELL_JIT": "native", "CUDA_MODULE_LOADING": "EAGER"}
        clean |= {"DOORBELL_DRIVER_VERSION": "13.0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID", "DOORBELL_SOFT_GPUS": "1"}
        clean |= {"CUDA_CACHE_PATH": "named", "CUDA_LOG_FILE": "stderr", "DOORBELL_CHECK_HAZARDS": ""}
        variables = {name: value + "\r" for name, value in clean.items()}
        text = self.doorbell("run", "--soft", "--", VECTOR_ADD, **variables)
        self.assertRegex(text, r"(?s)cache: miss.*PASS")
        self.assertNotRegex(text, "no topic|ignored|error")
        self.assertTrue((self.folder / "named/doorbell").is_dir())
        self.assertIn("not a number", self.doorbell("run", "--soft", VECTOR_ADD, CUDA_FORCE_JIT='"1"', **variables))

    def test_wrong_variable_of_the_software_gpu(self):
        text = self.doorbell("run", "--soft", "--explain", VECTOR_ADD, status=1, DOORBELL_CHECK_HAZARDS="true")
        self.assertIn('DOORBELL_CHECK_HAZARDS is "true"', text)
        self.assertNotIn("--soft", text)

    def test_cache_folder_that_is_a_link(self):
        self.write("cache/real/file", "")
        (self.folder / "cache/doorbell").symlink_to("real")
        self.assertRegex(self.doorbell("run", "--soft", "--explain", "--", VECTOR_ADD), r"(?s)symbolic link.*PASS")

    def test_warm_then_move_to_another_user(self):
        stack = self.copy_stack("stack")
        source = (EXAMPLES / "vector_add.c").read_text()
        text = "".join(line.split('"')[1] for line in source.splitlines() if line.rstrip(";").endswith('\\n"'))
        self.write("add.ptx", text.replace("\\n", "\n"))
        self.assertIn("1 compiled", self.execute("sh", "-c", f"umask 077; '{DOORBELL}' cache warm add.ptx"))
        self.assertIn("0 compiled, 1 cached already", self.doorbell("cache", "warm", "add.ptx"))
        moved = (self.folder / "cache").rename(self.folder / "moved")
        for path in [*moved.rglob("*"), moved]:
            self.assertTrue(path.stat().st_mode & stat.S_IROTH, path)
        (moved / "doorbell").chmod(0o555)
        command = stack / "doorbell", "run", "--soft", stack / "vector_add"
        text = self.execute(*command, user=OTHER_USER, CUDA_CACHE_PATH="moved", DOORBELL_DEBUG="cache")
        self.assertRegex(text, r"\A[^\n]*cache: hit[^\n]*\nPASS")

    def test_cache_command(self):
        self.assertIn("0 entries", self.doorbell("cache", "list"))
        self.write("cache/index", "NVIDIA's")
        self.write("two", fatbin(ptx_entry(75), ptx_entry(80)) + fatbin(ptx_entry(75)))
        self.assertIn("2 compiled", self.doorbell("cache", "warm", "two"))
        self.assertIn("Removed 0", self.doorbell("cache", "prune"))
        size = max(path.stat().st_size for path in (self.folder / "cache/doorbell").iterdir())
        self.assertIn("Removed 1", self.doorbell("cache", "prune", CUDA_CACHE_MAXSIZE=str(size)))
        self.assertIn("evicted", self.doorbell("cache", "warm", "two", status=2, CUDA_CACHE_MAXSIZE=str(size)))
        self.assertIn("Removed 1", self.doorbell("cache", "clear", CUDA_CACHE_DISABLE="1"))
        self.assertEqual([path.name for path in (self.folder / "cache").rglob("*") if path.is_file()], ["index"])

        self.assertIn("DISABLE", self.doorbell("cache", "warm", "two", status=2, CUDA_CACHE_DISABLE="1"))
        self.assertIn("Not a directory", self.doorbell("cache", "warm", "two", status=2, CUDA_CACHE_PATH="two"))
        self.write("newer", fatbin(ptx_entry(100)))
        self.assertIn("no usable image", self.doorbell("cache", "warm", "newer", status=1))
        self.write("broken", fatbin(entry(1, 80, ptx(body="frob;").encode())))
        self.assertRegex(self.doorbell("cache", "warm", "broken", status=1), r"(?s)line 6.*1 failed")
