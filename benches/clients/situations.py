"""What else a client finds on its machine."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

CPUS = len(os.sched_getaffinity(0))
PERIOD_IN_MICROSECONDS = 100_000


class Unavailable(Exception):
    pass


@dataclass
class Situation:
    copies: int
    # The least geometric mean against the peers' defaults.
    target: float
    # Gives the words that go before a client's command.
    arrange: Callable[[], AbstractContextManager[list[str]]] = lambda: nullcontext([])


@contextmanager
def busy_processes() -> Iterator[list[str]]:
    busy = [subprocess.Popen(["timeout", "3600", "sh", "-c", "while :; do :; done"]) for _ in range(CPUS)]
    try:
        yield []
    finally:
        for process in busy:
            process.terminate()


@contextmanager
def half_the_cpu_time() -> Iterator[list[str]]:
    """A cgroup inside this process's own."""
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    old_style = [f"cpu{path}" for _, controllers, path in rows if "cpu" in controllers.split(",")]
    group = Path(f"/sys/fs/cgroup/{old_style[0] if old_style else rows[-1][2]}/omp-clients-{os.getpid()}")
    quota = PERIOD_IN_MICROSECONDS * CPUS // 2
    try:
        group.mkdir()
    except OSError as error:
        raise Unavailable(error) from error
    try:
        limit = group / ("cpu.cfs_quota_us" if old_style else "cpu.max")
        if not limit.exists():
            raise Unavailable(f"{group} has no CPU controller")
        limit.write_text(str(quota))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()


SITUATIONS = {
    "alone": Situation(1, 1.1),
    "busy": Situation(1, 2.0, busy_processes),
    "copies": Situation(2, 1.2),
    "quota": Situation(1, 1.0, half_the_cpu_time),
}
