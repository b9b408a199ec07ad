#!/usr/bin/env python3
"""Times real, prebuilt programs under `omp run`, on their own runtime and on libomp, in several situations.

    run.py --omp target/release/omp [--situation busy] [CLIENT ...]

Each figure is another runtime's time over ours. "defaults" is the faster of the program's own runtime and libomp, and
"by hand" also lets its own have OMP_WAIT_POLICY=passive. A peer is stopped at four times our time.
The first line of a client's script says what to install. It exits with 1 if an output differs or a target is missed.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent / "scoreboard"))
import peers
from situations import CPUS, SITUATIONS, Situation, Unavailable

WORST = 0.9
MOST = 4
OTHERS = {
    "own": {},
    "libomp": {"LD_PRELOAD": str(peers.PEERS["libomp"]), "KMP_DUPLICATE_LIB_OK": "TRUE"},
    "passive": {"OMP_WAIT_POLICY": "passive"},
}


def install(client: Path) -> Path:
    """Returns the folder of the client's own programs."""
    source, *packages = client.read_text().splitlines()[0].removeprefix("# ").split()
    prefix = peers.HOME / "clients-by-name" / client.stem
    if source == "apt:":
        peers.install_debian(*packages)
    elif source == "conda:" and not prefix.exists():
        peers.run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
    elif not prefix.exists():
        peers.run(sys.executable, "-m", "venv", prefix)
        peers.run(prefix / "bin/pip", "install", "-q", *packages)
    return prefix / "bin"


def run_copies(command: list[str], env: dict[str, str], copies: int, limit: float) -> tuple[float, set[bytes]]:
    """The seconds until all have ended, or else the limit; and the outputs of those that did."""
    with tempfile.TemporaryDirectory() as scratch:
        start, outputs = time.perf_counter(), set()
        running = [
            subprocess.Popen(
                command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
            )
            for folder in [tempfile.mkdtemp(dir=scratch) for _ in range(copies)]
        ]
        for process in running:
            try:
                output = process.communicate(timeout=max(start + limit - time.perf_counter(), 0.01))[0]
                outputs.add(output if process.returncode == 0 else b"failed with %d" % process.returncode)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        return min(time.perf_counter() - start, limit), outputs


def compare(client: Path, omp: Path, launcher: list[str], copies: int, rounds: int) -> tuple[dict[str, float], bool]:
    """Each peer's time over ours, as the median of paired rounds; and whether all gave one output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "KMP_", "GOMP_", "LD_"))}
    env |= {"OMP_NUM_THREADS": str(CPUS), "PATH": f"{install(client)}:{env['PATH']}"}
    script = ["bash", "-eo", "pipefail", str(client)]
    on_ours = [*launcher, str(omp), "run", "--", *script]
    ratios: dict[str, list[float]] = {name: [] for name in OTHERS}
    # This also warms the file cache.
    outputs = run_copies(on_ours, env, 1, 120)[1]
    for _ in range(rounds):
        ours, said = run_copies(on_ours, env, copies, 120)
        outputs |= said
        for name, settings in OTHERS.items():
            theirs, said = run_copies(launcher + script, env | settings, copies, MOST * ours)
            ratios[name].append(theirs / ours)
            outputs |= said
    agree = len(outputs) == 1 and not outputs.pop().startswith(b"failed")
    return {name: statistics.median(values) for name, values in ratios.items()}, agree


def measure(name: str, situation: Situation, clients: list[Path], omp: Path, rounds: int) -> bool:
    """Prints a row for each client and one for their mean. Returns whether the targets are met."""
    rows, all_agree = [], True
    with situation.arrange() as launcher:
        for client in clients:
            ratios, agree = compare(client, omp, launcher, situation.copies, rounds)
            rows.append([*ratios.values(), min(ratios["own"], ratios["libomp"]), min(ratios.values())])
            all_agree &= agree
            show(f"{name} {client.stem}", rows[-1], "" if agree else "  OUTPUTS DIFFER")
    means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    is_met = all_agree and means[-2] >= situation.target and min(row[-1] for row in rows) >= WORST
    show(f"{name}, mean", means, f"  {'met' if is_met else 'missed'}: {situation.target}x, none under {WORST}x\n")
    return is_met


def show(label: str, row: list[float], remark: str) -> None:
    print(f"{label:22}", *(f"{ratio:9.2f}" for ratio in row), remark, sep="", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clients", nargs="*")
    parser.add_argument("--omp", type=Path, required=True)
    parser.add_argument("--situation", choices=SITUATIONS, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    peers.install()
    clients = [path for path in sorted(HERE.glob("*.sh")) if not args.clients or path.stem in args.clients]
    for client in clients:
        install(client)
    print(" " * 22, *(f"{title:>9}" for title in [*OTHERS, "defaults", "by hand"]), sep="")
    is_met = True
    for name in args.situation or SITUATIONS:
        try:
            is_met &= measure(name, SITUATIONS[name], clients, args.omp.resolve(), args.rounds)
        except Unavailable as reason:
            print(f"{name}: left out, since {reason}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
