"""The forces stay right when parameters, the box or the whole state change."""

import concurrent.futures

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm
from systems import (
    CUBE,
    Force,
    assert_agree,
    assert_ours,
    assert_right,
    change_particles,
    fluid,
    methods,
    plain,
    results,
    stable_fluid,
)


@methods
@pytest.mark.every_precision
def test_update_parameters_in_context(method):
    case = fluid(method)
    force, context = case.force, case.context()
    everyone = range(force.getNumParticles())
    results(context)
    for indices, change in [
        (everyone, lambda old: old * [-1.05, 1, 1]),
        (everyone, lambda old: old * [1, 1, 1.5]),
        (everyone, lambda old: old if old[2] > 0 else [old[0], 0.15, 0.3]),  # A type gains a term.
        (everyone[::7], lambda old: old * [1, 0.9, 1]),  # Types split.
        (everyone, lambda old: old * [0, 1, 1]),
        (everyone, lambda old: old + [0.02, 0, 0]),
    ]:
        change_particles(force, indices, change)
        first, second, product, sigma, epsilon = force.getExceptionParameters(2)
        force.setExceptionParameters(2, first, second, -2 * product, sigma, epsilon)
        force.updateParametersInContext(context)
        assert_right(case, context)


def test_changes_that_are_not_sent_or_cannot_be_do_not_count():
    case = fluid()
    context, reference = case.context(), case.converged().context("Reference")
    case.force.setCutoffDistance(0.5)
    case.force.setUseDispersionCorrection(False)
    case.force.updateParametersInContext(context)
    change_particles(case.force, range(100), lambda old: 2 * old)
    assert_agree(context, reference, 5e-4)
    case.force.setExceptionParameters(0, 0, 100, 0, 1, 0)
    with pytest.raises(mm.OpenMMException, match="particle of an exception has changed"):
        case.force.updateParametersInContext(context)
    case.force.addParticle(0, 1, 0)
    with pytest.raises(mm.OpenMMException, match="number of particles has changed"):
        case.force.updateParametersInContext(context)
    assert_agree(context, reference, 5e-4)


@methods
@pytest.mark.parametrize("apart", [False, True])
def test_parameter_offsets(method, apart):
    case = fluid(method)
    force = case.force
    if apart and method != Force.LJPME:
        force.setReciprocalSpaceForceGroup(1)
        force.setEwaldErrorTolerance(1e-4)
    force.addGlobalParameter("charges", 0.5)
    force.addGlobalParameter("sizes", 0)
    for index in range(0, 200, 3):
        force.addParticleParameterOffset("charges", index, 0.3, 0, 0)
        if plain(force.getParticleParameters(index)[2]) > 0:
            force.addParticleParameterOffset("sizes", index, -0.1, -0.02, 0.4)
        force.addExceptionParameterOffset("sizes", index, 0.2, 0, 0)
    context = case.context()
    reference = case.context("Reference") if apart else case.converged().context("Reference")
    for name, value in [("sizes", 0), ("charges", -1), ("sizes", 0.5), ("sizes", 1), ("sizes", 0)]:
        for each in (context, reference):
            each.setParameter(name, value)
        assert_agree(context, reference, 1e-3 if apart else 5e-4)
    force.setParticleParameterOffset(0, "charges", 0, 2, 0, 0)
    force.updateParametersInContext(context)
    context.setParameter("charges", 1)
    reference = case.converged().context("Reference")
    reference.setParameter("charges", 1)
    assert_agree(context, reference, 1e-3 if apart else 5e-4)
    assert_ours(context)


@pytest.mark.parametrize("scale", [(0.3, 0, 0), (0, 0.1, 0.3)], ids=["charge", "size"])
def test_offsets_in_the_middle_of_the_particles_and_exceptions(scale):
    case = fluid()
    case.force.addGlobalParameter("share", 0)
    case.force.addGlobalParameter("fixed", 1)
    case.force.addParticleParameterOffset("fixed", 305, *scale)
    for index in (301, 305, 340):
        case.force.setParticleParameters(index, 0.5, 0.21, 0.4)
        case.force.addParticleParameterOffset("share", index, *scale)
        case.force.addExceptionParameterOffset("share", index, scale[0], 0, scale[2])
    context = case.context()
    for value in (0, 1, 0.5):
        context.setParameter("share", value)
        assert_right(case, context)


def test_the_dispersion_correction_follows_a_new_default_at_an_update():
    case = fluid()
    case.force.addGlobalParameter("depth", 0)
    for index in range(400):
        case.force.addParticleParameterOffset(
            "depth", index, 0, 0, 0.5 * plain(case.force.getParticleParameters(index)[2])
        )
    context = case.context()
    before = results(context)[0]
    case.force.setGlobalParameterDefaultValue(0, 1)
    case.force.updateParametersInContext(context)
    assert results(context)[0] < before - 5
    assert_right(case, context)


@pytest.mark.parametrize("scale", [0.9, 1.002, 1.6])
def test_another_box(scale):
    case = fluid(Force.LJPME)
    context = case.context()
    results(context)
    case.positions *= scale
    context.setPeriodicBoxVectors(*CUBE * scale)
    context.setPositions(case.positions)
    case.system.setDefaultPeriodicBoxVectors(*CUBE * scale)
    assert_right(case, context)


def test_the_energy_does_not_depend_on_what_a_context_has_seen():
    case = fluid()
    case.force.addGlobalParameter("scale", 0)
    for index in range(len(case.positions)):
        case.force.addParticleParameterOffset("scale", index, case.force.getParticleParameters(index)[0], 0, 0)
    fresh, used = case.context(), case.context()
    used.setPositions(np.indices((12, 12, 6)).reshape(3, -1).T / (12, 12, 6) @ CUBE)
    for scale, size in [(-1, 1), (-0.9, 0.9), (2, 1.03), (0, 1)]:
        used.setParameter("scale", scale)
        used.setPeriodicBoxVectors(*size * CUBE)
        results(used)
    used.setPositions(case.positions)
    assert results(used)[0] == pytest.approx(results(fresh)[0], rel=1e-6)
    assert sparticle_openmm.status(used) == sparticle_openmm.status(fresh)


@pytest.mark.parametrize(
    "barostat",
    [
        lambda: mm.MonteCarloBarostat(3000, 300, 5),
        lambda: mm.MonteCarloAnisotropicBarostat([3000] * 3, 300, True, True, True, 5),
        lambda: mm.MonteCarloMembraneBarostat(3000, 0, 300, 0, 0, 5),
        lambda: mm.MonteCarloFlexibleBarostat(3000, 300, 5),
    ],
    ids=["isotropic", "anisotropic", "membrane", "flexible"],
)
def test_a_thousand_steps_with_a_barostat_and_then_a_checkpoint(barostat):
    case = stable_fluid()
    case.force.setCutoffDistance(0.65)
    force = barostat()
    force.setRandomNumberSeed(1)
    case.system.addForce(force)
    integrator = mm.LangevinMiddleIntegrator(300, 5, 0.002)
    integrator.setRandomNumberSeed(1)
    context = case.context(integrator=integrator)
    start = context.createCheckpoint()
    integrator.step(1000)
    assert abs(plain(context.getState().getPeriodicBoxVolume()) / np.linalg.det(CUBE) - 1) > 0.02
    assert_right(case, context)

    other = case.context(integrator=mm.LangevinMiddleIntegrator(300, 5, 0.002))
    results(other)
    other.loadCheckpoint(context.createCheckpoint())
    assert_right(case, other)
    context.loadCheckpoint(start)
    assert_right(case, context)


@pytest.mark.every_precision
def test_energy_is_conserved():
    case = stable_fluid()
    context = case.context()
    context.setVelocitiesToTemperature(300, 1)
    totals = []
    for _ in range(10):
        context.getIntegrator().step(200)
        state = context.getState(energy=True)
        totals.append(plain(state.getPotentialEnergy() + state.getKineticEnergy()))
    assert np.std(totals) < 2e-3 * plain(state.getKineticEnergy())
    assert_ours(context)


def test_contexts_on_several_threads():
    cases = [fluid(seed=seed) for seed in range(3)]
    contexts = [case.context() for case in cases]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda context: context.getIntegrator().step(3), contexts))
    for case, context in zip(cases, contexts, strict=True):
        assert_right(case, context)


def test_reinitialize_follows_enable_and_disable():
    context = fluid().context(plugin=False)
    assert "enable() was not in force" in str(sparticle_openmm.status(context))
    sparticle_openmm.enable()
    assert not sparticle_openmm.status(context)
    context.reinitialize(preserveState=True)
    assert_ours(context)
    sparticle_openmm.disable()
    context.reinitialize(preserveState=True)
    assert not sparticle_openmm.status(context)
