"""The files that we write: a failure leaves the old content, and links, descriptors and permissions are respected."""

import shutil
import stat

from support import BUILD, DOORBELL, OTHER_USER, Case, ptx

OLD = b"a good cubin"


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.write("in.ptx", ptx())
        self.doorbell("compile", "in.ptx", "-o", "wanted")
        self.wanted = self.read("wanted")
        self.write("out", OLD)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def shell(self, script, **settings):
        return self.execute("bash", "-c", script, DOORBELL, **settings)

    def check_untouched(self):
        self.assertEqual(self.read("out"), OLD)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["in.ptx", "out", "wanted"])

    def with_fault(self, fault, status):
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        preload = str(BUILD / "tests/tools/libwrite_faults.so")
        return self.doorbell("compile", "in.ptx", "-o", "out", status=status, LD_PRELOAD=preload, WRITE_FAULT=fault)

    def test_size_limit(self):
        for output in "out", "new", "- >>out":
            self.assertIn("too large", self.shell(f'ulimit -f 1; "$0" compile in.ptx -o {output}', status=2))
            self.check_untouched()

    def test_full_disk(self):
        self.assertIn("No space left", self.with_fault("full", 2))
        self.check_untouched()

    def test_signals(self):
        self.with_fault("9", -9)
        self.assertEqual(self.read("out"), OLD)
        self.with_fault("15", -15)
        self.assertEqual(self.read("out"), self.wanted)
        self.assertEqual(len(list(self.folder.glob(".*"))), 1)  # only SIGKILL leaves its unfinished file

    def test_links_stay_links(self):
        self.write("deep/file", "")
        for name, target in ("first", "deep/second"), ("deep/second", "../out"), ("deep/dangling", "new"):
            (self.folder / name).symlink_to(target)
        for link, file in ("first", "out"), ("deep/dangling", "deep/new"):
            self.doorbell("compile", "in.ptx", "-o", link)
            self.assertTrue((self.folder / link).is_symlink())
            self.assertEqual(self.read(file), self.wanted)
        (self.folder / "loop").symlink_to("loop")
        self.assertIn("symbolic links", self.doorbell("compile", "in.ptx", "-o", "loop", status=2))
        self.assertIn("Is a directory", self.doorbell("compile", "in.ptx", "-o", "deep/", status=2))

    def test_descriptors_and_pipes(self):
        for output in "- >>out", "/dev/stdout >>out", "/dev/fd/5 5>>out", "pipe & cat pipe >>out; wait":
            self.write("out", OLD)
            self.shell(f'[ -p pipe ] || mkfifo pipe; "$0" compile in.ptx -o {output}')
            self.assertEqual(self.read("out"), OLD + self.wanted)

    def test_permissions(self):
        (self.folder / "out").chmod(0o604)
        self.shell('umask 027; "$0" compile in.ptx -o out; "$0" compile in.ptx -o new')
        self.assertEqual([stat.S_IMODE((self.folder / name).stat().st_mode) for name in ("out", "new")], [0o604, 0o640])

        command = shutil.copy(DOORBELL, self.folder), "compile", "in.ptx", "-o"
        for name, mode in ("open/locked", 0o444), ("closed/shared", 0o666):
            (self.folder / self.write(name, OLD * 1000)).chmod(mode)
        (self.folder / "open").chmod(0o777)
        (self.folder / "closed").chmod(0o555)
        self.assertIn("Permission denied", self.execute(*command, "open/locked", user=OTHER_USER, status=2))
        self.assertEqual(self.read("open/locked"), OLD * 1000)
        self.execute(*command, "closed/shared", user=OTHER_USER)
        self.assertEqual(self.read("closed/shared"), self.wanted)

    def test_log_at_the_size_limit_does_not_end_the_program(self):
        self.write("log", "x" * 1020)
        script = f'ulimit -f 1; "$0" run --soft "{BUILD}/tests/tools/cards"'
        self.assertIn("cuInit100", self.shell(script, CUDA_LOG_FILE="log", CUDA_VISIBLE_DEVICES="7"))
        self.assertEqual(len(self.read("log")), 1020)
