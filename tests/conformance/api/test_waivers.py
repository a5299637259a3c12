"""A waiver hides only the difference that it names, and only where it holds."""

import unittest

from waivers import Setting, Waivers

RECORD = ["cache: 60", "engines: 3"]
CARDS = '[card "large"]\n[card "small"]\ndevice "cache: 50"\n'
SETTING = Setting(card="large", doorbell=True, runtime="doorbell", driver="13.5")


def faults(text, actual, **setting):
    wanted, problems = Waivers(text, ["device"]).apply("device", SETTING._replace(**setting), RECORD, actual)
    return "\n".join(problems + ["differs"] * (wanted != actual))


class WaiverTest(unittest.TestCase):
    def test_a_value_belongs_to_its_card(self):
        self.assertEqual(faults(CARDS, RECORD), "")
        self.assertEqual(faults(CARDS, ["cache: 50", "engines: 3"]), "differs")
        for doorbell in True, False:
            self.assertEqual(faults(CARDS, ["cache: 50", "engines: 3"], card="small", doorbell=doorbell), "")
        self.assertIn("differs", faults(CARDS, ["cache: 0", "engines: 3"], card="small"))
        self.assertEqual(faults(CARDS, RECORD, card=None), "")

    def test_an_unknown_card_is_named(self):
        self.assertIn('no heading [card "other"]', faults(CARDS, RECORD, card="other"))

    def test_a_stale_waiver_fails(self):
        self.assertIn("differences:3", faults(CARDS, RECORD, card="small"))
        self.assertIn("stale", faults('[doorbell]\ndevice "engines: 3"', RECORD))

    def test_a_line_may_be_absent(self):
        text = '[doorbell]\ndevice "eng*: (absent)"'
        self.assertEqual(faults(text, RECORD[:1]), "")
        self.assertEqual(faults(text, []), "differs")
        self.assertIn("stale", faults(text, RECORD))

    def test_a_heading_limits_its_rows(self):
        actual = ["cache: 60", "engines: 2"]
        for heading, other in (
            ("doorbell", {"doorbell": False}),
            ("runtime doorbell", {"runtime": "static"}),
            ("driver 13.5", {"driver": "13.0"}),
            ("gpus sm_89,sm_90", {"architecture": 86}),
        ):
            text = f'[{heading}]\ndev* "eng*: 2"'
            self.assertEqual(faults(text, actual), "")
            self.assertEqual(faults(text, actual, **other), "differs")
            self.assertEqual(faults(text, RECORD, **other), "")

    def test_a_wrong_file_is_refused(self):
        for text, message in (
            ('[doorbell]\ndevice "cache: *"', "exact value"),
            ('[doorbell]\ngone "cache: 1"', "no case matches"),
            ('device "cache: 1"', "needs a heading"),
            ("[runtime other]", "no heading"),
            ("[cards x]", "no heading"),
        ):
            with self.assertRaisesRegex(ValueError, message):
                Waivers(text, ["device"])


if __name__ == "__main__":
    unittest.main()
