"""Runs OpenMM's NonbondedForce on sparticle's kernels. Call `enable()` before you create a Context or a Simulation."""

from dataclasses import dataclass
from importlib import import_module, resources, util

import openmm
import openmm.version

__all__ = ["Status", "disable", "enable", "status"]

_built_for = (resources.files(__name__) / "openmm_version.txt").read_text()
if openmm.version.short_version != _built_for:
    raise ImportError(
        f"sparticle_openmm was built for OpenMM {_built_for}, but this is OpenMM {openmm.version.short_version}. "
        f"Install OpenMM {_built_for}, or build sparticle_openmm again with pip's --no-build-isolation."
    )

# Only now is it safe to load code that relies on the layout of OpenMM's classes. A platform's module also needs that
# platform's library, which OpenMM has loaded if it lists the platform.
_platforms = [openmm.Platform.getPlatform(index).getName() for index in range(openmm.Platform.getNumPlatforms())]
_modules = {
    platform: import_module(module, __name__)
    for platform, module in [("CPU", "._cpu"), ("CUDA", "._cuda")]
    if platform in _platforms and util.find_spec(module, __name__)
}


@dataclass(frozen=True)
class Status:
    """Whose kernel a Context uses. It is true if that is sparticle's, for each of the Context's NonbondedForces."""

    in_use: bool
    reason: str
    handed_over: int = 0
    """How many single evaluations went to OpenMM's kernel, because sparticle's refused them."""

    def __bool__(self) -> bool:
        return self.in_use

    def __str__(self) -> str:
        return self.reason


def enable() -> None:
    """Has the Contexts that are created or reinitialized from now on use sparticle's kernel where they can."""
    for module in _modules.values():
        module.set_enabled(True)


def disable() -> None:
    """Undoes `enable()`. Contexts that exist keep the kernel that they have."""
    for module in _modules.values():
        module.set_enabled(False)


def status(context: openmm.Context) -> Status:
    """Says whose kernel computes the Context's NonbondedForce, and why."""
    if not isinstance(context, openmm.Context):
        raise TypeError(f"status() takes a Context, such as simulation.context, not a {type(context).__name__}")
    platform = context.getPlatform().getName()
    if platform in _modules and (reports := _modules[platform].reports(int(context.this))):
        each = [Status(*report) for report in reports]
        return Status(all(each), "\n".join(map(str, each)), sum(one.handed_over for one in each))
    if not any(isinstance(force, openmm.NonbondedForce) for force in context.getSystem().getForces()):
        return Status(False, "The System has no NonbondedForce of its own.")
    if platform == "CUDA" and platform not in _modules:
        return Status(False, "OpenMM's kernel: the plugin was built without CUDA. Install it with nvcc on the PATH.")
    if platform not in _modules:
        return Status(False, f"OpenMM's kernel: the platform is {platform}, and the plugin covers only CUDA and CPU.")
    return Status(False, "OpenMM's kernel: sparticle_openmm.enable() was not in force when the Context was created.")
