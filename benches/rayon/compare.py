#!/usr/bin/env python3
"""Times unchanged rayon programs on real rayon-core and on ours, in turns.

usage: compare.py [--rounds N] [PATTERN ...]

It exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEANS = {"small": 2.5, "large": 0.97}
WORST = 0.9
SECONDS_A_TURN = 0.02
# Until the other process's workers have stopped spinning.
SECONDS_BETWEEN_TURNS = 0.008


def build(name: str, patch: str) -> Path:
    """Builds the programs as an application of their own, with Cargo's default release profile."""
    folder = ROOT / "target" / "rayon-bench" / name
    folder.mkdir(parents=True, exist_ok=True)
    source = json.dumps(str(Path(__file__).resolve().with_name("main.rs")))
    (folder / "Cargo.toml").write_text(
        f'[workspace]\n[package]\nname = "programs"\nedition = "2024"\n[[bin]]\nname = "programs"\npath = {source}\n'
        f'[dependencies]\nrayon = "1.12"\n{patch}'
    )
    if not (folder / "Cargo.lock").exists():
        shutil.copy(ROOT / "Cargo.lock", folder)
    subprocess.run(["cargo", "build", "--quiet", "--release", "--target-dir", "."], cwd=folder, check=True)
    return folder / "release" / "programs"


class Runner:
    def __init__(self, program: Path) -> None:
        self.process = process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self.cases = self.output.readline().split()

    def close(self) -> None:
        self.input.close()
        self.process.wait()

    def run(self, case: str, calls: int) -> tuple[float, str]:
        time.sleep(SECONDS_BETWEEN_TURNS)
        print(self.cases.index(case), calls, file=self.input, flush=True)
        seconds, result = self.output.readline().split()
        return float(seconds), result


def compare(programs: list[Path], case: str, rounds: int) -> float:
    """Each case has processes of its own, so that none leaves the next a heap or a pool."""
    theirs, ours = map(Runner, programs)
    calls = {runner: max(1, round(SECONDS_A_TURN / runner.run(case, 3)[0])) for runner in (theirs, ours)}
    pairs = [(theirs.run(case, calls[theirs]), ours.run(case, calls[ours])) for _ in range(rounds)]
    theirs.close()
    ours.close()
    if len({result for pair in pairs for _, result in pair}) > 1:
        sys.exit(f"{case}: the results differ")
    speed_up = statistics.median(a / b for (a, _), (b, _) in pairs)
    micros = [statistics.median(pair[side][0] for pair in pairs) * 1e6 for side in (0, 1)]
    print(f"{case:28} {micros[0]:10.1f} {micros[1]:10.1f} {speed_up:7.2f}x", flush=True)
    return speed_up


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("patterns", nargs="*", default=[""])
    arguments = parser.parse_args()
    patch = f"[patch.crates-io]\nrayon-core = {{ path = {json.dumps(str(ROOT / 'rayon-core'))} }}\n"
    programs = [build("theirs", ""), build("ours", patch)]
    names = subprocess.check_output(programs[0], stdin=subprocess.DEVNULL, text=True).split()
    print(f"{'':28} {'rayon, µs':>10} {'ours, µs':>10}")
    is_met = True
    for size, target in MEANS.items():
        cases = [it for it in names if it.startswith(size) and any(part in it for part in arguments.patterns)]
        if speed_ups := [compare(programs, case, arguments.rounds) for case in cases]:
            mean = statistics.geometric_mean(speed_ups)
            print(f"{size}: mean {mean:.2f}x (target {target}x), worst {min(speed_ups):.2f}x (target {WORST}x)\n")
            is_met &= mean >= target and min(speed_ups) >= WORST
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
