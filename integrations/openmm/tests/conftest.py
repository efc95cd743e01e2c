"""Each test runs on the CPU platform, and in mixed precision on the CUDA platform if there is a GPU."""

import os

import openmm as mm
import pytest

pytest.register_assert_rewrite("systems")


def has_gpu():
    try:
        return bool(mm.Platform.getPlatform("CUDA").getDevices())
    except mm.OpenMMException:
        return False


def pytest_configure(config):
    config.addinivalue_line("markers", "every_precision: on the CUDA platform, also run in single and double precision")
    config.addinivalue_line("markers", "only(platform): run on no other platform")
    if os.environ.get("SPARTICLE_REQUIRE_GPU") == "1" and not has_gpu():
        raise pytest.UsageError("SPARTICLE_REQUIRE_GPU is 1, but OpenMM's CUDA platform has no GPU")


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    targets = {"CPU": ("CPU", {"Threads": "2"})}
    if has_gpu():
        for precision in ["single", "mixed", "double"] if marked("every_precision") else ["mixed"]:
            targets[f"CUDA-{precision}"] = ("CUDA", {"Precision": precision})
    if only := marked("only"):
        targets = {name: target for name, target in targets.items() if target[0] in only.args}
    metafunc.parametrize("target", targets.values(), ids=targets.keys(), indirect=True)


@pytest.fixture(autouse=True)
def target(request, monkeypatch):
    """The platform under test and its properties, which `Case.context` takes by default."""
    monkeypatch.setattr("systems.Case.target", request.param)
    return request.param
