"""The `omp_runtime` module, with small libraries in place of extension modules."""

import pytest
from sandbox import Sandbox

LIBRARIES = pytest.mark.parametrize(
    ("library", "own_runtime"), [("plain.so", "libgomp.so.1"), ("bundling.so", "libgomp-bundled.so.1")]
)


def test_later_libraries_run_on_our_runtime_and_share_its_settings(sandbox: Sandbox) -> None:
    sandbox.python("""
        omp_runtime.activate()
        libraries = [load("plain.so"), load("bundling.so")]
        assert all(is_ours(library.runtime()) and library.team_size() == 3 for library in libraries)
        ctypes.CDLL("libgomp.so.1").omp_set_num_threads(2)
        assert [library.team_size() for library in libraries] == [2, 2]
    """)


@LIBRARIES
def test_activating_too_late_names_the_culprit_and_changes_nothing(
    sandbox: Sandbox, library: str, own_runtime: str
) -> None:
    message = sandbox.python(f"""
        load({library!r}).team_size()
        before = dict(os.environ), omp_runtime.info().runtimes
        try:
            omp_runtime.activate()
        except omp_runtime.OtherRuntimeError as error:
            print(error)
        assert (dict(os.environ), omp_runtime.info().runtimes) == before
    """)
    assert f"  {sandbox.folder / own_runtime}\n    used by {sandbox.folder / library}\n" in message
    assert "before importing" in message


def test_activating_again_changes_nothing(sandbox: Sandbox) -> None:
    sandbox.python("""
        omp_runtime.activate()
        load("bundling.so").team_size()
        before = dict(os.environ), omp_runtime.info().runtimes
        omp_runtime.activate()
        assert (dict(os.environ), omp_runtime.info().runtimes) == before
    """)


def test_under_another_copy_of_our_runtime_that_one_stays(sandbox: Sandbox) -> None:
    sandbox.run("omp", "install", "prefix")
    code = """
        library = load("bundling.so")
        omp_runtime.activate()
        print(*[runtime.path for runtime in omp_runtime.info().runtimes if runtime.is_ours], end="")
    """
    installed = str(sandbox.folder / "prefix/lib/libomp.so")
    assert sandbox.python(code, LD_PRELOAD=installed) == installed


def test_a_child_program_gets_the_runtime(sandbox: Sandbox) -> None:
    assert sandbox.is_our_team(sandbox.python("omp_runtime.activate(); subprocess.run('./program', check=True)"))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_workers_get_it_after_the_parent_has_used_it(sandbox: Sandbox, method: str) -> None:
    sandbox.python(f"""
        import multiprocessing

        def work(name):
            library = load(name)
            return library.team_size(), is_ours(library.runtime())

        if __name__ == "__main__":
            omp_runtime.activate()
            assert work("plain.so") == (3, True)
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                assert pool.map(work, ["plain.so", "bundling.so"] * 2) == [(3, True)] * 4
    """)


def test_the_users_variables_keep_their_bytes(sandbox: Sandbox) -> None:
    sandbox.python(r"""
        os.environb[b"LD_LIBRARY_PATH"] = b"/a b/'\xff=\n"
        omp_runtime.activate()
        assert os.environb[b"LD_LIBRARY_PATH"].endswith(b":/a b/'\xff=\n")
    """)


def test_the_command_is_found_without_path(sandbox: Sandbox) -> None:
    sandbox.python("os.environ['PATH'] = '/nowhere'; omp_runtime.activate(); assert omp_runtime.info().active")


def test_info_gives_the_machine_and_the_settings(sandbox: Sandbox) -> None:
    text = sandbox.python("""
        os.environ["GOMP_STACKSIZE"] = "2M"
        info = omp_runtime.info()
        assert info.settings["OMP_STACKSIZE"] == omp_runtime.Setting("2M", "GOMP_STACKSIZE")
        assert set(info.machine.allowed_cpus) == set(sum(info.machine.cores, [])) == os.sched_getaffinity(0)
        assert not info.active and info.runtimes == ()
        print(info)
    """)
    assert text.startswith(sandbox.run("omp", "info", GOMP_STACKSIZE="2M").stdout)


@LIBRARIES
@pytest.mark.parametrize("binding", ["RTLD_NOW", "RTLD_LAZY"])
def test_info_says_which_runtime_a_library_has_brought(
    sandbox: Sandbox, library: str, own_runtime: str, binding: str
) -> None:
    sandbox.python(f"""
        library, runtime = os.path.abspath({library!r}), os.path.abspath({own_runtime!r})
        ctypes.CDLL("libdl.so.2").dlopen(library.encode(), os.{binding})
        assert omp_runtime.info().runtimes == (omp_runtime.Runtime(runtime, False, (library,)),)
    """)


def test_info_says_that_a_bundled_runtime_is_left_without_users(sandbox: Sandbox) -> None:
    code = """
        load("plain.so"), load("bundling.so")
        info = omp_runtime.info()
        ours, bundled = info.runtimes
        assert info.active and ours.is_ours and is_ours(ours.path)
        assert ours.libraries == (os.path.abspath("plain.so"), os.path.abspath("bundling.so"))
        assert bundled == omp_runtime.Runtime(os.path.abspath("libgomp-bundled.so.1"), False, ())
    """
    sandbox.python(code, "omp", "run", "--")
