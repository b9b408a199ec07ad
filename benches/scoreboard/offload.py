#!/usr/bin/env python3
"""Times offload.c on our two libraries, and on LLVM's host device with LLVM's runtime, and prints the speed-ups.

    offload.py --ours target/release

It needs Debian's liboffload-22-dev, clang-tools-22 and llvm-22. Exits 1 if a case fails on ours.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import peers
from score import HERE, cell, time_case


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", help="default: every case")
    parser.add_argument("--ours", type=Path, required=True, help="folder that holds libomp.so and libomptarget.so")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    peers.install()

    all_ran = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        runtimes = {"LLVM": peers.PEERS["libomp"], "ours": args.ours / "libomp.so"}
        envs = {name: peers.environment(path, folder / name) for name, path in runtimes.items()}
        (folder / "ours/libomptarget.so.22.1").symlink_to((args.ours / "libomptarget.so").resolve(strict=True))
        program = folder / "offload"
        options = ["-O2", "-w", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
        subprocess.run([peers.COMPILERS["clang"], *options, HERE / "offload.c", "-o", program], check=True)

        print(f"{'ns per operation':25}", *(f"{name:>15}" for name in envs), " speed-up")
        for case in args.only or subprocess.check_output([program, "--list"], text=True).split():
            samples = time_case(program, case, envs, args.rounds)
            gain = statistics.median(a / b for a, b in zip(samples["LLVM"], samples["ours"], strict=True))
            print(f"{case:25}", *(cell(statistics.median(times)) for times in samples.values()), f"{gain:8.2f}x")
            all_ran &= math.inf not in samples["ours"]
    return 0 if all_ran else 1


if __name__ == "__main__":
    sys.exit(main())
