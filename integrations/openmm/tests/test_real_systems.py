"""A user's script from a PDB file, and the real systems in SPARTICLE_REFERENCE_DATA if that folder is given."""

import lzma
import os
from pathlib import Path

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm
from openmm import app, unit
from systems import Case, assert_right, plain

DATA = os.environ.get("SPARTICLE_REFERENCE_DATA")
with_data = pytest.mark.skipif(not DATA, reason="SPARTICLE_REFERENCE_DATA is not set")


@pytest.mark.every_precision
def test_a_simulation_from_a_pdb_file(tmp_path, target):
    field = app.ForceField("amber14-all.xml", "amber14/tip4pew.xml")
    solution = app.Modeller(app.Topology(), [])
    solution.addSolvent(field, model="tip4pew", boxSize=mm.Vec3(2.4, 2.4, 2.4), ionicStrength=0.5 * unit.molar)
    with (tmp_path / "salt.pdb").open("w") as file:
        app.PDBFile.writeFile(solution.topology, solution.positions, file)

    sparticle_openmm.enable()
    pdb = app.PDBFile(str(tmp_path / "salt.pdb"))
    system = field.createSystem(pdb.topology, nonbondedMethod=app.PME, constraints=app.HBonds)
    system.addForce(mm.MonteCarloBarostat(1, 300))
    integrator = mm.LangevinMiddleIntegrator(300, 10, 0.002)
    simulation = app.Simulation(pdb.topology, system, integrator, mm.Platform.getPlatform(target[0]), target[1])
    simulation.context.setPositions(pdb.positions)
    simulation.minimizeEnergy(maxIterations=50)
    simulation.reporters.append(app.StateDataReporter(str(tmp_path / "log.csv"), 100, temperature=True))
    simulation.step(600)

    assert 250 < np.loadtxt(tmp_path / "log.csv")[-1] < 330
    assert_right(Case(system, plain(pdb.positions)), simulation.context)


def read(*path):
    return lzma.decompress(Path(DATA, "data", *path).read_bytes()).decode()


@with_data
@pytest.mark.parametrize("name", ["charmm36", "opls"])
def test_force_fields_with_custom_forces(name):
    system, state = (
        mm.XmlSerializer.deserialize(read("openmm", name, f"{part}.xml.xz")) for part in ("system", "coordinates")
    )
    system.setDefaultPeriodicBoxVectors(*state.getPeriodicBoxVectors())
    assert_right(Case(system, plain(state.getPositions(asNumpy=True))))


@with_data
@pytest.mark.parametrize("name", ["dhfr", "apoa1"])
def test_proteins(name, tmp_path):
    (tmp_path / "state.rst7").write_text(read("proteins", f"{name}.rst7.xz"))
    positions = plain(app.AmberInpcrdFile(str(tmp_path / "state.rst7")).getPositions(asNumpy=True))
    assert_right(Case(mm.XmlSerializer.deserialize(read("proteins", f"{name}.xml.xz")), positions))
