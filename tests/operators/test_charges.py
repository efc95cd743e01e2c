"""Runs charges as a user would. Usage: test_charges.py PROGRAM"""

import math
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(sys.argv[1]).resolve()

HYDROXYL = """two atoms

2 atoms
2 atom types
0 40 xlo xhi
0 40 ylo yhi
0 40 zlo zhi

Masses

1 {mass}
2 1

Atoms # charge

7 1 {charge} 10 10 10
9 2 0 11 10 10
"""

TABLE = "1 3 8.5 0.9\n2 6 9 0.5\n"


def expected(chi, eta, sigma):
    """The first atom's charge and the energy of the pair. Its copies add the field of a lattice of dipoles."""
    k = 14.3996454784
    own = sum(k / (math.sqrt(math.pi) * width) for width in sigma)
    mutual = k * math.erf(1 / math.sqrt(2 * sum(width**2 for width in sigma)))
    curvature = sum(eta) + own - 2 * mutual - 4 * math.pi * k / (3 * 40**3)
    charge = (chi[1] - chi[0]) / curvature
    return charge, -curvature * charge**2 / 2


class Charges(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *words, mass=15.999, charge=0, table=None, code=0):
        (self.folder / "pair.data").write_text(HYDROXYL.format(mass=mass, charge=charge))
        if table is not None:
            (self.folder / "table.txt").write_text(table)
            words += ("--table", "table.txt")
        done = subprocess.run([PROGRAM, "pair.data", *words], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout + done.stderr

    def test_a_pair_follows_its_formula(self):
        for table, model in (
            (None, ((8.741, 4.528), (13.364, 13.890), (0.66, 0.31))),
            ("# type chi eta sigma\n2 6 9 0.5\n1 3 8 0.9\n", ((3, 6), (8, 9), (0.9, 0.5))),
        ):
            printed = self.run_program("--tolerance", "1e-5", "--output", "charges.txt", table=table)
            charge, energy = expected(*model)
            self.assertAlmostEqual(float(re.search(r"energy\s+(\S+) eV", printed)[1]), energy, places=5)
            first = (self.folder / "charges.txt").read_text().splitlines()[1].split()
            self.assertEqual(first[0], "7")
            self.assertAlmostEqual(float(first[1]), charge, places=5)

    def test_a_table_reads_as_people_save_it(self):
        def read(table, *words, mass=15.999):
            return re.findall(r"note: type .*", self.run_program(*words, table=table, mass=mass))

        clean = read(TABLE)
        self.assertIn("type 1 has electronegativity 3, hardness 8.5 and width 0.9", clean[0])
        for table in (
            "Parameters\nType,Chi (eV),Eta (eV),Width\n" + TABLE.replace(" ", ",") + ",,,\n",
            '"1";"3";"8.5";"0.9"\r\n"2";"6";"9";"0.5"\r\n',
            "type width hardness electronegativity source\n1.0 0.9 8.5 3 fitted\n2.0 0.5 9 6\n",
            "# type, hardness (eV), electronegativity (eV), width\n# fitted\n1 8.5 3 0.9\n2 9 6 0.5\n",
            "# by type: hardness and electronegativity from kcal/mol, widths\n# element chi eta sigma\n" + TABLE,
        ):
            self.assertEqual(read(table), clean)
        for table in (TABLE.replace(".", ","), TABLE.replace(".", ",").replace(" ", ";")):
            self.assertEqual(read(table, "--decimal-comma"), clean)
            self.assertEqual(read(table, "--decimal-comma", mass="15,999"), clean)

    def test_the_total_charge_is_the_files(self):
        for words, total in (((), -1), (("--total-charge", "0"), 0)):
            printed = self.run_program("--output", "charges.txt", *words, charge=-1)
            self.assertIn(f"the total charge is {total}", printed)
            rows = (self.folder / "charges.txt").read_text().splitlines()[1:]
            self.assertAlmostEqual(sum(float(row.split()[1]) for row in rows), total)

    def test_point_charges_are_indefinite(self):
        self.assertIn("indefinite", self.run_program("--point-charges", "--output", "charges.txt", code=1))
        self.assertFalse((self.folder / "charges.txt").exists())

    def test_bad_input_is_named(self):
        self.assertIn("type 1 has the mass 39.9", self.run_program(mass=39.9, code=2))
        self.assertIn("need at least", self.run_program("--cutoff", "3", code=2))
        for name in ("pair.data", "table.txt"):
            self.assertIn("it is the input", self.run_program("--output", name, table=TABLE, code=2))
        for table, message in (
            ("1 3 8 0.9\n", "no line for type 2"),
            ("1 3 8 0.9\n1 3 8 0.9\n", "table.txt:2: type 1 is listed twice"),
            ("1,#DIV/0!,8,0.9\n", "table.txt:1: expected"),
            ("1 3 8\n", "table.txt:1: expected"),
            (TABLE.replace(".", ","), "--decimal-comma"),
            ("type chi eta gamma\n" + TABLE, "table.txt:1: expected the headings"),
            ("# type chi eta gamma\n" + TABLE, "table.txt:1: expected the headings"),
            ("# element eta chi width\n" + TABLE, "table.txt:1: expected the headings"),
            ("type chi eta width (nm)\n" + TABLE, "table.txt:1: the headings name the unit nm"),
            ("# type chi/a.u. eta/a.u. width\n" + TABLE, "table.txt:1: the headings name the unit"),
            ("type chi eta width\n- kcal/mol kcal/mol A\n" + TABLE, "table.txt:2: the headings name the unit kcal"),
            ("1 3 8 0\n2 3 0 0\n", "id 9: its hardness"),
        ):
            self.assertIn(message, self.run_program(table=table, code=2))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
