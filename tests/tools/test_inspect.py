"""`doorbell inspect` and `doorbell compile`, on files made here."""

import json
import struct

from support import BUILD, CUBIN, DOORBELL, PTX, SPECIFIC, Case, entry, fatbin, ptx, ptx_entry

OBJECT, BITCODE = 1, 2


def package(kind, image):
    """As clang packs an image: a header, one entry, and padding to 8 bytes."""
    body = struct.pack("<HHI4Q", kind, 1, 0, 72, 0, 72, len(image)) + image + bytes(-len(image) % 8)
    return struct.pack("<II3Q", 0xAD10FF10, 1, 32 + len(body), 32, 40) + body


class Inspect(Case):
    def chosen(self, *arguments, **settings):
        report = json.loads(self.doorbell("inspect", "--json", *arguments, **settings))
        return [image["target"] for module in report["modules"] for image in module["images"] if image["chosen"]]

    def cubin(self):
        self.doorbell("compile", self.write("one.ptx", ptx()), "-o", "one.cubin")
        return (self.folder / "one.cubin").read_bytes()

    def test_choice(self):
        name = self.write('a "quoted" name', fatbin(ptx_entry(75), entry(CUBIN, 90, self.cubin()), entry(99, 90, b"?")))
        self.assertIn("first: ", self.doorbell("inspect", name))
        self.assertEqual(self.chosen(name), ["sm_90"])
        self.assertEqual(self.chosen(name, CUDA_FORCE_PTX_JIT="1"), ["compute_75"])
        self.assertEqual(self.chosen(name, "--gpu", "sm_120"), ["compute_75"])
        self.assertEqual(self.chosen(name, "--gpu", "rtx5090"), ["compute_75"])
        self.assertEqual(self.chosen(name, "--gpu=sm_70", status=1), [])
        self.assertEqual(self.chosen("one.cubin", CUDA_FORCE_PTX_JIT="1"), ["sm_90"])
        self.assertEqual(self.chosen("one.cubin", "--gpu", "sm_100", status=1), [])
        self.assertEqual(self.chosen("one.ptx"), ["compute_80"])

    def test_refusals(self):
        name = self.write("specific", fatbin(ptx_entry(90, flags=SPECIFIC), ptx_entry(120)))
        text = self.doorbell("inspect", "--gpu", "sm_100", name, status=1)
        for part in "compute_90a", "exactly that GPU", "newer GPU", "-gencode arch=compute_100,code=sm_100":
            self.assertIn(part, text)
        text = self.doorbell("inspect", name, status=1, CUDA_DISABLE_PTX_JIT="1")
        self.assertIn("cudaErrorJitCompilationDisabled", text)
        name = self.write("future", fatbin(ptx_entry(80, version=(9, 9))))
        self.assertIn("runs from PTX", self.doorbell("inspect", name))
        text = self.doorbell("inspect", name, status=1, DOORBELL_DRIVER_VERSION="13.0")
        self.assertIn("cudaErrorUnsupportedPtxVersion", text)
        name = self.write("strange", fatbin(entry(0x400, 90, b"unknown")))
        self.assertIn("kind 0x400 for sm_90", self.doorbell("inspect", name, status=1))
        self.assertIn("no GPU code", self.doorbell("inspect", BUILD / "libcudart.so.13", status=1))

    def test_damage_in_the_chosen_entry(self):
        name = self.write("damaged", fatbin(entry(CUBIN, 90, self.cubin()[:500])))
        self.assertIn("cut short", self.doorbell("inspect", name, status=2))

    def offloading(self, content, flags):
        self.write("packages", content)
        self.write("host.s", f'.section .llvm.offloading, "{flags}", @0x6fff4c0b\n.incbin "packages"\n')
        self.execute("cc", "-c", "host.s")
        return "host.o"

    def test_offload_sections_of_clang(self):
        foreign, cubin = (BUILD / "libsoftgpu.so").read_bytes(), package(OBJECT, self.cubin())
        for flags in "a", "e":  # in a program, and in an object
            name = self.offloading(package(OBJECT, foreign) + package(OBJECT, ptx("sm_100").encode()) + cubin, flags)
            self.assertEqual(self.chosen(name), ["sm_90"])
            self.assertEqual(self.chosen(name, "--gpu", "sm_100"), ["compute_100"])
            self.assertEqual(self.chosen(name, "--gpu", "sm_80", status=1), [])
        self.assertIn("bitcode", self.doorbell("inspect", self.offloading(package(BITCODE, b"BC"), "e"), status=1))
        for cut in 6, 100:
            self.assertIn("cut short", self.doorbell("inspect", self.offloading(cubin[:cut], "a"), status=2))

    def test_summary(self):
        name = self.write("many", fatbin(ptx_entry(80), entry(PTX, 100, b"")) * 40)
        self.assertRegex(self.doorbell("inspect", name), r"PTX +compute_80 +40 .* 40\nPTX +compute_100 +40 .* 0\n")

    def test_ptx_as_people_save_it(self):
        clean = self.cubin()
        for text in "\ufeff" + ptx(), ptx().replace("\n", "\r\n"), ptx().rstrip(), ptx() + "\0", "\n\n" + ptx():
            with self.subTest(text):
                self.assertEqual(self.chosen(self.write("saved.ptx", text)), ["compute_80"])
                self.doorbell("compile", "saved.ptx", "-o", "saved.cubin")
                self.assertEqual((self.folder / "saved.cubin").read_bytes(), clean)
        self.assertIn("it runs", self.execute("sh", "-c", f"cat one.cubin | '{DOORBELL}' inspect /dev/stdin"))

    def test_compile(self):
        self.assertIn("EXIT", self.doorbell("compile", "--print", self.write("one.ptx", ptx())))
        self.write("kept.cubin", "old")
        text = self.doorbell("compile", self.write("bad.ptx", ptx(body="frob;")), "-o", "kept.cubin", status=2)
        self.assertIn("bad.ptx, line 6", text)
        self.assertEqual((self.folder / "kept.cubin").read_text(), "old")
