"""Puts a Python process on the omp runtime, where it cannot be started through ``omp run``.

import omp_runtime

omp_runtime.activate()  # Before any library that uses OpenMP is imported.
import sklearn.cluster

with omp_runtime.profile() as report:
    ...
print(report)
"""

from ._activate import activate
from ._errors import Error, OtherRuntimeError
from ._info import Info, Machine, Setting, info
from ._profile import profile
from ._report import Report
from ._runtimes import Runtime

__all__ = [
    "Error",
    "Info",
    "Machine",
    "OtherRuntimeError",
    "Report",
    "Runtime",
    "Setting",
    "activate",
    "info",
    "profile",
]
