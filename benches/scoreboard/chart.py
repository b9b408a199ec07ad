#!/usr/bin/env python3
"""Draws the speed-ups that score.py printed, as an SVG.

score.py --ours target/release/libomp.so | chart.py > docs/speed.svg
"""

import math
import re
import sys
from html import escape

ROW = re.compile(r"(clang|gcc) (\w+)/(\w+) .*? ([\d.]+)x")
COLOURS = {"clang": "#1f6fb2", "gcc": "#d9730d"}
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)
LABELS, PLOT, GUTTER, LINE, TOP = 190, 250, 20, 17, 62

# Speed-ups by group, case and compiler.
Groups = dict[str, dict[str, dict[str, float]]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def column(groups: Groups, left: int) -> tuple[list[str], int]:
    """The marks of one column, and its height."""

    def x(gain: float) -> float:
        clamped = min(max(gain, TICKS[0]), TICKS[-1])
        return left + LABELS + PLOT * math.log(clamped / TICKS[0], TICKS[-1] / TICKS[0])

    marks, y = [], TOP
    for group, cases in groups.items():
        y += LINE
        marks.append(text(left + 10, y + 4, group, 'font-weight="bold"'))
        for case, gains in cases.items():
            y += LINE
            marks.append(text(left + 20, y + 4, case))
            marks.append(f'<path d="M{x(1):.0f} {y}H{x(max(gains.values())):.0f}" stroke="#ccc"/>')
            for compiler, gain in gains.items():
                marks.append(f'<circle cx="{x(gain):.0f}" cy="{y}" r="4" fill="{COLOURS[compiler]}" opacity=".85"/>')
    axes = []
    for tick in TICKS:
        axes.append(f'<path d="M{x(tick):.0f} {TOP}V{y + LINE}" stroke="{"#555" if tick == 1 else "#eee"}"/>')
        axes.append(text(x(tick), TOP - 5, f"{tick}x{'+' if tick == TICKS[-1] else ''}", 'text-anchor="middle"'))
    return axes + marks, y + 2 * LINE


def main() -> None:
    groups: Groups = {}
    for match in filter(None, map(ROW.match, sys.stdin)):
        compiler, group, case, gain = match.groups()
        groups.setdefault(group, {}).setdefault(case, {})[compiler] = float(gain)
    if not groups:
        sys.exit("chart.py: found no speed-up on standard input; pipe `score.py --ours LIB` into it")
    rows, width = list(groups.items()), LABELS + PLOT + GUTTER
    lines = [1 + len(cases) for cases in groups.values()]
    half = min(range(1, len(rows) + 1), key=lambda split: max(sum(lines[:split]), sum(lines[split:])))
    (first, first_height), (second, second_height) = column(dict(rows[:half]), 0), column(dict(rows[half:]), width)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * width} {max(first_height, second_height)}"')
    print('font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>')
    print(text(10, 24, "Speed-up over the fastest of libomp, libgomp and Intel's runtime", 'font-size="16"'))
    for index, (compiler, colour) in enumerate(COLOURS.items()):
        print(text(2 * width - 240 + 120 * index, 24, f"● built by {compiler}", f'fill="{colour}"'))
    print(*first, *second, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
