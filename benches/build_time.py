#!/usr/bin/env python3
"""Measures the processor time of a clean debug build of a one-line program, beside one that uses rayon."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OURS = 'fn main() { omp_core::parallel(|cx| println!("{}", cx.thread_num())); }'
RAYONS = 'use rayon::prelude::*; fn main() { (0..4).into_par_iter().for_each(|i| println!("{i}")); }'
BY_GIT, BY_PATH = f'git = "{ROOT.as_uri()}"', f'path = "{ROOT / "omp-core"}"'
REST = '["export-tool", "rayon"]'
PROGRAMS = {
    "rayon": ('rayon = "1"', RAYONS),
    "git, no default features": (f"omp-core = {{ {BY_GIT}, default-features = false }}", OURS),
    "git, all but the macros": (f"omp-core = {{ {BY_GIT}, default-features = false, features = {REST} }}", OURS),
    "git, default features": (f"omp-core = {{ {BY_GIT} }}", OURS),
    "path, no default features": (f"omp-core = {{ {BY_PATH}, default-features = false }}", OURS),
    "path, default features": (f"omp-core = {{ {BY_PATH} }}", OURS),
}


def create(folder: Path, dependency: str, source: str) -> Path:
    (folder / "src").mkdir(parents=True)
    (folder / "src/main.rs").write_text(source)
    (folder / "Cargo.toml").write_text(f'[package]\nname = "one"\nedition = "2024"\n[dependencies]\n{dependency}\n')
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=folder, check=True)
    return folder


def build_seconds(folder: Path) -> float:
    target = folder / "target"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", target], cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    shutil.rmtree(target)
    # Or the next build would pay for writing this one's files back.
    os.sync()
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The git rows build the last commit.")
    parser.add_argument("--rounds", type=int, default=5)
    count = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        folders = [create(Path(scratch, str(index)), *program) for index, program in enumerate(PROGRAMS.values())]
        rounds = [[build_seconds(folder) for folder in folders] for _ in range(count)]
    for index, name in enumerate(PROGRAMS):
        seconds = [times[index] for times in rounds]
        ratio = statistics.median(times[index] / times[0] for times in rounds)
        spread = f"({min(seconds):.1f} to {max(seconds):.1f})"
        print(f"{name:26} {statistics.median(seconds):5.1f} s {spread:15} {ratio:.1f}x rayon")


if __name__ == "__main__":
    main()
