"""Nothing needs more than glibc 2.17. auditwheel checks the command, but cannot see the libraries inside it."""

from sandbox import Sandbox


def test_every_carried_library_binds_completely(sandbox: Sandbox) -> None:
    names = sandbox.python("""
        import glob
        assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.17"
        omp_runtime.activate()
        for file in glob.glob(os.environ["LD_LIBRARY_PATH"] + "/*"):
            ctypes.CDLL(file, os.RTLD_NOW)
            print(os.path.basename(file))
    """)
    assert {"libomp.so", "libompd.so", "omp-target.so", "profiler.so"} <= set(names.split())
