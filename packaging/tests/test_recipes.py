"""The manual's recipes, each beside the attempt that it is there to correct."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest
from sandbox import Sandbox

Shell = Callable[[str], list[str]]


@pytest.fixture
def shell(sandbox: Sandbox, request: pytest.FixtureRequest) -> Shell:
    """Runs a script after `omp install ~/opt/omp`, and gives its lines with `~` for the home folder."""
    tools = request.config.option.tools
    sandbox.environment |= {"PATH": f"{sandbox.prefix}/bin:{tools}/cluster/bin:/usr/bin:/bin", "TOOLS": str(tools)}
    sandbox.run("omp", "install", "opt/omp")

    def run(script: str) -> list[str]:
        output = sandbox.run("bash", "-e", "-c", textwrap.dedent(script)).stdout
        return output.replace(str(sandbox.folder), "~").splitlines()

    return run


INSTALLED = "3 ~/opt/omp/lib/libomp.so"


def meson(shell: Shell, dependency: str, setup: str) -> list[str]:
    """The output of the program in the build folder, and of the installed one."""
    return shell(f"""
        mkdir project && cd project && cp {Path(__file__).with_name("team.c")} .
        echo "project('team', 'c')
              executable('team', 'team.c', pie: true, dependencies: {dependency}, install: true)" >meson.build
        export PKG_CONFIG_PATH=~/opt/omp/lib/pkgconfig
        {setup} meson setup --prefix ~/installed build >&2
        meson install -C build >&2
        build/team
        ~/installed/bin/team
    """)


def test_mesons_own_dependency_keeps_libgomp(shell: Shell) -> None:
    assert all("/libgomp.so" in line for line in meson(shell, "dependency('openmp')", ""))


def test_meson_with_our_pkg_config_file(shell: Shell) -> None:
    assert meson(shell, "dependency('omp')", "") == [INSTALLED] * 2


def test_meson_with_an_unchanged_project(shell: Shell) -> None:
    setup = 'CFLAGS="$(pkg-config --cflags-only-I omp)" LDFLAGS="$(pkg-config --libs omp)"'
    assert meson(shell, "dependency('openmp')", setup) == [INSTALLED] * 2


@pytest.mark.parametrize(
    "start", ["$TOOLS/modules/init/bash", "$TOOLS/cluster/lmod/lmod/init/bash"], ids=["modules", "lmod"]
)
def test_the_module_file_wins_over_an_rpath_and_unloads(shell: Shell, start: str) -> None:
    lines = shell(f"""
        source {start}
        LD_LIBRARY_PATH=~/opt/omp/lib ./program
        mv opt/omp opt/moved
        module use ~/opt/moved/share/modulefiles
        module load omp
        ./program
        OMP_PROC_BIND=true ./program 'grep -c libgomp /proc/$PPID/maps || true'
        module unload omp
        ./program
        echo "[$LD_PRELOAD$LD_LIBRARY_PATH$ASAN_OPTIONS$PKG_CONFIG_PATH]"
    """)
    own, ours = "3 ~/libgomp.so.1", "3 ~/opt/moved/lib/libomp.so"
    assert lines == [own, ours, ours, "0", own, "[]"]


# Open MPI passes its whole environment to ranks on its own machine. So these ranks start through a stand-in for ssh,
# which runs the command here in a login's environment.
OPEN_MPI = """
    printf '#!/bin/sh\\nshift\\nexec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"\\n' >login && chmod +x login
    printf '#!/bin/sh\\nexec mpiexec --allow-run-as-root --prtemca plm_ssh_agent ~/login --prtemca if_include lo \\
        --host 127.0.0.2:2 --bind-to none -n 2 "$@"\\n' >launch && chmod +x launch
"""
SWAP = "-x LD_PRELOAD -x LD_LIBRARY_PATH -x ASAN_OPTIONS -x OMP_NUM_THREADS"


def test_open_mpi_drops_the_swap_unless_told(shell: Shell) -> None:
    assert shell(f"{OPEN_MPI} omp run -- ./launch -x OMP_NUM_THREADS ./program") == ["3 ~/libgomp.so.1"] * 2


@pytest.mark.parametrize(
    "command", ["./launch -x OMP_NUM_THREADS omp run -- ./program", f"omp run -- ./launch {SWAP} ./program"]
)
def test_open_mpi_ranks_run_on_our_runtime(shell: Shell, command: str) -> None:
    assert [line.startswith("3 ~/.cache/omp-runtime/") for line in shell(OPEN_MPI + command)] == [True] * 2


def test_open_mpi_ranks_get_one_profile(shell: Shell) -> None:
    variables = f"{SWAP} -x OMP_TOOL -x OMP_TOOL_LIBRARIES -x OMP_PROFILE_RECORDS -x OMP_PROFILE_START"
    report = "\n".join(shell(f"{OPEN_MPI} omp profile --scratch ~ -- ./launch {variables} ./program 2>&1"))
    assert "team.c:11" in report and "rank 1" in report.lower()
