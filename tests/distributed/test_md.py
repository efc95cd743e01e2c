"""Runs md over MPI as a user would. Usage: test_md.py MD LAUNCHER... , where the number of ranks comes next."""

import array
import csv
import json
import lzma
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

MD, *LAUNCHER = sys.argv[1:]
DATA = Path(__file__).resolve().parents[2] / "data"
WATER = ["water-3k", "--cutoff", "0.7", "--precision", "double", "--log-every", "4", "--trajectory-every", "4"]


class Ranks(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def md(self, ranks, *arguments, code=0):
        launcher = [*LAUNCHER, str(ranks)] if ranks else []
        done = subprocess.run(
            [*launcher, MD, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=300, check=False
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done

    def potentials(self, name):
        with (self.folder / f"{name}.csv").open() as log:
            return {int(row["step"]): float(row["potential"]) for row in csv.DictReader(log)}

    def test_ranks_give_the_run_of_one_process_with_and_without_a_pme_rank(self):
        # PME's parameters depend on the ranks, so its error must be far below the differences that are allowed here.
        water = [*WATER, "--tolerance", "1e-7"]
        self.md(0, *water, "--steps", "8", "--output", "one")
        expected = self.potentials("one")
        first = self.md(2, *water, "--steps", "4", "--output", "many")
        self.assertEqual(first.stdout.count("2 x 1 x 1 domains"), 1)
        second = self.md(3, "many.json", *WATER[3:], "--steps", "4", "--output", "many", "--pme-rank")
        self.assertIn("and a PME rank", second.stdout)
        found = self.potentials("many")
        self.assertEqual(list(found), [0, 4, 8])
        for step, energy in expected.items():
            self.assertAlmostEqual(found[step] / energy, 1, delta=1e-6)
        one, many = (array.array("f", (self.folder / f"{name}.dcd").read_bytes()) for name in ("one", "many"))
        frame = 14 + 3 * 3002  # In words of 4 bytes, like the header's 49.
        self.assertEqual((len(one), len(many)), (49 + 3 * frame,) * 2)
        self.assertLess(max(abs(a - b) for a, b in zip(one, many, strict=True)), 1e-3)
        self.assertEqual((self.folder / "many.pdb").read_text(), (self.folder / "one.pdb").read_text())
        self.assertEqual(json.loads((self.folder / "many.json").read_text())["step"], 8)

    def test_ranks_give_a_peptides_run_at_constant_pressure(self):
        for name in ("peptide.prmtop", "peptide.rst7"):
            (self.folder / name).write_bytes(lzma.decompress((DATA / f"{name}.xz").read_bytes()))
        run = ["peptide.prmtop", "--coordinates", "peptide.rst7", "--cutoff", "7", "--steps", "12", "--log-every", "12"]
        run += ["--pressure", "1", "--pressure-time", "0.2"]
        self.md(0, *run, "--output", "one")
        self.md(2, *run, "--output", "many")
        logs = ((self.folder / f"{name}.csv").read_text().splitlines() for name in ("one", "many"))
        one, many = (list(csv.DictReader(log))[-1] for log in logs)
        self.assertAlmostEqual(float(many["potential"]), float(one["potential"]), delta=1)
        self.assertAlmostEqual(float(many["volume"]) / float(one["volume"]), 1, delta=1e-5)

    def test_an_error_on_one_rank_or_all_is_printed_once(self):
        (self.folder / "taken.csv").write_text("kept")
        for arguments, code, words in [
            (["water-3k", "--output", "taken"], 2, "taken.csv exists"),
            (["water-3k", "--domains", "3", "1", "1"], 2, "domains are 1.0"),
            (["water-3k", "--no-such-option"], 2, "--no-such-option"),
            (["lj-4k", "--time-step", "1", "--output", "wild"], 1, "the run blew up"),
        ]:
            printed = self.md(3, *arguments, code=code).stderr
            errors = [line for line in printed.splitlines() if line.startswith("error:")]
            self.assertEqual(len(errors), 1, errors)
            self.assertIn(words, errors[0])
        self.assertEqual((self.folder / "taken.csv").read_text(), "kept")

    def test_ranks_follow_a_trajectory_that_starts_between_two_intervals(self):
        self.md(0, "lj-4k", "--steps", "1", "--trajectory-every", "0")
        self.md(2, "md.json", "--steps", "3", "--trajectory-every", "2")
        self.md(2, "md.json", "--steps", "1")
        self.assertEqual(list(array.array("i", (self.folder / "md.dcd").read_bytes())[2:6]), [3, 1, 2, 5])

    def test_the_tail_is_that_of_one_process(self):
        for ranks in (0, 2):
            self.md(ranks, "lj-4k", "--tail", "--precision", "double", "--steps", "0", "--output", f"on{ranks}")
        self.assertAlmostEqual(self.potentials("on2")[0], self.potentials("on0")[0], places=5)

    def test_an_interrupt_of_the_launcher_saves_the_state(self):
        command = [*LAUNCHER, "2", MD, "lj-4k", "--steps", "1000000000", "--log-every", "1000000000"]
        state = self.folder / "md.json"
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as running:
            while running.poll() is None and not state.exists():
                time.sleep(0.05)
            second = subprocess.run([MD, "lj-4k", "--overwrite"], cwd=self.folder, capture_output=True, text=True)
            time.sleep(1)
            running.send_signal(signal.SIGINT)
            running.communicate(timeout=60)
        self.assertIn("another md is running", second.stderr)
        saved = json.loads(state.read_text())["step"]
        self.assertGreater(saved, 0)
        self.md(0, "md.json", "--steps", "1", "--log-every", "1")
        self.assertEqual(list(self.potentials("md")), [0, saved + 1])

    def test_one_process_refuses_a_pme_rank(self):
        self.assertIn("need several ranks", self.md(0, "water-3k", "--pme-rank", code=2).stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
