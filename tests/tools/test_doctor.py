"""`doorbell doctor` on made-up trees of /sys, /proc and /dev."""

import json
import os
import shutil

from support import BUILD, DOORBELL, OTHER_USER, Case

H100, V100, AUDIO = 0x2330, 0x1DB4, 0x040300


class Doctor(Case):
    def add_gpu(self, minor=0, device=H100, driver="nvidia", kind=0x030200, vendor=0x10DE):
        address = f"0000:{minor + 1:02x}:00.0"
        for name, value in ("vendor", vendor), ("device", device), ("class", kind):
            self.write(f"sys/bus/pci/devices/{address}/{name}", f"{value:#06x}\n")
        if driver:
            (self.folder / f"sys/bus/pci/devices/{address}/driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
        if driver == "nvidia":
            self.write(f"proc/driver/nvidia/gpus/{address}/information", f"Model: \t\t GPU\nDevice Minor: \t {minor}\n")
            self.add_node(f"nvidia{minor}")

    def add_node(self, name):
        (self.folder / self.write(f"dev/{name}", "")).chmod(0o666)

    def add_module(self, release="580.178.04"):
        self.write("proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {release}  Mon\n")
        self.add_node("nvidiactl")

    def check(self, kinds, *parts, status=1, command=DOORBELL, **settings):
        report = json.loads(self.execute(command, "doctor", "--root", ".", "--json", status=status, **settings))
        if "LD_LIBRARY_PATH" not in settings:  # The machine's own libraries and toolkit are not under test.
            ours = ("library-mismatch", "newer-toolkit")
            report["problems"] = [problem for problem in report["problems"] if problem["kind"] not in ours]
        self.assertEqual([problem["kind"] for problem in report["problems"]], kinds)
        text = self.execute(command, "doctor", "--root", ".", status=status, **settings)
        for part in *parts, *(problem["remedy"] for problem in report["problems"]):
            self.assertIn(part, text)
        return report

    def test_healthy(self):
        self.add_module("570.86.15")
        self.add_gpu()
        self.add_gpu(1, kind=AUDIO, driver="snd_hda_intel")
        self.add_gpu(2, vendor=0x8086, driver="i915")
        report = self.check([], "570.86.15", "12.8", "Hopper", "can use 1 GPU.", status=0)
        self.assertEqual([gpu["address"] for gpu in report["pci"]], ["0000:01:00.0"])

    def test_nothing(self):
        self.check(["no-gpu"], "--soft")

    def test_no_module(self):
        self.add_gpu(driver=None)
        self.check(["no-module"], "modprobe nvidia")

    def test_not_bound(self):
        self.add_module()
        self.add_gpu(driver=None)
        self.check(["not-bound"], "dmesg")

    def test_no_node(self):
        self.add_module()
        self.add_gpu()
        (self.folder / "dev/nvidia0").unlink()
        self.check(["no-device-node"], "/dev/nvidia0 is missing", "nvidia-modprobe")
        self.write(".dockerenv", "")
        (self.folder / "dev/nvidiactl").unlink()
        self.check(["no-device-node"] * 2, "/dev/nvidiactl is missing", "--gpus all")

    def test_no_permission(self):
        self.add_module()
        self.add_gpu()
        (self.folder / "dev/nvidiactl").chmod(0o440)
        command = shutil.copy(DOORBELL, self.folder)  # where another user can reach it
        self.check(["no-permission"], "/dev/nvidiactl", command=command, user=OTHER_USER, PATH=os.defpath)

    def test_nouveau(self):
        self.add_gpu(driver="nouveau")
        self.check(["nouveau"], "blacklist")

    def test_vfio(self):
        self.add_module()
        self.add_gpu(driver="vfio-pci")
        self.check(["vfio"], "virtual machine")
        self.add_gpu(1)
        self.check(["vfio"], "Note: ", "can use 1 GPU.", status=0)

    def test_wsl(self):
        self.write("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n")
        self.check(["wsl"], "/usr/lib/wsl/lib")

    def test_unsupported_gpu(self):
        self.add_module()
        self.add_gpu(device=V100)
        self.check(["unsupported-gpu"], "Volta")

    def test_unsupported_gpu_keeps_its_index(self):
        self.add_module()
        self.add_gpu(device=V100)
        self.add_gpu(1)
        self.check(["unsupported-gpu", "hidden"], "cannot use", CUDA_VISIBLE_DEVICES="0")
        self.check(["unsupported-gpu", "hidden"], status=0, CUDA_VISIBLE_DEVICES="1")

    def test_unknown_release(self):
        self.add_module("470.256.02")
        self.add_gpu()
        self.check(["unsupported-release"], "470.256.02")

    def test_libraries_and_variables(self):
        self.add_module()
        self.add_gpu()
        self.write("stubs/libcuda.so.1", "cuInit")
        self.check(["stub-library"], "stubs/libcuda.so.1", LD_LIBRARY_PATH="/missing:stubs")
        self.write("old/libcuda.so.550.54.15", "cuInit /dev/nvidiactl")
        (self.folder / "old/libcuda.so.1").symlink_to("libcuda.so.550.54.15")
        self.check(["library-mismatch"], "550.54.15", status=0, LD_LIBRARY_PATH="old")
        self.check(["insufficient-driver"], "12.4", DOORBELL_DRIVER_VERSION="12.4")
        for hiding in "", "-1", "1", "NoDevFiles", "0,0":
            self.check(["hidden"], CUDA_VISIBLE_DEVICES=hiding)
        for showing in "0", "0,5", "GPU-1234":
            self.check(["hidden"], "Note: ", status=0, CUDA_VISIBLE_DEVICES=showing)
        self.check(["unknown-order"], "PCI_BUS_ID", CUDA_DEVICE_ORDER="pci")
        self.check(["bad-variable"], "13000", DOORBELL_DRIVER_VERSION="13000")
        self.check(["bad-variable"], "Native", DOORBELL_JIT="Native")

    def test_module_that_answers_with_an_unknown_release(self):
        text = self.doorbell("run", "--soft", "--", DOORBELL, "doctor", status=1, DOORBELL_SOFT_RELEASE="600")
        self.assertRegex(text, r"(?s)Kernel module +600.*Problem: the kernel module is release 600.*535 to 615")

    def test_software_gpus(self):
        report = json.loads(self.doorbell("run", "--soft", "--gpus", "2", "--", DOORBELL, "doctor", "--json"))
        self.assertEqual([gpu["architecture"] for gpu in report["gpus"]], [90, 90])
        for name, library in report["libraries"].items():
            self.assertEqual(library, {"origin": "Doorbell", "path": str(BUILD / name)})

    def test_uuids_of_open_gpus(self):
        for uuid, status in ("GPU-d0", 0), ("GPU-1234", 1):
            self.doorbell("run", "--soft", "--", DOORBELL, "doctor", status=status, CUDA_VISIBLE_DEVICES=uuid)

    def test_log_of_the_driver(self):
        self.add_gpu(driver="nouveau")
        text = self.execute(BUILD / "tests/tools/log_problems", ".", CUDA_LOG_FILE="stderr")
        self.assertRegex(text, r"bound to nouveau.*Remedy: blacklist")
        self.assertEqual(self.execute(BUILD / "tests/tools/log_problems", "."), "")
