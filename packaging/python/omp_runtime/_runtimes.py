"""Finds the OpenMP runtimes in this process, and the libraries that call each."""

from __future__ import annotations

import re
from dataclasses import dataclass

from . import _loader

# Every runtime has one of these. Stubs for serial builds have only `omp_*` routines.
_ENTRY_POINTS = ("GOMP_parallel_start", "__kmpc_fork_call")
_ONLY_OURS = "ompx_offload_host"
_OPENMP_NAMES = re.compile(rb"GOMP_|__kmpc_|omp_")


@dataclass(frozen=True)
class Runtime:
    """An OpenMP runtime that this process has loaded."""

    path: str
    is_ours: bool
    libraries: tuple[str, ...]
    """The paths of the files whose OpenMP calls go to it."""


def loaded() -> tuple[Runtime, ...]:
    files = _loader.loaded_files()
    runtimes = [file for file in files if any(map(file.defines, _ENTRY_POINTS))]
    providers = {file.path: file.providers(_OPENMP_NAMES) for file in files if runtimes and file not in runtimes}
    return tuple(
        Runtime(
            runtime.path,
            runtime.defines(_ONLY_OURS),
            tuple(path for path, bound_to in providers.items() if runtime in bound_to),
        )
        for runtime in runtimes
    )


def ours_comes_first() -> bool:
    """Whether libraries that are loaded from now on bind to our runtime."""
    ours = _loader.first_to_define(_ONLY_OURS)
    return ours is not None and all(_loader.first_to_define(name) == ours for name in _ENTRY_POINTS)
