"""`omp_runtime.profile`."""

import json
import re

import pytest
from sandbox import Sandbox

TEAM_SIZE, SUM_BELOW = "team.c:11", "team.c:19"


def calls(report: str) -> dict[str, int]:
    """How often each region of team.c ran."""
    return {line: int(count) for line, count in re.findall(r"^(team\.c:\d+) +parallel +(\d+) ", report, re.MULTILINE)}


@pytest.mark.parametrize("launcher", [(), ("omp", "run", "--")], ids=["python", "omp run"])
def test_each_report_covers_its_own_block(sandbox: Sandbox, launcher: tuple[str, ...]) -> None:
    code = """
        omp_runtime.activate()
        library = load("bundling.so")
        library.sum_below(9)
        with omp_runtime.profile() as first:
            library.team_size(), library.team_size()
        library.team_size()
        with omp_runtime.profile() as second:
            library.sum_below(9)
        library.sum_below(9)
        print(first, second.text, sep="\\f")
    """
    assert [*map(calls, sandbox.python(code, *launcher).split("\f"))] == [{TEAM_SIZE: 2}, {SUM_BELOW: 1}]


@pytest.mark.parametrize("before", ["", "omp_runtime.activate(profiling=False)"])
def test_it_needs_no_preparation_before_the_first_openmp_call(sandbox: Sandbox, before: str) -> None:
    report = sandbox.python(f"""
        {before}
        with omp_runtime.profile() as report:
            load("plain.so").team_size()
        assert "OMP_TOOL_LIBRARIES" not in os.environ
        print(report)
    """)
    assert calls(report) == {TEAM_SIZE: 1}


def test_loading_gcc_code_in_a_block_prints_nothing(sandbox: Sandbox) -> None:
    code = """
        os.dup2(1, 2)
        with omp_runtime.profile():
            load("plain.so").team_size()
    """
    assert "OMP:" not in sandbox.python(code)


def test_sampling_finds_the_python_function_that_takes_the_serial_time(sandbox: Sandbox) -> None:
    report = sandbox.python("""
        import time

        def prepare():
            start = time.process_time()
            while time.process_time() < start + 0.5:
                pass

        with omp_runtime.profile() as report:
            load("plain.so").team_size()
            prepare()
        print(report)
    """)
    assert re.search(r"^prepare +script\.py:\d+ ", report, re.MULTILINE), report


def test_a_pool_that_outlives_the_block_does_not_hold_it_up_when_forked(sandbox: Sandbox) -> None:
    sandbox.python("""
        import multiprocessing
        with omp_runtime.profile():
            pool = multiprocessing.get_context("fork").Pool(1)
        assert pool.apply(abs, [-1]) == 1
        pool.terminate()
    """)


def test_a_report_does_not_change_when_a_forked_child_works_on(sandbox: Sandbox) -> None:
    sandbox.python("""
        import multiprocessing

        def work():
            return load("plain.so").team_size()

        with omp_runtime.profile() as report:
            pool = multiprocessing.get_context("fork").Pool(1)
            pool.apply(work)
        pool.apply(work)
        pool.terminate()
        report.save("a.txt")
    """)
    assert calls((sandbox.folder / "a.txt").read_text()) == {TEAM_SIZE: 1}


def test_a_pickled_report_outlives_the_original(sandbox: Sandbox) -> None:
    sandbox.python("""
        import pickle
        with omp_runtime.profile() as report:
            load("plain.so").team_size()
        report = pickle.loads(pickle.dumps(report))
        assert "team.c" in report.html
        report.save("a.txt")
    """)
    assert calls((sandbox.folder / "a.txt").read_text()) == {TEAM_SIZE: 1}


def test_a_block_has_no_children_but_its_own(sandbox: Sandbox) -> None:
    code = """
        with omp_runtime.profile():
            try:
                os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                print("none")
    """
    assert sandbox.python(code).strip() == "none"


@pytest.mark.parametrize("before", ["", "omp_runtime.activate(); load('plain.so').team_size()"])
def test_an_empty_list_of_tools_is_no_list(sandbox: Sandbox, before: str) -> None:
    code = f"""
        {before}
        with omp_runtime.profile() as report:
            load("plain.so").team_size()
        print(report)
    """
    assert calls(sandbox.python(code, OMP_TOOL_LIBRARIES="")) == {TEAM_SIZE: 1}


def test_an_exception_passes_through_and_leaves_a_report(sandbox: Sandbox) -> None:
    report = sandbox.python("""
        try:
            with omp_runtime.profile() as report:
                load("plain.so").team_size() / 0
        except ZeroDivisionError:
            print(report)
    """)
    assert calls(report) == {TEAM_SIZE: 1}


def test_a_forked_child_is_covered_and_leaves_the_records_to_its_parent(sandbox: Sandbox) -> None:
    (sandbox.folder / "tmp").mkdir()
    code = """
        with omp_runtime.profile() as report:
            library = load("plain.so")
            if os.fork() == 0:
                library.sum_below(9)
                sys.exit()
            assert os.wait()[1] == 0
            library.team_size()
        print(report)
    """
    assert calls(sandbox.python(code, TMPDIR=str(sandbox.folder / "tmp"))) == {TEAM_SIZE: 1, SUM_BELOW: 1}
    assert not any((sandbox.folder / "tmp").iterdir())


def test_a_report_is_saved_in_each_format(sandbox: Sandbox) -> None:
    sandbox.python("""
        with omp_runtime.profile() as report:
            load("plain.so").team_size()
        for file in "-a.html", "a b.json", "a.txt":
            report.save(file)
    """)
    assert calls((sandbox.folder / "a.txt").read_text()) == {TEAM_SIZE: 1}
    assert json.loads((sandbox.folder / "a b.json").read_text())["traceEvents"]
    assert TEAM_SIZE in (sandbox.folder / "-a.html").read_text()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("load('plain.so'); profile().__enter__()", "Another OpenMP runtime"),
        ("activate(profiling=False); load('plain.so').team_size(); profile().__enter__()", "without the profiler"),
        ("with profile(), profile(): pass", "enclosing profile()"),
        ("with profile() as report: report.text", "not ready"),
        ("with profile() as report: pass\nreport.save('a.pdf')", ".html"),
    ],
)
def test_a_mistake_is_explained(sandbox: Sandbox, mistake: str, message: str) -> None:
    assert message in sandbox.python(f"""
        from omp_runtime import activate, profile
        try:
            exec({mistake!r})
        except omp_runtime.Error as error:
            print(error)
    """)
