#!/usr/bin/env python3
"""Measures what `omp profile` costs a program: time with 10 µs regions, and memory over many events."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REGION_NANOSECONDS = 10_000
REGIONS = 20_000


def figure(*command: object) -> float:
    """The number that a command prints."""
    return float(subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout)


def report_time(omp: Path, program: Path, kind: str, rounds: int) -> None:
    steps = REGION_NANOSECONDS
    for _ in range(3):
        took = min(figure(omp, "run", program, kind, REGIONS // 10, steps) for _ in range(3))
        steps = round(steps * REGION_NANOSECONDS / took)
    # Each ratio is of two runs in a row, so that a change in the machine's speed falls on both.
    pairs = [[figure(omp, how, program, kind, REGIONS, steps) for how in ("run", "profile")] for _ in range(rounds)]
    low, middle, high = statistics.quantiles([profiled / alone - 1 for alone, profiled in pairs])
    alone = statistics.median(alone for alone, _ in pairs)
    cost = f"{middle:+.1%}  (quartiles {low:+.1%}, {high:+.1%})"
    print(f"{program.name:9} {kind:6} {alone / 1000:5.1f} µs a region  {cost}")


def report_memory(omp: Path, program: Path) -> None:
    for events in (10**6, 10**8):
        alone, profiled = (figure(omp, how, program, "events", events) for how in ("run", "profile"))
        print(f"{events:11,} events  peak memory {alone / 1000:.1f} MB alone, {profiled / 1000:.1f} MB profiled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--omp", type=Path, default=HERE.parents[1] / "target/release/omp")
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-22"])
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for compiler in options.compilers:
            program = Path(folder) / Path(compiler).name
            subprocess.run([compiler, "-O2", "-g", "-fopenmp", HERE / "regions.c", "-o", program], check=True)
            for kind in ("plain", "loop"):
                report_time(options.omp, program, kind, options.rounds)
        report_memory(options.omp, program)


if __name__ == "__main__":
    main()
