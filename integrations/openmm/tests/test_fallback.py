"""What the plugin does not cover runs on OpenMM's kernel, and `status` says why."""

import concurrent.futures
import subprocess
import sys

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm
from systems import (
    CUBE,
    SKEWED,
    Case,
    Force,
    assert_agree,
    assert_right,
    fluid,
    make_polydisperse,
    methods,
    plain,
    results,
)


def switch_from_zero(force):
    force.setUseSwitchingFunction(True)
    force.setSwitchingDistance(0)
    force.setUseDispersionCorrection(False)


@pytest.mark.parametrize(
    ("method", "change", "reason"),
    [
        (Force.NoCutoff, None, "none of PME"),
        (Force.CutoffNonPeriodic, None, "none of PME"),
        (Force.Ewald, None, "none of PME"),
        (Force.PME, lambda force: force.setEwaldErrorTolerance(5e-6), "ewaldErrorTolerance"),
        (Force.PME, switch_from_zero, "switch_start is 0"),
        (Force.PME, lambda force: force.setPMEParameters(3, 4, 20, 20), "grid is 4 x 20 x 20"),
        (Force.LJPME, lambda force: force.setEwaldErrorTolerance(5e-3), "ewaldErrorTolerance"),
        (Force.LJPME, make_polydisperse, "more than 256"),
        (Force.LJPME, lambda force: force.setReciprocalSpaceForceGroup(1), "parts are apart"),
        (Force.LJPME, lambda force: force.setLJPMEParameters(3, 16, 16, 16), "given PME parameters"),
    ],
)
def test_a_force_that_is_not_covered(method, change, reason):
    case = fluid(method)
    if change:
        change(case.force)
    context = case.context()
    status = sparticle_openmm.status(context)
    assert not status and reason in status.reason
    assert_agree(context, case.context(plugin=False), 1e-5)
    case.force.setParticleParameters(0, 3, 0.2, 0.1)
    case.force.updateParametersInContext(context)
    assert_agree(context, case.context(plugin=False), 1e-5)


def test_status_of_other_contexts():
    case = fluid()
    assert "the platform is Reference" in sparticle_openmm.status(case.context("Reference")).reason
    empty = Case(mm.System(), np.zeros((1, 3)))
    empty.system.addParticle(1)
    assert "no NonbondedForce" in sparticle_openmm.status(empty.context()).reason
    with pytest.raises(TypeError, match="takes a Context"):
        sparticle_openmm.status(case.system)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.every_precision
def test_an_evaluation_that_overflows_is_handed_over(apart):
    case = fluid()
    case.force.setReciprocalSpaceForceGroup(1 if apart else -1)
    case.force.addGlobalParameter("extra", 0)
    case.force.addParticleParameterOffset("extra", 9, 1, 0, 0)
    for index in (0, 4):
        case.force.setParticleParameters(index, 0, 0.25, 0.6)
    clash = case.positions.copy()
    clash[4] = clash[0] + 0.01
    context, stock = case.context(DeterministicForces="true"), case.context(plugin=False)
    for each in (context, stock):
        each.setParameter("extra", 1)
        each.setPositions(clash)
    assert_agree(context, stock, 1e-4)
    others = np.delete(np.arange(len(clash)), [0, 4])
    np.testing.assert_allclose(results(context)[1][others], results(stock)[1][others], rtol=1e-3, atol=2)
    status = sparticle_openmm.status(context)
    assert status.in_use and status.handed_over == 2 and "The cause of the last" in status.reason

    for each in (context, stock):
        each.setPositions(case.positions)
    assert_agree(context, stock, 2e-3)
    assert sparticle_openmm.status(context).handed_over == 2


@pytest.mark.parametrize("deterministic", ["false", "true"])
def test_the_minimizer_survives_a_clash(deterministic):
    case = fluid()
    for index in range(len(case.positions)):
        case.force.setParticleParameters(index, case.force.getParticleParameters(index)[0], 0.24, 0.6)
    for index in range(case.force.getNumExceptions()):
        case.force.setExceptionParameters(index, *case.force.getExceptionParameters(index)[:2], 0, 0.1, 50)
    case.positions[4] = case.positions[0] + 0.02
    context = case.context(DeterministicForces=deterministic)
    assert results(context)[0] > 1e9
    mm.LocalEnergyMinimizer.minimize(context, 10, 200)
    assert results(context)[0] < 0


@methods
def test_a_sigma_that_an_offset_makes_negative_gives_openmms_result(method):
    case = fluid(method, SKEWED)
    case.force.addGlobalParameter("shrink", 0)
    case.force.setParticleParameters(0, 0.1, 0.2, 0.5)
    case.force.addParticleParameterOffset("shrink", 0, 0, -0.3, 0)
    contexts = [case.context(), case.context(plugin=False)]
    for context in contexts:
        context.setParameter("shrink", 1)
    assert_agree(*contexts, 1e-5)
    assert sparticle_openmm.status(contexts[0]).handed_over == 1


def test_a_hand_over_keeps_the_model_and_takes_a_sheared_box():
    case = fluid(Force.LJPME)
    case.force.setUseSwitchingFunction(True)
    case.force.setSwitchingDistance(0.4)
    case.system.addForce(mm.MonteCarloFlexibleBarostat(1, 300))
    case.force.setParticleParameters(0, 0.1, 0.2, 0.5)
    case.force.addGlobalParameter("shrink", 0)
    case.force.addParticleParameterOffset("shrink", 0, 0, -0.3, 0)
    contexts = [case.context(), case.context("CPU", plugin=False)]
    for context in contexts:
        context.setPeriodicBoxVectors(*CUBE + [[0, 0, 0], [0.01, 0, 0], [0, 0, 0]])
        context.setParameter("shrink", 1)
    assert_agree(*contexts, 1e-4)
    assert sparticle_openmm.status(contexts[0]).handed_over == 1


@pytest.mark.only("CPU")
def test_hand_overs_and_status_beside_other_threads():
    case = fluid(side=3)
    case.force.addGlobalParameter("shrink", 0)
    case.force.setParticleParameters(0, 0.1, 0.2, 0.5)
    case.force.addParticleParameterOffset("shrink", 0, 0, -0.3, 0)

    def hand_over(context):
        context.setParameter("shrink", 1)
        context.getIntegrator().step(1)

    contexts = [case.context() for _ in range(24)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        steps = [pool.submit(hand_over, context) for context in contexts]
        while not all(step.done() for step in steps):
            assert all(sparticle_openmm.status(context) for context in [*contexts, case.context()])
    assert [sparticle_openmm.status(context).handed_over for context in contexts] == [1] * 24


def test_a_bad_parameter_is_named_and_can_be_put_right():
    case = fluid()
    context = case.context()
    good = plain(case.force.getParticleParameters(5))
    case.force.setParticleParameters(5, float("nan"), 0.2, 0.1)
    case.force.updateParametersInContext(context)
    assert np.isnan(results(context)[0])
    assert "particle 5 was given" in sparticle_openmm.status(context).reason
    case.force.setParticleParameters(5, *good)
    case.force.updateParametersInContext(context)
    assert_agree(context, case.converged().context("Reference"), 5e-4)
    assert sparticle_openmm.status(context).handed_over == 1

    case.force.setParticleParameters(5, float("inf"), 0.2, 0.1)
    assert "OpenMM's kernel: particle 5 was given" in sparticle_openmm.status(case.context()).reason


def test_a_box_that_is_too_small_is_an_error_and_the_context_lives_on():
    case = fluid()
    context = case.context()
    context.setPeriodicBoxVectors(*np.diag([2.6, 1.4, 2.6]))
    with pytest.raises(mm.OpenMMException, match="less than twice the nonbonded cutoff"):
        results(context)
    context.setPeriodicBoxVectors(*CUBE)
    assert_right(case, context)


@pytest.mark.only("CPU")
def test_another_version_of_openmm_is_refused_at_import():
    script = "import openmm.version; openmm.version.short_version = '9.0.0'; import sparticle_openmm"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert run.returncode == 1 and "but this is OpenMM 9.0.0" in run.stderr
