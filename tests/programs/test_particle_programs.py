"""Runs forces, md and own_potential as a user would. Usage: test_particle_programs.py BIN DATA"""

import csv
import json
import math
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BIN, DATA = (Path(word).resolve() for word in sys.argv[1:3])

ARGON_PAIR = """two atoms, units = {units}

2 atoms
1 atom types
0 50 xlo xhi
0 50 ylo yhi
0 50 zlo zhi

Masses

1 39.948

Pair Coeffs # lj/cut

1 0.25 3.4

Atoms # atomic

1 1 10 10 10
2 1 {x} 10 10
"""


def lammps_water(gro):
    """The first 100 waters of a .gro file, in Å."""
    lines = gro.read_text().splitlines()
    edge = 10 * float(lines[-1].split()[0])
    atoms = [" ".join(str(10 * float(word)) for word in line[20:].split()[:3]) for line in lines[2:302]]
    return "\n".join(
        ["water\n\n300 atoms\n200 bonds\n2 atom types\n1 bond types"]
        + [f"0 {edge} {axis}lo {axis}hi" for axis in "xyz"]
        + ["\nMasses\n\n1 15.9994\n2 1.008\n\nAtoms # full\n"]
        + [f"{i + 1} {i // 3 + 1} {2 if i % 3 else 1} 0 {xyz}" for i, xyz in enumerate(atoms)]
        + ["\nBonds\n"]
        + [f"{b + 1} 1 {b // 2 * 3 + 1} {b // 2 * 3 + 2 + b % 2}" for b in range(200)]
    )


def number_after(label, text):
    return float(re.search(rf"{label}\s+(\S+)\n", text)[1])


class Programs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, name, *words, code=0):
        done = subprocess.run([BIN / name, *map(str, words)], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout + done.stderr

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def log(self, name):
        rows = csv.DictReader((self.folder / name).read_text().splitlines())
        return [{key: float(value) for key, value in row.items()} for row in rows]

    def some_water(self, name):
        lines = (DATA / name).read_text().splitlines()
        return self.write("some.gro", "\n".join([lines[0], "300", *lines[2:302], lines[-1]]))

    def test_own_potential(self):
        energy = 3 * math.exp(-0.5)
        self.assertEqual(self.run_program("own_potential"), f"energy {energy:.6g}, force {energy:.6g}\n")

    def test_forces_of_a_pair(self):
        pair = self.write("pair.data", ARGON_PAIR.format(units="real", x=13.4))
        printed = self.run_program("forces", pair, "--output", "forces.txt")
        force = 24 * 0.25 / 3.4
        self.assertAlmostEqual(float((self.folder / "forces.txt").read_text().splitlines()[2].split()[0]), force)
        pressure = float(re.search(r"atm\n\s*(\S+)", printed)[1])
        self.assertAlmostEqual(pressure, force * 3.4 / 50**3 * 68568.415, places=3)

    def test_both_formats_give_one_energy(self):
        for name, model in (("spce-1000.gro", "SPC/E"), ("tip4p-1000.gro", "tip4p/2005")):
            options = ("--water", model, "--tolerance", 1e-6)
            kilojoules = number_after("total", self.run_program("forces", self.some_water(name), *options))
            data = self.write("water.data", lammps_water(DATA / name))
            kilocalories = number_after("total", self.run_program("forces", data, *options, "--exclude-bonds", 0))
            self.assertLess(kilojoules, -100)
            self.assertAlmostEqual(4.184 * kilocalories / kilojoules, 1, places=4)
        self.assertIn("bonded terms are not computed", self.run_program("forces", data))
        self.assertIn("has bonded terms", self.run_program("md", data, code=2))

    def test_bad_input_is_one_line(self):
        protein = self.write("protein.gro", "t\n1\n    1ALA     CA    1   0.000   0.000   0.000\n1 1 1\n")
        water = DATA / "spce-1000.gro"
        for words, cause in (
            (("forces", "absent.gro"), "absent.gro"),
            (("forces", protein), "protein.gro:3"),
            (("forces", water, "--water", "ice"), "tip4p/ice"),
            (("forces", water, "--cutoff", "0"), "cut-off is 0"),
            (("forces", water, "--output", "absent/forces.txt"), "cannot be written"),
            (("md", "water-5k"), "water-24k"),
            (("md", self.write("state.json", '{"format": "sparticle md state", "version": 2}')), "version is 2"),
            *((("md", water, "--time-step", step), f"--time-step is {step}") for step in ("0", "-1", "inf", "nan")),
            *((("md", water, "--relaxation-time", tau), f"--relaxation-time is {tau}") for tau in ("-1", "inf", "nan")),
            (("md", water, "--steps", 2**63 - 1), f"--steps is {2**63 - 1}"),
        ):
            message = [line for line in self.run_program(*words, code=2).splitlines() if line.startswith("error")]
            self.assertEqual(len(message), 1)
            self.assertIn(cause, message[0])

    def test_a_continued_run_is_the_same_run(self):
        water = self.some_water("tip4p-1000.gro")
        common = ("--precision", "double", "--log-every", 10, "--trajectory-every", 20)
        start = (water, "--water", "tip4p/2005", "--relaxation-time", 0, "--drift", 1e-9)
        self.run_program("md", *start, "--steps", 40, "--output", "whole", *common)
        self.run_program("md", *start, "--steps", 20, "--output", "parts", *common)
        self.run_program("md", "parts.json", "--steps", 20, "--output", "parts", *common)
        whole, parts = self.log("whole.csv"), self.log("parts.csv")
        self.assertEqual([row["step"] for row in parts], [0, 10, 20, 30, 40])
        self.assertAlmostEqual(whole[-1]["potential"], parts[-1]["potential"], places=4)
        frames = (self.folder / "parts.xyz").read_text().splitlines()
        self.assertEqual(len(frames), 3 * 302)
        self.assertRegex(frames[605], r'^Lattice="31.064 0 0 0 31.064 0 0 0 31.064" Properties=.* Step=40 Time=0.08$')

    def test_ions_in_water_conserve_their_energy(self):
        lines = (DATA / "spce-1000.gro").read_text().splitlines()
        ions = [f"    1{name:<5}{name:>5}    1{line[20:]}" for name, line in (("NA", lines[302]), ("CL", lines[305]))]
        salt = self.write("salt.gro", "\n".join(["salt", "302", *lines[2:302], *ions, lines[-1]]))
        self.run_program("md", salt, "--steps", 200, "--time-step", 0.001)
        first, _, last = self.log("md.csv")
        self.assertGreater(abs(last["potential"] - first["potential"]), 50)
        self.assertLess(abs(last["conserved"] - first["conserved"]), 2)
        self.assertEqual(json.loads((self.folder / "md.json").read_text())["charges"][-2:], [1, -1])

    def test_a_state_of_version_1_opens(self):
        self.run_program("md", Path(__file__).resolve().with_name("state_version_1.json"), "--steps", 0)
        first = self.log("md.csv")[0]
        self.assertEqual(first["step"], 50)
        self.assertAlmostEqual(first["kinetic"], 10 * (0.1**2 + 0.2**2) / 2, places=6)
        self.assertAlmostEqual(first["potential"], -4 * (0.3**12 - 0.3**6), places=6)
        self.assertAlmostEqual(first["conserved"], first["kinetic"] + first["potential"] - 1.5, places=6)

    def test_an_interrupt_saves_the_state(self):
        command = [BIN / "md", "lj-4k", "--steps", "1000000000", "--log-every", "5"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True) as running:
            while running.poll() is None and not ((self.folder / "md.csv").exists() and len(self.log("md.csv")) > 1):
                time.sleep(0.05)
            running.send_signal(signal.SIGINT)
            self.assertIn("interrupted at step", running.communicate(timeout=60)[0])
        self.assertGreaterEqual(json.loads((self.folder / "md.json").read_text())["step"], 5)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["md.csv", "md.json", "md.xyz"])

    def test_a_run_that_blows_up_keeps_its_files(self):
        pair = self.write("pair.data", ARGON_PAIR.format(units="metal", x=10.9))
        self.assertRegex(self.run_program("md", pair, code=1), r"blew up: atom 0: .* \(step 1\)")
        self.assertEqual(len(self.log("md.csv")), 1)
        self.assertEqual(json.loads((self.folder / "md.json").read_text())["step"], 0)

    def test_files_of_another_run_are_not_replaced_or_mixed(self):
        pair = self.write("pair.data", ARGON_PAIR.format(units="real", x=14))
        self.run_program("md", pair, "--steps", 100)
        earlier = (self.folder / "md.json").read_text()
        self.assertIn("md.csv exists", self.run_program("md", pair, code=2))
        self.run_program("md", "md.json", "--steps", 100)
        self.assertIn("goes on to step 200", self.run_program("md", self.write("md.json", earlier), code=2))
        self.assertEqual([row["step"] for row in self.log("md.csv")], [0, 100, 200])
        self.run_program("md", "md.json", "--steps", 0, "--overwrite")
        self.assertEqual([row["step"] for row in self.log("md.csv")], [100])

    def test_the_water_model_follows_the_title_and_a_wrong_one_is_noted(self):
        water = self.some_water("tip4p-1000.gro")
        self.assertIn("model tip4p/2005", self.run_program("forces", water))
        self.assertIn("that model's are 0.1", self.run_program("forces", water, "--water", "spce"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
