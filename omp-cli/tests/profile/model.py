"""Calls a library that uses OpenMP. Given the `omp` command and a folder, it records itself."""

import ctypes
import os
import subprocess
import sys
import time

BEGIN, END = 64, 4
PR_SET_PTRACER = 0x59616D61
process, library = ctypes.CDLL(None), ctypes.CDLL("./libteam.so")


def prepare() -> None:
    time.sleep(0.1)  # [serial]


def train() -> None:
    for _ in range(10):
        for _ in range(2):
            library.for_team(1, 1)  # [even]
        library.for_team(0, 30)  # [uneven]
        prepare()


def record(omp: str, folder: str) -> None:
    process.prctl(PR_SET_PTRACER, os.getpid())
    assert process.omp_control_tool(BEGIN, 0, folder.encode()) == 0
    command = [omp, "sample", str(os.getpid()), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sampler:
        assert sampler.stdout and sampler.stdout.readline()
        train()
        process.omp_control_tool(END, 0, None)


if sys.argv[1:]:
    record(*sys.argv[1:])
else:
    train()
