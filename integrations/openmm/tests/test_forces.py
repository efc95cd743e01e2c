"""Forces and energies of each model that the plugin covers, against OpenMM's Reference platform."""

import numpy as np
import openmm as mm
import pytest
import sparticle_openmm
from systems import (
    CUBE,
    SKEWED,
    Force,
    add_repulsion,
    assert_agree,
    assert_ours,
    assert_right,
    fluid,
    force_error,
    make_polydisperse,
    methods,
    plain,
    results,
)

boxes = pytest.mark.parametrize("box", [CUBE, SKEWED], ids=["cube", "skewed"])


@methods
@boxes
@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("deterministic", ["false", "true"])
@pytest.mark.every_precision
def test_each_model(method, box, switched, deterministic):
    case = fluid(method, box, seed=method + 10 * switched)
    case.force.setUseSwitchingFunction(switched)
    case.force.setSwitchingDistance(0.4)
    case.force.setReactionFieldDielectric(20)
    assert_right(case, case.context(DeterministicForces=deterministic))


@pytest.mark.parametrize("method", [Force.PME, Force.LJPME])
@pytest.mark.parametrize("tolerance", [2e-3, 5e-4, 1e-4, 2e-5])
@pytest.mark.parametrize("charge_scale", [1, 0.2])
def test_is_at_least_as_accurate_as_openmm(method, tolerance, charge_scale):
    case = fluid(method, SKEWED, tolerance=tolerance)
    for index in range(case.force.getNumParticles()):
        charge, sigma, epsilon = case.force.getParticleParameters(index)
        case.force.setParticleParameters(index, charge_scale * charge, sigma, epsilon)
    exact = results(case.converged().context("Reference"))[1]
    context = case.context()
    error = force_error(results(context)[1], exact)
    assert error < min(tolerance, force_error(results(case.context(plugin=False))[1], exact))
    assert_ours(context)


@methods
@pytest.mark.parametrize("switched", [False, True])
def test_dispersion_correction(method, switched):
    case = fluid(method)
    case.force.setUseSwitchingFunction(switched)
    case.force.setSwitchingDistance(0.5)
    energies = {}
    for corrected in (True, False):
        case.force.setUseDispersionCorrection(corrected)
        energies[corrected] = np.array([results(case.context(platform))[0] for platform in (None, "Reference")])
    ours, theirs = energies[True] - energies[False]
    assert ours == pytest.approx(theirs, abs=0.01)
    assert theirs == 0 if method == Force.LJPME else theirs < -10


@methods
@boxes
@pytest.mark.parametrize("periodic", [False, True])
def test_exceptions_across_the_boundary_and_far_apart(method, box, periodic):
    case = fluid(method, box)
    random = np.random.default_rng(2)
    case.positions += random.integers(-1, 2, case.positions.shape) @ box
    for first, second in 4 * random.permutation(len(case.positions) // 4).reshape(-1, 2):
        case.force.addException(first, second, *random.choice([0, 1]) * np.array([0.3, 0.2, 0.5]))
    case.force.setExceptionsUsePeriodicBoundaryConditions(periodic)
    # A stretched exception leaves a part of the mesh's force, so the reference needs the same split.
    tolerance = 2e-5
    case.force.setEwaldErrorTolerance(tolerance)
    context = case.context()
    assert_agree(context, case.context("Reference"), 5 * tolerance)
    assert_ours(context)


@methods
def test_the_most_skewed_box_of_two_cutoffs_against_openmms_own_kernel(method):
    case = fluid(method, np.array([[2.6, 0, 0], [1.3, 2.5, 0], [-1.3, 1.25, 2.4]]), tolerance=2e-5)
    case.force.setCutoffDistance(1.2)
    context = case.context()
    assert_agree(context, case.context(plugin=False), 1e-4)
    assert_ours(context)


@methods
@pytest.mark.parametrize("kept", [(1, 1, 0), (0, 1, 1), (1, 0, 1)], ids=["no epsilon", "no charge", "no sigma"])
def test_a_missing_term(method, kept):
    case = fluid(method)
    for index in range(case.force.getNumParticles()):
        case.force.setParticleParameters(index, *plain(case.force.getParticleParameters(index)) * kept)
    assert_right(case)


@pytest.mark.parametrize("method", [Force.CutoffPeriodic, Force.PME])
def test_a_type_for_each_of_5000_particles(method):
    case = fluid(method, CUBE * 11 / 6, side=11)
    make_polydisperse(case.force)
    assert_right(case)


@pytest.mark.parametrize("kind", ["droplet", "few ions", "two ions", "melted crystal"])
def test_uneven_systems_are_as_accurate_as_openmm(kind):
    case = fluid()
    if kind == "droplet":
        case.positions -= np.repeat(np.floor(case.positions[::4] / 2.6) * 2.6, 4, axis=0)
        case.system.setDefaultPeriodicBoxVectors(*2.5 * CUBE)
    else:
        for index in range(len(case.positions)):
            charge = {"few ions": index % 44 == 0, "two ions": index in (0, 5)}.get(kind, 1) * (-1) ** index
            case.force.setParticleParameters(index, charge, 0.2, 0)
    context = case.context()
    if kind == "melted crystal":
        context.setPositions(np.indices((12, 12, 6)).reshape(3, -1).T / (12, 12, 6) @ CUBE)
        results(context)
        context.setPositions(case.positions)
    exact = results(case.converged().context("Reference"))[1]
    assert force_error(results(context)[1], exact) < force_error(results(case.context(plugin=False))[1], exact)
    assert_ours(context)


@methods
def test_virtual_sites_even_on_top_of_an_atom(method):
    case = fluid(method)
    count = len(case.positions)
    for number, first in enumerate(range(0, count, 4)):
        site = case.system.addParticle(0)
        weight = 0.3 if number % 2 or method == Force.LJPME else 0  # Under LJ-PME, the Reference platform gives NaN.
        case.system.setVirtualSite(site, mm.TwoParticleAverageSite(first, first + 1, 1 - weight, weight))
        case.force.addParticle(0.4 - number % 3 * 0.4, 1, 0)
        for atom in range(first, first + 4):
            case.force.addException(site, atom, 0, 1, 0)
    case.positions = np.vstack([case.positions, np.zeros((count // 4, 3))])
    assert_right(case)


@pytest.mark.parametrize("deterministic", ["false", "true"])
@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.every_precision
def test_direct_and_reciprocal_groups_each_equal_openmms(deterministic, switched):
    case = fluid(box=SKEWED)
    case.force.setForceGroup(3)
    case.force.setReciprocalSpaceForceGroup(5)
    case.force.setUseSwitchingFunction(switched)
    case.force.setSwitchingDistance(0.4)
    context, stock = case.context(DeterministicForces=deterministic), case.context(plugin=False)
    for groups in ({3}, {5}, {3, 5}):
        assert_agree(context, stock, 2e-5, groups)
    assert case.force.getPMEParametersInContext(context) == case.force.getPMEParametersInContext(stock)
    energy, forces = results(context, {0})
    assert energy == 0 and not forces.any()
    assert_ours(context)


@pytest.mark.parametrize("direct", [True, False])
def test_a_given_split_and_grid_give_openmms_own_numbers(direct):
    case = fluid(box=SKEWED)
    case.force.setPMEParameters(2.5, 17, 18, 19)
    case.force.setIncludeDirectSpace(direct)
    context = case.context()
    assert case.force.getPMEParametersInContext(context) == [2.5, 18, 18, 20]
    assert "18 x 18 x 20" in sparticle_openmm.status(context).reason
    assert_agree(context, case.context(plugin=False), 2e-5)
    assert_ours(context)


def test_custom_forces_and_a_second_nonbonded_force_beside_it():
    case = fluid()
    second = fluid(Force.CutoffPeriodic, seed=2)
    custom = add_repulsion(case)
    custom.setCutoffDistance(0.9)
    custom.setForceGroup(1)
    case.system.addForce(mm.XmlSerializer.clone(second.force))
    assert_right(case)


def test_interaction_groups_beside_it():
    case = fluid(box=CUBE * 10 / 6, side=10)
    add_repulsion(case).addInteractionGroup(range(200), range(200, 4000))
    context = case.context()
    assert_right(case, context)
    context.setPositions(np.roll(case.positions, 400, axis=0))
    assert_right(case, context)


def test_the_reciprocal_part_alone_beside_a_force_with_another_cutoff():
    case = fluid()
    case.force.setIncludeDirectSpace(False)
    add_repulsion(case).setCutoffDistance(0.9)
    context = case.context()
    assert_agree(context, case.context(plugin=False), 2e-5)
    assert_ours(context)


@pytest.mark.only("CPU")
def test_a_force_that_is_not_periodic_stays_so_beside_it():
    case = fluid()
    custom = mm.CustomNonbondedForce("500 * exp(-10 * r)")
    custom.setNonbondedMethod(mm.CustomNonbondedForce.CutoffNonPeriodic)
    for _ in case.positions:
        custom.addParticle([])
    case.system.addForce(custom)
    assert_right(case)


@pytest.mark.every_precision
def test_deterministic_forces_have_the_same_bits_in_each_context_and_on_any_number_of_threads(target):
    case = fluid(box=SKEWED, side=7)
    found = []
    for threads in ("1", "2", "5"):
        context = case.context(DeterministicForces="true", **({"Threads": threads} if target[0] == "CPU" else {}))
        found += [results(context)[1].tobytes() for _ in range(2)]
        assert_ours(context)
    assert len(set(found)) == 1
