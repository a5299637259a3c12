"""`doorbell selftest`, and the short check of a first context. All on the software GPU."""

from support import BUILD, DOORBELL, Case

CHECKS = 9


class Selftest(Case):
    def selftest(self, *options, **settings):
        return self.doorbell("run", "--soft", *options, DOORBELL, "selftest", DOORBELL_CHECK_HAZARDS="1", **settings)

    def test_both_paths_of_hopper(self):
        for path, topic in ("linked", ""), ("plain", "plain"):
            report = self.selftest("--gpus", "2", DOORBELL_DEBUG=topic)
            self.assertEqual(report.count(f"{path} path"), 2)
            self.assertEqual(report.count(" pass "), 2 * CHECKS)

    def test_a_software_gpu_by_name(self):
        report = self.doorbell("selftest", "--soft", "--gpu", "t4")
        self.assertIn("Doorbell software T4, sm_75", report)
        self.assertEqual(report.count(" pass "), CHECKS)
        self.assertIn("needs --soft", self.doorbell("selftest", "--gpu", "t4", status=2))

    def test_no_gpu(self):
        self.assertIn("CUDA_ERROR_NO_DEVICE", self.selftest(status=1, CUDA_VISIBLE_DEVICES=""))

    def test_wrong_names(self):
        self.assertIn("rtx4090 (sm_89)", self.doorbell("run", "--soft", "--gpu", "sm_70", "true", status=2))
        self.assertIn("needs --soft", self.doorbell("run", "--gpu", "t4", "true", status=2))
        self.assertIn("DOORBELL_SOFT_MODEL", self.selftest(status=1, DOORBELL_SOFT_MODEL="gtx1080"))

    def test_a_wrong_answer(self):
        report = self.selftest(status=1, DOORBELL_SOFT_CARDS="faulty")
        self.assertRegex(report, r"copies +FAIL .* word 0 of \d+ comes back changed")

    def test_only_an_untried_card_is_refused(self):
        program = "run", "--soft", "--explain", BUILD / "examples/vector_add"
        self.environment["DOORBELL_SOFT_CARDS"] = "faulty"
        log = self.doorbell(*program, status=1, DOORBELL_DEBUG="plain")
        self.assertIn("Doorbell refuses Doorbell software H100, which fails the check of copies: word 0", log)
        self.assertNotIn("refuses", self.doorbell(*program))
