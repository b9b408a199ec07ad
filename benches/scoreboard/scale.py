#!/usr/bin/env python3
"""Counts the instructions that each thread spends on a construct, in teams of 16 and 256, with passive waiting.

    scale.py --runtime target/release/libomp.so [--rust target/release/examples/reductions] [CASE ...]

Two cores cannot time a large team, but valgrind can count its work. Exits 1 if a thread's share grows too much,
or is far above libgomp's.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import peers

HERE = Path(__file__).resolve().parent
TEAMS = (16, 256)
FEW, MANY = 2, 10
MOST_GROWTH = 1.5
MOST_OVER_LIBGOMP = 4


def instructions(program: Path, case: str, operations: int, env: dict[str, str]) -> int:
    command = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", str(program), case, str(operations)]
    said = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, check=True).stderr
    return int(re.findall(r"Collected : (\d+)", said)[0])


def share(program: Path, case: str, threads: int, env: dict[str, str]) -> float:
    """One thread's instructions for one operation."""
    team = env | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    few, many = (instructions(program, case, n, team) for n in (FEW, MANY))
    return (many - few) / (MANY - FEW) / threads


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--runtime", required=True, help=f"a library's path, or one of: {', '.join(peers.PEERS)}")
    parser.add_argument("--rust", type=Path, help="omp-core's `reductions` example, to count Rust's constructs too")
    args = parser.parse_args()
    peers.install()

    growths: dict[str, float] = {}
    excesses: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = peers.environment(peers.PEERS.get(args.runtime, Path(args.runtime)), Path(scratch) / "runtime")
        libgomp = peers.environment(peers.PEERS["libgomp"], Path(scratch) / "libgomp")
        print(f"{'instructions a thread':24}", *(f"{threads:>10}" for threads in TEAMS), "  growth  over libgomp")
        compilers = ["gcc"] if args.runtime == "libgomp" else list(peers.COMPILERS)
        programs = {compiler: peers.build(HERE / "scale.c", compiler, Path(scratch)) for compiler in compilers}
        for compiler, program in (programs | ({"rust": args.rust.resolve()} if args.rust else {})).items():
            for case in subprocess.check_output([program], text=True).split():
                if args.cases and case not in args.cases:
                    continue
                small, large = (share(program, case, threads, env) for threads in TEAMS)
                name = f"{compiler} {case}"
                growths[name] = large / small
                row = f"{name:24} {small:10,.0f} {large:10,.0f} {growths[name]:7.1f}x"
                if compiler == "gcc":
                    excesses[name] = large / share(program, case, TEAMS[-1], libgomp)
                    row += f"{excesses[name]:13.1f}x"
                print(row, flush=True)
    if not growths:
        sys.exit(f"scale.py: there is no case named {' or '.join(args.cases)}")
    growth, excess = max(growths.values()), max(excesses.values(), default=0)
    print(f"most growth {growth:.1f}x; most over libgomp {excess:.1f}x")
    return int(growth > MOST_GROWTH or excess > MOST_OVER_LIBGOMP)


if __name__ == "__main__":
    sys.exit(main())
