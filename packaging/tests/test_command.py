"""The `omp` command, as the package installs it."""

import re
import subprocess

from sandbox import Sandbox


def test_run_swaps_the_runtime(sandbox: Sandbox) -> None:
    assert re.fullmatch(r"3 /.*/libgomp\.so\.1\n", sandbox.run("./program").stdout)
    assert sandbox.is_our_team(sandbox.run("omp", "run", "--", "./program").stdout)


def test_profile_finds_the_source_line(sandbox: Sandbox) -> None:
    assert re.search(r"team\.c:11 +parallel", sandbox.run("omp", "profile", "--", "./program").stderr)


def test_inspect_finds_the_source_line(sandbox: Sandbox) -> None:
    assert "team.c:" in sandbox.run("omp", "run", "--", "./program", "omp inspect $PPID").stdout


def test_install_lays_out_a_working_runtime(sandbox: Sandbox) -> None:
    sandbox.run("omp", "install", "prefix")
    runtime = sandbox.folder / "prefix/lib/libomp.so"
    assert sandbox.run("./program", LD_PRELOAD=str(runtime)).stdout == f"3 {runtime}\n"


def test_no_library_searches_a_folder_of_the_machine_that_built_it(sandbox: Sandbox) -> None:
    sandbox.run("omp", "env")
    libraries = list(sandbox.folder.glob(".cache/omp-runtime/*/*.so"))
    assert libraries
    assert b"PATH)" not in subprocess.check_output(["readelf", "--dynamic", *libraries])
