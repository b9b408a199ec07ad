"""Has ``omp sample`` add this process's call stacks to a profile's records."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import _command

_PR_SET_PTRACER = 0x59616D61
# Prints the sampler's id, and starts it when a line arrives. It must not be our child: the block may wait for them all.
_START_DETACHED = 'exec 3<&0; { read -r _ && exec "$@"; } <&3 & echo $!'


@contextlib.contextmanager
def sampling(records: Path) -> Iterator[None]:
    """Where the system forbids it, the sampler says why, and the profile does without stacks."""
    owner = os.getpid()
    # Not a pipe, which a child forked in the block would hold open.
    ours, samplers = socket.socketpair()
    with ours, samplers:
        sampler = subprocess.Popen(
            ["/bin/sh", "-c", _START_DETACHED, "sh", _command.executable(), "sample", str(owner), records],
            stdin=samplers.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is meant for the block.
        )
        try:
            assert sampler.stdout
            _allow_reading_by(int(sampler.stdout.readline()))
            sampler.wait()
            ours.sendall(b"\n")
            sampler.stdout.readline()
            yield
        finally:
            if os.getpid() == owner:
                ours.shutdown(socket.SHUT_WR)
                print(sampler.communicate()[1].decode(errors="replace"), end="", file=sys.stderr)
                _allow_reading_by(0)


def _allow_reading_by(process: int) -> None:
    # It fails only where Yama is absent, and so no permission is needed.
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (process, 0, 0, 0)))
