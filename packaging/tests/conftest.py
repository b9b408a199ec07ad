"""The options through which packaging/tests/run names the environment to test."""

from pathlib import Path

import pytest
from sandbox import Sandbox


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--prefix", type=Path, help="the environment in which the package is installed")
    parser.addoption(
        "--programs",
        type=Path,
        help="a folder with team.c built as `program`, as `plain.so`, and as `bundling.so`, whose libgomp is renamed",
    )
    parser.addoption("--tools", type=Path, help="holds `cluster`, with Meson, Open MPI and Lmod, and `modules`")


@pytest.fixture
def sandbox(request: pytest.FixtureRequest, tmp_path: Path) -> Sandbox:
    return Sandbox(request.config.option.prefix, request.config.option.programs, tmp_path)
