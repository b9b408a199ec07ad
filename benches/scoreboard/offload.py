#!/usr/bin/env python3
"""Times offload.c on our two libraries and on the program's own, and prints the speed-ups.

    offload.py --ours target/release
    offload.py --ours target/release --gpu PROGRAM

The first builds it for LLVM's host device, and needs Debian's liboffload-22-dev, clang-tools-22 and llvm-22. The second
takes a build for a GPU, by clang or gcc. Exits 1 if a case fails on ours.
"""

import argparse
import math
import os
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
    parser.add_argument("--gpu", type=Path, metavar="PROGRAM", help="offload.c, built with -O2 for this machine's GPU")
    args = parser.parse_args()

    all_ran = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours = peers.environment(args.ours / "libomp.so", folder / "ours")
        (folder / "ours/libomptarget.so.22.1").symlink_to((args.ours / "libomptarget.so").resolve(strict=True))
        if args.gpu:
            program, steps = args.gpu.resolve(), {"STEPS": "4000"}
            # The driver may be on the search path too.
            search_path = os.pathsep.join(filter(None, [ours["LD_LIBRARY_PATH"], os.environ.get("LD_LIBRARY_PATH")]))
            envs = {"its own": dict(os.environ) | steps, "ours": ours | steps | {"LD_LIBRARY_PATH": search_path}}
        else:
            peers.install()
            program = folder / "offload"
            options = ["-O2", "-w", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
            subprocess.run([peers.COMPILERS["clang"], *options, HERE / "offload.c", "-o", program], check=True)
            envs = {"its own": peers.environment(peers.PEERS["libomp"], folder / "llvm"), "ours": ours}

        print(f"{'ns per operation':25}", *(f"{name:>15}" for name in envs), " speed-up")
        for case in args.only or subprocess.check_output([program, "--list"], text=True).split():
            samples = time_case(program, case, envs, args.rounds)
            gain = statistics.median(a / b for a, b in zip(samples["its own"], samples["ours"], strict=True))
            print(f"{case:25}", *(cell(statistics.median(times)) for times in samples.values()), f"{gain:8.2f}x")
            all_ran &= math.inf not in samples["ours"]
    return 0 if all_ran else 1


if __name__ == "__main__":
    sys.exit(main())
