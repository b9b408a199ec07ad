"""Does to a running process what ``omp run`` does to a new one."""

from __future__ import annotations

import ctypes
import os

from . import _command, _runtimes
from ._errors import Error, OtherRuntimeError

TOOL_VARIABLE = "OMP_TOOL_LIBRARIES"
# How many of its users an error names for one runtime.
_LIBRARIES_NAMED = 3


def activate(*, profiling: bool = True) -> None:
    """Puts this runtime in place for every library imported from now on, and for child processes.

    Calling it again, or under ``omp run``, does no harm.

    Args:
        profiling: Whether to keep `profile` possible. The profiler can join only as the runtime starts, and even when
            idle it slows the smallest regions and tasks.

    Raises:
        OtherRuntimeError: An earlier import has brought in another OpenMP runtime. Nothing is changed then.
    """
    put_in_place(profiling)


def put_in_place(profiling: bool) -> str:
    """Activates, and gives the profiler's path."""
    runtimes = _runtimes.loaded()
    others = [runtime for runtime in runtimes if not runtime.is_ours]
    # Being loaded first is enough, since the loader binds a library as it is imported, and never again.
    if others and not _runtimes.ours_comes_first():
        raise OtherRuntimeError(_too_late(others))

    entries = os.fsdecode(_command.output("env", "--null")).split("\0")[:-1]
    variables = dict(entry.split("=", 1) for entry in entries)
    folder = variables["LD_LIBRARY_PATH"].split(":")[0]
    unpacked, *forwarders = (file for file in variables["LD_PRELOAD"].split(":") if os.path.dirname(file) == folder)
    profiler = os.path.join(folder, "profiler.so")
    if profiling and not os.environ.get(TOOL_VARIABLE):
        # Ahead of the runtime, which takes the first tool that it finds loaded. A variable would reach children too.
        _load(profiler)
    # A second copy of our runtime, beside that of another installation, would be a second pool of threads.
    _load(next((runtime.path for runtime in runtimes if runtime.is_ours), unpacked))
    for forwarder in forwarders:
        _load(forwarder)
    os.environ.update(variables)
    return profiler


def _too_late(others: list[_runtimes.Runtime]) -> str:
    lines = ["Another OpenMP runtime is already in use, and cannot be replaced in a running process:"]
    for runtime in others:
        lines.append(f"  {runtime.path}")
        lines += [f"    used by {library}" for library in runtime.libraries[:_LIBRARIES_NAMED]]
        if len(runtime.libraries) > _LIBRARIES_NAMED:
            lines.append(f"    and by {len(runtime.libraries) - _LIBRARIES_NAMED} more")
    lines.append(
        "Call omp_runtime.activate() before importing them; in a notebook, restart the kernel first. "
        "Or start Python with `omp run -- python`."
    )
    return "\n".join(lines)


def _load(library: str) -> None:
    # The loader searches global libraries before a library's own dependencies, so this works as a preload does.
    try:
        ctypes.CDLL(library, os.RTLD_GLOBAL)
    except OSError as cause:
        raise Error(f"Cannot load the runtime: {cause}") from cause
