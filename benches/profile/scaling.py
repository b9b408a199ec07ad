#!/usr/bin/env python3
"""Compares `omp profile`'s scaling estimate, made on two threads, with sleeping workloads on 4 to 256 threads."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = re.findall(r"^  CASE\((\w+)\);", (HERE / "sleepers.c").read_text(), re.MULTILINE)
TOLERANCE = 0.15


def seconds(*command: object) -> float:
    return float(subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout)


def compare(omp: Path, program: Path, workload: str) -> dict[int, tuple[float, float]]:
    """For each number of cores, the estimated speed-up and the measured one."""
    trace = program.with_name(f"{workload}.json")
    seconds(omp, "profile", "--paused", "-n", 2, "-o", trace, program, workload)
    scaling = json.loads(trace.read_text())["metadata"]["scaling"]
    alone = seconds(omp, "run", "-n", 1, program, workload)
    return {
        cores: (estimated, alone / seconds(omp, "run", "-n", cores, program, workload))
        for cores, estimated in zip(scaling["cores"], scaling["speed_ups"], strict=True)
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--omp", type=Path, default=HERE.parents[1] / "target/release/omp")
    parser.add_argument("--compiler", default="clang-22")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(WORKLOADS)) as pool:
        program = Path(folder) / "sleepers"
        subprocess.run([options.compiler, "-O2", "-g", "-fopenmp", HERE / "sleepers.c", "-o", program], check=True)
        rows = list(pool.map(lambda workload: compare(options.omp, program, workload), WORKLOADS))
    print(f"{'estimated/measured':18}", *(f"{cores:>11}" for cores in rows[0]))
    for workload, row in zip(WORKLOADS, rows, strict=True):
        print(f"{workload:18}", *(f"{estimated:5.1f}/{measured:<5.1f}" for estimated, measured in row.values()))
    worst = max(abs(estimated / measured - 1) for row in rows for estimated, measured in row.values())
    print(f"The largest error is {worst:.0%}.")
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
