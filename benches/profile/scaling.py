#!/usr/bin/env python3
"""Compares `omp profile`'s scaling estimate, made on two threads, with sleeping workloads on 4 to 256 threads."""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = ["amdahl", "short_loop", "single_then_loop", "lock", "task_tree", "chains"]
TOLERANCE = 0.15


def seconds(*command: object) -> float:
    return float(subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout)


def estimate(omp: Path, program: Path, workload: str) -> tuple[float, dict[int, float]]:
    """The workload's time on one thread, and the speed-up that is predicted for each number of cores."""
    trace = program.with_name(f"{workload}.json")
    seconds(omp, "profile", "--paused", "-n", 2, "-o", trace, program, workload)
    scaling = json.loads(trace.read_text())["metadata"]["scaling"]
    predicted = dict(zip(scaling["cores"], scaling["speed_ups"], strict=True))
    return seconds(omp, "run", "-n", 1, program, workload), predicted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--omp", type=Path, default=HERE.parents[1] / "target/release/omp")
    parser.add_argument("--compiler", default="clang-22")
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(WORKLOADS)) as pool:
        program = Path(folder) / "sleepers"
        subprocess.run([options.compiler, "-O2", "-g", "-fopenmp", HERE / "sleepers.c", "-o", program], check=True)
        estimates = list(pool.map(lambda workload: estimate(options.omp, program, workload), WORKLOADS))
        print(f"{'estimated/measured':18}", *(f"{cores:>11}" for cores in estimates[0][1]))
        for workload, (alone, predicted) in zip(WORKLOADS, estimates, strict=True):
            measured = {n: alone / seconds(options.omp, "run", "-n", n, program, workload) for n in predicted}
            print(f"{workload:18}", *(f"{predicted[n]:5.1f}/{measured[n]:<5.1f}" for n in predicted), flush=True)
            worst = max(worst, *(abs(predicted[n] / measured[n] - 1) for n in predicted))
    print(f"The largest error is {worst:.0%}.")
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
