"""Seeded random systems, and their evaluation with the plugin, without it, and by OpenMM's Reference platform."""

import copy
import itertools
from dataclasses import dataclass

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm

Force = mm.NonbondedForce
CUBE = np.diag([2.6, 2.6, 2.6])
# The Reference platform of OpenMM 8.6.1 misses pairs in some boxes that are more skewed, or that are under
# three cut-offs wide.
SKEWED = np.array([[2.6, 0, 0], [0.8, 2.5, 0], [-0.7, 0.6, 2.4]])
# Stiff bonds are in a group that is not compared, since OpenMM's own rounding of them would hide our error.
BONDS = 30
COMPARED = (1 << BONDS) - 1
methods = pytest.mark.parametrize("method", [Force.CutoffPeriodic, Force.PME, Force.LJPME], ids=["rf", "pme", "ljpme"])


@dataclass
class Case:
    system: mm.System
    positions: np.ndarray
    target = None  # conftest.py sets it for each test.

    @property
    def force(self):
        return next(force for force in self.system.getForces() if isinstance(force, Force))

    def context(self, platform=None, plugin=True, integrator=None, **properties):
        sparticle_openmm.enable() if plugin else sparticle_openmm.disable()
        if platform is None:
            platform, properties = self.target[0], self.target[1] | properties
        integrator = integrator or mm.VerletIntegrator(0.001)
        context = mm.Context(self.system, integrator, mm.Platform.getPlatform(platform), properties)
        context.setPositions(self.positions)
        context.computeVirtualSites()
        return context

    def converged(self):
        """The same case with meshes too fine to matter. Dispersion keeps its split, which its energy depends on."""
        finer = Case(copy.deepcopy(self.system), self.positions)
        force = finer.force
        cutoff = plain(force.getCutoffDistance())
        edges = np.linalg.norm(plain(self.system.getDefaultPeriodicBoxVectors()), axis=1)

        def grid(alpha, points):
            return [8 * int(np.ceil(points * alpha * edge / 8)) for edge in edges]

        alpha = np.sqrt(-np.log(2 * force.getEwaldErrorTolerance())) / cutoff
        force.setLJPMEParameters(alpha, *grid(alpha, 5))
        force.setPMEParameters(3.7 / cutoff, *grid(3.7 / cutoff, 7))
        return finer


def plain(quantity):
    """Without its unit, in nm, ps and kJ/mol."""
    if isinstance(quantity, list):
        return np.array([plain(item) for item in quantity])
    return quantity.value_in_unit_system(mm.unit.md_unit_system)


def fluid(method=Force.PME, box=CUBE, seed=1, side=6, tolerance=5e-4):
    """Whole chains of four particles, in and around the box, with a net charge, exclusions and 1-4 exceptions."""
    random = np.random.default_rng(seed)
    system, force = mm.System(), Force()
    system.setDefaultPeriodicBoxVectors(*box)
    force.setNonbondedMethod(method)
    force.setCutoffDistance(0.75)
    force.setEwaldErrorTolerance(tolerance)
    types = [(0.25, 0.6), (0.2, 0.2), (1.0, 0.0), (0.22, 0.9)]
    shape = np.array([[-1, -1, -1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]]) * 0.04
    positions, bonds = [], []
    for place in itertools.product(range(side), repeat=3):
        centre = (np.array(place) / side + random.integers(-1, 2, 3)) @ box + random.uniform(-0.02, 0.02, 3)
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
        charges = random.uniform(-0.8, 0.8, 4)
        for corner, charge in zip(shape @ turn, charges - 0.9 * charges.mean(), strict=True):
            positions.append(centre + corner)
            system.addParticle(12)
            force.addParticle(charge, *types[random.integers(len(types))])
        bonds += [(len(positions) - k, len(positions) - k + 1) for k in (4, 3, 2)]
    force.createExceptionsFromBonds(bonds, 0.5, 0.5)
    for index in range(force.getNumExceptions()):
        first, second, product, _, epsilon = force.getExceptionParameters(index)
        force.setExceptionParameters(index, first, second, product, 0.1, epsilon)
    system.addForce(force)
    return Case(system, np.array(positions))


def change_particles(force, indices, change):
    for index in indices:
        force.setParticleParameters(index, *change(plain(force.getParticleParameters(index))))


def stable_fluid():
    """A fluid that can be simulated: bonded molecules, and no charge without a core."""
    case = fluid()
    change_particles(case.force, range(len(case.positions)), lambda old: [0.5 * old[0], 0.24, 0.6])
    bonds = mm.HarmonicBondForce()
    for index in range(case.force.getNumExceptions()):
        first, second, *_ = case.force.getExceptionParameters(index)
        case.force.setExceptionParameters(index, first, second, 0, 1, 0)
        bonds.addBond(first, second, np.linalg.norm(case.positions[first] - case.positions[second]), 2e5)
    bonds.setForceGroup(BONDS)
    case.system.addForce(bonds)
    return case


def add_repulsion(case):
    custom = mm.CustomNonbondedForce("50 * exp(-10 * r)")
    custom.setNonbondedMethod(mm.CustomNonbondedForce.CutoffPeriodic)
    custom.setCutoffDistance(case.force.getCutoffDistance())
    for _ in case.positions:
        custom.addParticle([])
    for index in range(case.force.getNumExceptions()):
        custom.addExclusion(*case.force.getExceptionParameters(index)[:2])
    case.system.addForce(custom)
    return custom


def make_polydisperse(force):
    for index in range(force.getNumParticles()):
        force.setParticleParameters(index, force.getParticleParameters(index)[0], 0.2 + 1e-5 * index, 0.5)


def results(context, groups=COMPARED):
    state = context.getState(energy=True, forces=True, groups=groups)
    return plain(state.getPotentialEnergy()), plain(state.getForces(asNumpy=True))


def force_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def assert_ours(context):
    status = sparticle_openmm.status(context)
    assert status.in_use and status.handed_over == 0, status.reason


def assert_agree(context, reference, tolerance, groups=COMPARED):
    """The energy's terms cancel, so its error is held against the work of the RMS force over 0.001 nm a particle."""
    (energy, forces), (true_energy, true_forces) = results(context, groups), results(reference, groups)
    assert force_error(forces, true_forces) < tolerance
    scale = 1e-3 * np.linalg.norm(true_forces) * np.sqrt(len(forces))
    assert abs(energy - true_energy) < tolerance * max(abs(true_energy), scale)


def assert_right(case, context=None):
    """Checks that our kernel is in use, and within the tolerance of the exact sum for the Context's present state."""
    context = context or case.context()
    reference = case.converged().context("Reference")
    state = context.getState(positions=True, parameters=True)
    reference.setPeriodicBoxVectors(*state.getPeriodicBoxVectors())
    reference.setPositions(state.getPositions(asNumpy=True))
    for name, value in state.getParameters().items():
        reference.setParameter(name, value)
    has_mesh = case.force.getNonbondedMethod() != Force.CutoffPeriodic
    assert_agree(context, reference, case.force.getEwaldErrorTolerance() if has_mesh else 2e-5)
    assert_ours(context)
