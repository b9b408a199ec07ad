"""Runs commands as a user of the installed package, with a home of their own and a bare environment."""

import shutil
import subprocess
import textwrap
from pathlib import Path

PRELUDE = """\
import ctypes, os, subprocess, sys
import omp_runtime

def load(name):
    library = ctypes.CDLL(os.path.abspath(name))
    library.runtime.restype = ctypes.c_char_p
    return library

def is_ours(path):
    return os.fsdecode(path).startswith(os.environ["HOME"] + "/.cache/omp-runtime/")
"""


class Sandbox:
    def __init__(self, prefix: Path, programs: Path, folder: Path) -> None:
        shutil.copytree(programs, folder, dirs_exist_ok=True)
        self.prefix = prefix
        self.folder = folder
        self.environment = {"PATH": f"{prefix}/bin", "HOME": str(folder), "OMP_NUM_THREADS": "3"}

    def run(self, *words: str | Path, status: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = self.environment | variables
        done = subprocess.run(
            words, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        return done

    def python(self, code: str, *launcher: str, **variables: str) -> str:
        """Runs ``code`` after the prelude, and gives its output. It ends with a mark, lest it pass by leaving early."""
        (self.folder / "script.py").write_text(f"{PRELUDE}\n{textwrap.dedent(code)}\nprint(end='$')\n")
        output = self.run(*launcher, "python", "script.py", status=0, **variables).stdout
        assert output.endswith("$")
        return output.rstrip("$")

    def is_our_team(self, output: str) -> bool:
        """Whether `program` has printed this, after running on the unpacked runtime."""
        return output.startswith(f"3 {self.folder}/.cache/omp-runtime/")
