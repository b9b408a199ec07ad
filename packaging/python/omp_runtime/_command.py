"""Runs the ``omp`` command that was installed with this package."""

import functools
import importlib.metadata
import subprocess
import sys
from pathlib import Path

from ._errors import Error


@functools.cache
def executable() -> Path:
    """Not from PATH, which a notebook's kernel often has from another environment."""
    site = Path(__file__).absolute().parent.parent
    # `pip install --target` moves the command here, and leaves the list of files wrong.
    candidates = [site / "bin" / "omp"]
    for package in importlib.metadata.distributions(name="omp-runtime", path=[str(site)]):
        candidates += [site / file for file in package.files or [] if file.name == "omp"]
    for candidate in candidates:
        if candidate.is_file():
            return candidate.resolve()
    raise Error(f"The omp command of the package in {site} is missing. Install omp-runtime again.")


def output(*words: str, show_warnings: bool = True) -> bytes:
    """What the command prints. Its warnings go through ``sys.stderr``, so that a notebook shows them."""
    try:
        done = subprocess.run([executable(), *words], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as cause:
        raise Error(f"Cannot run {executable()}: {cause}") from cause
    said = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        raise Error(said.strip() or f"omp {words[0]} ended with status {done.returncode}.")
    if said and show_warnings:
        print(said, end="", file=sys.stderr)
    return done.stdout
