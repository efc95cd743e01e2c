"""The CUDA platform swaps molecules that are alike, and wraps them into the box."""

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm
from systems import CUBE, Case, add_repulsion, assert_right, force_error, plain, results, stable_fluid

pytestmark = pytest.mark.only("CUDA")


def alike_molecules():
    case = stable_fluid()
    for index in range(len(case.positions)):
        case.force.setParticleParameters(index, [0.3, -0.3, 0.1, -0.1][index % 4], 0.24, 0.6)
    bonds = case.system.getForce(1)
    for index in range(bonds.getNumBonds()):
        bonds.setBondParameters(index, *bonds.getBondParameters(index)[:2], 0.113, 2e5)
    return case


@pytest.mark.every_precision
@pytest.mark.parametrize("sorted_often", [False, True])
def test_molecules_that_come_to_differ(sorted_often):
    case = alike_molecules()
    if sorted_often:
        add_repulsion(case)  # It needs the platform's neighbour list, and so a sort every 250 steps.
    force = case.force
    for name in ("first", "second"):
        force.addGlobalParameter(name, 0)
    for index in range(0, 200, 4):
        if index % 8:
            force.addParticleParameterOffset("first", index, 0.2, 0, 0)
        force.addParticleParameterOffset("second", index, 0.1, 0, 0)
    force.addExceptionParameterOffset("first", force.getNumExceptions() - 1, 0.1, 0, 0)
    context = case.context(integrator=mm.LangevinMiddleIntegrator(300, 5, 0.002))
    context.getIntegrator().step(300)
    context.setParameter("first", 1)
    assert_right(case, context)

    force.setParticleParameters(400, -0.5, 0.24, 0.6)
    force.setExceptionParameters(900, *force.getExceptionParameters(900)[:2], 0.2, 0.1, 0.5)
    force.updateParametersInContext(context)
    assert_right(case, context)
    context.getIntegrator().step(5100)
    assert_right(case, context)

    other = case.context(integrator=mm.LangevinMiddleIntegrator(300, 5, 0.002))
    other.loadCheckpoint(context.createCheckpoint())
    assert_right(case, other)


def test_molecules_that_travel_far_are_wrapped_and_keep_their_precision():
    """Unwrapped, a float 2,000 nm away is off by 1e-4 nm, and the forces by over 1e-3."""
    case = alike_molecules()
    context = case.context()
    context.setPositions(case.positions + 770 * CUBE.sum(axis=0))
    context.getIntegrator().step(5000)
    assert np.abs(plain(context.getState(positions=True).getPositions(asNumpy=True))).min() > 1900
    assert_right(case, context)


@pytest.mark.parametrize("apart", [False, True])
def test_a_failure_that_nobody_waited_for_does_not_outlast_its_cause(apart):
    case = alike_molecules()
    case.force.setReciprocalSpaceForceGroup(1 if apart else -1)
    groups = {1 if apart else 0}
    context = case.context()
    expected = results(context, groups)[1]
    spoiled = case.positions.copy()
    spoiled[5] = np.nan if apart else spoiled[9]
    context.setPositions(spoiled)
    assert np.abs(plain(context.getState(forces=True, groups=groups).getForces(asNumpy=True))[5]).max() > 1e9
    context.setPositions(case.positions)
    for _ in range(3):
        found = plain(context.getState(forces=True, groups=groups).getForces(asNumpy=True))
        assert force_error(found, expected) < 2e-3
    assert sparticle_openmm.status(context).handed_over == 1


def test_a_position_that_is_not_a_number_gives_such_an_energy_and_no_error():
    case = alike_molecules()
    context = case.context()
    context.setPositions(np.where(np.arange(len(case.positions))[:, None] == 5, np.nan, case.positions))
    assert np.isnan(results(context)[0])
    context.setPositions(case.positions)
    assert force_error(results(context)[1], results(case.converged().context("Reference"))[1]) < 5e-4


def test_the_force_inside_a_collective_variable():
    case = alike_molecules()
    outer = mm.CustomCVForce("energy")
    outer.addCollectiveVariable("energy", mm.XmlSerializer.clone(case.force))
    system = mm.XmlSerializer.clone(case.system)
    system.removeForce(0)
    system.addForce(outer)
    context = Case(system, case.positions).context()
    context.getIntegrator().step(300)
    case.positions = plain(context.getState(positions=True).getPositions(asNumpy=True))
    assert force_error(results(context)[1], results(case.converged().context("Reference"))[1]) < 5e-4
    assert sparticle_openmm.status(outer.getInnerContext(context))
