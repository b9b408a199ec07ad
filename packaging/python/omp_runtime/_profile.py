"""Profiles one block of a running process."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from ._activate import TOOL_VARIABLE, put_in_place
from ._errors import Error
from ._report import Report
from ._sampler import sampling

# Commands of `omp_control_tool`. The last is our profiler's own, and takes a folder.
_RESUME, _PAUSE, _END, _BEGIN = 1, 2, 4, 64
# Its results.
_SUCCESS, _NO_TOOL = 0, -2


@contextlib.contextmanager
def profile(*, show: bool = True) -> Iterator[Report]:
    """Records the OpenMP work of all of this process's threads during a ``with`` block. It calls `activate` first.

    Args:
        show: Whether a notebook shows the report when the block ends.

    Raises:
        OtherRuntimeError: As from `activate`.
        Error: The runtime has started without the profiler, or is being profiled already.
    """
    profiler = put_in_place(profiling=False)
    report, owner = Report(), os.getpid()

    def is_ours() -> bool:
        # A child that was forked in the block leaves it too, but the records are its parent's.
        return os.getpid() == owner and not sys.is_finalizing()

    def complete(records: Path) -> None:
        if is_ours():
            report._complete(records)
            if show:
                _show_in_notebook(report)

    with _folder(is_ours) as records, _recording(profiler, records, then=complete):
        # The time that the sampler takes to start and stop is not the block's.
        _control(_PAUSE)
        with sampling(records):
            _control(_RESUME)
            try:
                yield report
            finally:
                _control(_PAUSE)


@contextlib.contextmanager
def _folder(is_ours: Callable[[], bool]) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="omp-profile-"))
    try:
        yield folder
    finally:
        if is_ours():
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _recording(profiler: str, records: Path, then: Callable[[Path], None]) -> Iterator[None]:
    """`then` is given the finished records, also if the block has raised."""
    _begin(profiler, os.fsencode(records))
    try:
        yield
    finally:
        _control(_END)
        then(records)


def _begin(profiler: str, folder: bytes) -> None:
    # If this is the process's first OpenMP call, the runtime now looks for a tool. Children need none.
    is_unset = not os.environ.get(TOOL_VARIABLE)
    if is_unset:
        os.environ[TOOL_VARIABLE] = profiler
    try:
        result = _control(_BEGIN, folder)
    finally:
        if is_unset:
            del os.environ[TOOL_VARIABLE]
    if result == _NO_TOOL:
        raise Error(
            "The runtime has started without the profiler, which cannot join later. Call omp_runtime.activate() before "
            "importing any library that uses OpenMP, without profiling=False or OMP_TOOL=disabled."
        )
    if result != _SUCCESS:
        raise Error(
            "Cannot start a profile: the process is being watched already, by an enclosing profile(), by `omp profile` "
            f"or by another tool; or the profiler cannot write in {os.fsdecode(folder)}."
        )


def _control(command: int, argument: bytes | None = None) -> int:
    return int(ctypes.CDLL(None).omp_control_tool(command, 0, ctypes.c_char_p(argument)))


def _show_in_notebook(report: Report) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        ipython.display.display(report)
