"""Cards that Doorbell skips, and compute modes, in the driver and in `doorbell doctor`. All on the software GPU."""

import json
import os
import subprocess

from support import BUILD, DOORBELL, Case

CARDS = BUILD / "tests/tools/cards"
SKIPPED = {"mig": "mig", "confidential": "confidential-computing", "volta": "unsupported-gpu"}


class Cards(Case):
    def use(self, cards):
        self.environment.update(
            DOORBELL_SOFT_CARDS=cards, DOORBELL_SOFT_GPUS=str(cards.count(",") + 1), TMPDIR=str(self.folder)
        )

    def steps(self, steps, **variables):
        return self.doorbell("run", "--soft", CARDS, *steps.split(), **variables).strip()

    def doctor(self, **settings):
        report = json.loads(self.doorbell("run", "--soft", DOORBELL, "doctor", "--json", **settings))
        kinds = {problem["kind"] for problem in report["problems"]}
        return [gpu.get("index") for gpu in report["gpus"]], kinds

    def start(self, steps):
        command = DOORBELL, "run", "--soft", CARDS, *steps.split()
        process = subprocess.Popen(
            command, env=self.environment, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def test_a_skipped_card_keeps_its_index(self):
        for state, kind in SKIPPED.items():
            self.use(f"{state},default,default")
            for order in "FASTEST_FIRST", "PCI_BUS_ID":
                for visible, seen in ("0", "cuInit100"), ("1", "bus2"), ("2,0,1", "bus3 bus2"), ("0,0", "cuInit101"):
                    self.assertEqual(self.steps("list", CUDA_VISIBLE_DEVICES=visible, CUDA_DEVICE_ORDER=order), seen)
            self.assertEqual(self.steps("list", CUDA_VISIBLE_DEVICES="GPU-d0,GPU-d2"), "bus3")
            self.assertEqual(self.steps("list"), "bus2 bus3")
            for visible, status in ("0", 1), ("2", 0):
                indices, kinds = self.doctor(CUDA_VISIBLE_DEVICES=visible, status=status)
                self.assertEqual(indices, [0, 1, 2])
                self.assertLessEqual({kind, "hidden"}, kinds)

    def test_no_failed_request_moves_an_index(self):
        self.use("default,default")
        for visible, own in ("0", "bus1"), ("1", "bus2"):
            seen = {self.steps("list", CUDA_VISIBLE_DEVICES=visible, DOORBELL_SOFT_FAIL_AT=str(n)) for n in range(36)}
            self.assertEqual(seen - {"cuInit2"}, {own, "cuInit100"})

    def test_a_card_that_a_container_lacks_has_no_index(self):
        self.use("withheld,default")
        self.assertEqual(self.steps("list", CUDA_VISIBLE_DEVICES="0"), "bus2")
        self.assertEqual(self.doctor(CUDA_VISIBLE_DEVICES="0")[0], [None, 0])

    def test_modes_that_we_cannot_drive_are_named(self):
        for state, name in ("mig", "MIG"), ("confidential", "confidential computing"):
            self.use(state)
            for release in "535", "580":
                self.assertIn(name, self.steps("list", CUDA_LOG_FILE="stderr", DOORBELL_SOFT_RELEASE=release))
            self.assertRegex(self.doorbell("run", "--soft", DOORBELL, "doctor", status=1), f"Problem: .*{name}")
        self.use("mig,default")
        self.assertIn("names a MIG instance", self.steps("list", CUDA_LOG_FILE="stderr", CUDA_VISIBLE_DEVICES="MIG-12"))

    def test_default_mode_is_only_read(self):
        self.use("default")
        self.assertEqual(self.steps("mode retain create destroy"), "0 0 0 0")
        trace = self.steps("create destroy", DOORBELL_DEBUG="ioctl")
        self.assertIn("GET_COMPUTE_MODE", trace)
        self.assertNotIn("RESERVE", trace)

    def test_prohibited(self):
        self.use("prohibited")
        self.assertEqual(self.steps("list mode retain create use"), "bus1 2 46 46 46")
        self.assertIn("is prohibited", self.steps("create", CUDA_LOG_FILE="stderr"))
        self.assertIn("prohibited", self.doctor(status=1)[1])
        self.use("prohibited,default")
        self.doctor()
        self.doctor(status=1, CUDA_VISIBLE_DEVICES="0")

    def test_exclusive_card_has_one_context(self):
        self.use("exclusive")
        self.assertEqual(self.steps("mode retain retain create reset create retain destroy use"), "3 0 0 46 0 0 46 0 0")
        self.assertIn("compute mode exclusive-process", self.doorbell("run", "--soft", DOORBELL, "doctor"))

    def test_a_context_that_fails_to_start_reserves_nothing(self):
        self.use("exclusive")
        seen = {self.steps("create create", DOORBELL_SOFT_FAIL_AT=str(number)) for number in range(15, 40)}
        self.assertIn("2 0", seen)
        self.assertNotIn("2 46", seen)

    def test_exclusive_across_processes(self):
        self.use("exclusive,exclusive")
        holder = self.start("create pause destroy pause create pause")
        self.assertEqual(holder.stdout.readline().strip(), "0")
        self.assertRegex(self.steps("retain", CUDA_LOG_FILE="stderr"), r"(?s)another process.*46")
        self.assertEqual(self.steps("retain", CUDA_VISIBLE_DEVICES="1"), "0")
        for wanted in "0", "46":
            print(file=holder.stdin, flush=True)
            self.assertEqual(holder.stdout.readline().strip(), "0")
            self.assertEqual(self.steps("retain"), wanted)
        holder.kill()
        holder.wait()
        self.assertEqual(self.steps("retain"), "0")

    def test_doctor_says_why_managed_memory_stays_on_the_host(self):
        self.use("default")
        command = BUILD / "tests/libcuda/memory/without_userfault", DOORBELL, "run", "--soft", DOORBELL, "doctor"
        self.assertRegex(self.execute(*command), "Note: managed memory stays on the host.*\n.*/dev/userfaultfd")
        self.environment["DOORBELL_SOFT_MACHINE"] = str(os.getpid())
        self.assertNotIn("short-memory", self.doctor()[1])
        self.assertEqual(self.start("create fill pause").stdout.readline().strip(), "0 0")
        self.assertTrue({"short-memory", "no-userfaultfd"} & self.doctor()[1])

    def test_runtime_takes_the_first_free_card_unless_told(self):
        self.use("prohibited,default,default")
        self.assertEqual(self.steps("use device"), "0 1")
        self.assertEqual(self.steps("prefer use device"), "0 0 2")
        self.assertEqual(self.steps("set"), "46")
