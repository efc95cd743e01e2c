"""Times whole steps of OpenMM with and without the plugin, in turns, and checks the forces.

Prints one row for each: who, workload, milliseconds a step, notes. The steps are 2 fs of Langevin dynamics at 300 K.
"""

import argparse
import copy
import itertools
import lzma
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openmm as mm
import sparticle_openmm
from numpy.typing import NDArray
from openmm import app, unit

WORKLOADS = ["dhfr", "dhfr-npt", "dhfr-ljpme", "dhfr-groups", "apoa1", "apoa1-ljpme", "dhfr-188k"]
LISTS = {"Particles", "Constraints", "Bonds", "Angles", "Torsions", "Exceptions"}
Vectors = NDArray[np.float64]


def nonbonded_of(system: mm.System) -> mm.NonbondedForce:
    return next(force for force in system.getForces() if isinstance(force, mm.NonbondedForce))


def eight_copies(system: mm.System) -> mm.System:
    """Two copies along each edge of the box, of a System with bonds, angles, torsions and a NonbondedForce."""
    tree = ElementTree.fromstring(mm.XmlSerializer.serialize(system))
    for rows in [each for each in tree.iter() if each.tag in LISTS]:
        first = list(rows)
        for number, row in itertools.product(range(1, 8), first):
            shift = number * system.getNumParticles()
            moved = {key: str(int(row.attrib[key]) + shift) for key in ("p1", "p2", "p3", "p4") if key in row.attrib}
            ElementTree.SubElement(rows, row.tag, row.attrib | moved)
    larger = mm.XmlSerializer.deserialize(ElementTree.tostring(tree, encoding="unicode"))
    larger.setDefaultPeriodicBoxVectors(*(2 * edge for edge in system.getDefaultPeriodicBoxVectors()))
    return larger


def load(folder: Path, workload: str) -> tuple[mm.System, Vectors, Vectors]:
    """Returns the System, the positions and the velocities."""
    name, _, variant = workload.partition("-")
    system = mm.XmlSerializer.deserialize(lzma.decompress((folder / f"{name}.xml.xz").read_bytes()).decode())
    with tempfile.NamedTemporaryFile(suffix=".rst7") as file:
        Path(file.name).write_bytes(lzma.decompress((folder / f"{name}.rst7.xz").read_bytes()))
        start = app.AmberInpcrdFile(file.name)
    positions, velocities, edges = (
        np.array(each.value_in_unit_system(unit.md_unit_system))
        for each in (start.positions, start.velocities, unit.Quantity(start.boxVectors))
    )
    system.setDefaultPeriodicBoxVectors(*edges)
    if variant == "188k":
        system = eight_copies(system)
        positions = np.concatenate([positions + corner @ edges for corner in itertools.product(range(2), repeat=3)])
        velocities = np.tile(velocities, (8, 1))
    if variant == "npt":
        system.addForce(mm.MonteCarloBarostat(1, 300, 100))
    if variant == "ljpme":
        nonbonded_of(system).setNonbondedMethod(mm.NonbondedForce.LJPME)
    nonbonded_of(system).setForceGroup(1)
    if variant == "groups":
        nonbonded_of(system).setReciprocalSpaceForceGroup(2)
    return system, positions, velocities


def make_context(system: mm.System, given: argparse.Namespace, plugin: bool) -> mm.Context:
    sparticle_openmm.enable() if plugin else sparticle_openmm.disable()
    properties = {"Precision": given.precision} if given.platform == "CUDA" else {}
    integrator = mm.LangevinMiddleIntegrator(300, 1, 0.002)
    return mm.Context(system, integrator, mm.Platform.getPlatform(given.platform), properties)


def advance(context: mm.Context, steps: int) -> float:
    """Returns the seconds that the steps took."""
    began = time.perf_counter()
    context.getIntegrator().step(steps)
    context.getState(energy=True)  # This waits for a GPU.
    return time.perf_counter() - began


def nonbonded_forces(context: mm.Context) -> Vectors:
    return np.asarray(context.getState(forces=True, groups={1, 2}).getForces(asNumpy=True))


def force_error(context: mm.Context, given: argparse.Namespace) -> float:
    """The relative RMS error of the nonbonded forces now, against OpenMM's own at a hundredth of the tolerance."""
    system = copy.deepcopy(context.getSystem())
    force = nonbonded_of(system)
    force.setEwaldErrorTolerance(force.getEwaldErrorTolerance() / 100)
    finer = make_context(system, given, plugin=False)
    finer.setState(context.getState(positions=True))
    exact = nonbonded_forces(finer)
    return float(np.linalg.norm(nonbonded_forces(context) - exact) / np.linalg.norm(exact))


def compare(workload: str, given: argparse.Namespace) -> None:
    system, positions, velocities = load(given.folder, workload)
    contexts, set_up = {}, {}
    for who in ("openmm", "sparticle"):
        began = time.perf_counter()
        context = contexts[who] = make_context(system, given, plugin=who == "sparticle")
        context.setPositions(positions)
        context.setVelocities(velocities)
        advance(context, 1)
        set_up[who] = time.perf_counter() - began

    steps = given.steps or {"CUDA": 5000, "CPU": 100}[given.platform]
    times: dict[str, list[float]] = {who: [] for who in contexts}
    for _ in range(given.turns):
        for who, context in contexts.items():
            times[who].append(1e3 * advance(context, steps) / steps)

    status = sparticle_openmm.status(contexts["sparticle"])
    errors = {who: force_error(context, given) for who, context in contexts.items()}
    # With the same split and mesh, the errors differ only by chance, as the two trajectories do.
    allowed = errors["openmm"] * (1.05 if workload.endswith("groups") else 1)
    if not status or status.handed_over or not errors["sparticle"] <= allowed:
        raise SystemExit(f"{workload}: the force errors are {errors}. {status}")
    for who, each in times.items():
        print(
            f"{who}\t{workload}\t{np.median(each):.4g}\tspeed-up={np.median(times['openmm']) / np.median(each):.2f} "
            f"force error={errors[who]:.1e} Context and first step={set_up[who]:.2f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has NAME.xml.xz, a System, and NAME.rst7.xz, for dhfr and apoa1")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--platform", choices=["CUDA", "CPU"], default="CUDA")
    parser.add_argument("--precision", choices=["single", "mixed", "double"], default="mixed", help="on CUDA")
    parser.add_argument("--steps", type=int, help="in each turn; by default 5000 on CUDA and 100 on the CPU")
    parser.add_argument("--turns", type=int, default=3, help="the median counts")
    given = parser.parse_args()
    for workload in given.workloads:
        try:
            compare(workload, given)
        except (OSError, mm.OpenMMException) as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
