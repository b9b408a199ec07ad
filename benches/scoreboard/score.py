#!/usr/bin/env python3
"""Runs the same binaries on our runtime and on each peer, in turn, and prints the speed-ups.

    score.py --ours target/release/libomp.so [GROUP | GROUP/CASE ...]

A speed-up is the fastest peer's time on that case over ours, all with default settings, paired
round by round: on a virtual machine the distance between the cores can change fourfold in a second.
Exits 1 if a case fails on ours or a target is missed.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import peers

HERE = Path(__file__).resolve().parent
# The geometric mean of speed-ups that each group is to reach, and the least for any one case.
TARGETS = {"sync": 2.0, "loops": 2.0, "tasks": 4.0, "programs": 2.0, "crowded": 1.3, "coarse": 0.97, "cliffs": 0.97}
# gcc's dynamic loops keep libgomp's order, so all their threads share one cursor.
TARGETS_FOR_GCC = {"loops": 1.4}
DEFAULT_TARGET = 2.0
WORST = 0.9
# libgomp gains a nanosecond here from static thread-local storage, which makes dlopen fail.
NOT_HELD_TO_WORST = "thread_num"
# It measures processor time burnt, not speed, and would swamp its group's mean.
NOT_IN_THE_MEAN = "idle_cpu"
# What two bare threads need for the same signalling.
FLOORS = {"sync/parallel": "round_trip", "sync/barrier": "rendezvous"}


def time_once(program: Path, case: str, env: dict[str, str] | None) -> float:
    """Nanoseconds per operation; infinite for a wrong result, a crash or a hang."""
    try:
        done = subprocess.run([program, case], env=env, capture_output=True, text=True, timeout=20, check=False)
    except subprocess.TimeoutExpired:
        return math.inf
    return float(done.stdout) if done.returncode == 0 else math.inf


def time_case(program: Path, case: str, envs: dict[str, dict[str, str]], rounds: int) -> dict[str, list[float]]:
    """Each runtime's time in each round; one failure makes all of that runtime's times infinite."""
    samples: dict[str, list[float]] = {name: [] for name in envs}
    for _ in range(rounds):
        for name, env in envs.items():
            if math.inf not in samples[name]:
                samples[name].append(time_once(program, case, env))
    return {name: [math.inf] * rounds if math.inf in times else times for name, times in samples.items()}


def cell(ns: float | None) -> str:
    return f"{'-' if ns is None else 'FAILS' if ns == math.inf else f'{ns:,.1f}':>15}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", default=list(TARGETS))
    parser.add_argument("--ours", type=Path, help="our library; without it, the peers alone")
    parser.add_argument("--compiler", choices=peers.COMPILERS, help="default: both")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need", type=float, default=math.inf, help="ask no group for a higher mean")
    parser.add_argument("--worst", type=float, default=WORST)
    parser.add_argument("--sources", type=Path, default=HERE, help="folder that holds GROUP.c")
    args = parser.parse_args()
    peers.install()

    summary, held = [], True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        floor = peers.build(HERE / "floor.c", "gcc", folder)
        print("floor, ns:", *(f"{case} {time_once(floor, case, None):.0f}" for case in FLOORS.values()))
        print(f"{'ns per operation':40}", *(f"{name:>15}" for name in (*peers.PEERS, "ours")), " speed-up")
        for choice in args.only:
            group, _, one_case = choice.partition("/")
            for compiler in [args.compiler] if args.compiler else peers.COMPILERS:
                runtimes = peers.peers_for(compiler) | ({"ours": args.ours} if args.ours else {})
                envs = {name: peers.environment(path, folder / name) for name, path in runtimes.items()}
                program = peers.build(args.sources / f"{group}.c", compiler, folder)
                cases = [one_case] if one_case else subprocess.check_output([program, "--list"], text=True).split()
                gains = {}
                for case in cases:
                    samples = time_case(program, case, envs, args.rounds)
                    ns = {name: statistics.median(times) for name, times in samples.items()}
                    row = [f"{f'{compiler} {group}/{case}':40}", *(cell(ns.get(n)) for n in (*peers.PEERS, "ours"))]
                    if args.ours:
                        best = min(peers.peers_for(compiler), key=ns.__getitem__)
                        held &= ns["ours"] != math.inf
                        if ns[best] != math.inf:
                            gains[case] = statistics.median(
                                a / b for a, b in zip(samples[best], samples["ours"], strict=True)
                            )
                            row.append(f"{gains[case]:8.2f}x")
                        if bare := FLOORS.get(f"{group}/{case}"):
                            pairs = (
                                time_once(program, case, envs["ours"]) / time_once(floor, bare, None)
                                for _ in range(args.rounds)
                            )
                            row.append(f"({statistics.median(pairs):.2f}x the floor)")
                    print(*row, flush=True)
                if gains:
                    worst = min(gains, key=lambda case: (case == NOT_HELD_TO_WORST, gains[case]))
                    counted = [gain for case, gain in gains.items() if case != NOT_IN_THE_MEAN or one_case]
                    mean = statistics.geometric_mean(counted) if all(counted) else 0
                    targets = TARGETS | (TARGETS_FOR_GCC if compiler == "gcc" else {})
                    need = min(targets.get(group, DEFAULT_TARGET), args.need)
                    held &= (bool(one_case) or mean >= need) and gains[worst] >= args.worst
                    summary.append(f"{compiler} {choice} {mean:.2f}x (worst: {worst} {gains[worst]:.2f}x)")
    print(*summary, sep="\n")
    if args.ours:
        print("met:" if held else "missed:", *(line.partition(" (")[0] for line in summary), sep=" | ")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
