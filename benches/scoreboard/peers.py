#!/usr/bin/env python3
"""Installs the peer runtimes, and points a built program at any one runtime.

It needs apt-get, micromamba and pip. The peers go into $OMP_PEERS, or ~/.cache/omp-peers. score.py imports it.
"""

import os
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ.get("OMP_PEERS", Path.home() / ".cache/omp-peers"))
COMPILERS = {"clang": "clang-22", "gcc": "gcc"}
PEERS = {
    "libomp": HOME / "llvm/lib/libomp.so",
    "libgomp": HOME / "gcc/lib/libgomp.so.1.0.0",
    "intel": HOME / "intel/lib/libiomp5.so",
}
SONAMES = ("libomp.so", "libomp.so.5", "libgomp.so.1", "libiomp5.so")


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, stdout=subprocess.DEVNULL)


def install_debian(*packages: str) -> None:
    if subprocess.run(["dpkg", "-s", *packages], check=False, capture_output=True).returncode:
        run("apt-get", "update")
        run("apt-get", "install", "-y", "--no-install-recommends", *packages)


def install() -> None:
    install_debian("clang-22", "libomp-22-dev")
    # Debian's libomp-22-dev links to the LLVM 19 runtime, so the newest ones come from conda-forge.
    for folder, package, peer in (("llvm", "llvm-openmp", "libomp"), ("gcc", "libgomp", "libgomp")):
        if not PEERS[peer].exists():
            run("micromamba", "create", "-qy", "-p", HOME / folder, "-c", "conda-forge", package)
    if not PEERS["intel"].exists():
        run(sys.executable, "-m", "venv", HOME / "intel")
        run(HOME / "intel/bin/pip", "install", "-q", "--no-deps", "intel-openmp")


def peers_for(compiler: str) -> dict[str, Path]:
    """The peers that can run this compiler's output: libgomp has no LLVM entry points."""
    return {name: path for name, path in PEERS.items() if compiler == "gcc" or name != "libgomp"}


def environment(runtime: Path, folder: Path) -> dict[str, str]:
    """Default OpenMP settings, with every runtime name leading to `runtime` through `folder`."""
    if not runtime.exists():
        sys.exit(f"{runtime} does not exist")
    folder.mkdir(parents=True, exist_ok=True)
    for name in SONAMES:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(runtime.resolve())
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "KMP_", "GOMP_"))}
    return clean | {"LD_LIBRARY_PATH": str(folder)}


def build(source: Path, compiler: str, folder: Path) -> Path:
    """Builds against the system's own runtime, as a user's existing binary was."""
    program = folder / f"{source.stem}.{compiler}"
    options = ["-O2", "-fopenmp", "-w", "-rdynamic", f"-I{Path(__file__).resolve().parent}"]
    subprocess.run([COMPILERS[compiler], *options, source, "-o", program, "-lm", "-ldl", "-lpthread"], check=True)
    return program


if __name__ == "__main__":
    install()
    print(*(f"{name}: {path}" for name, path in PEERS.items()), sep="\n")
