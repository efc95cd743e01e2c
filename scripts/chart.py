"""Draws step times as an SVG bar chart. Usage: chart.py docs/step_times.tsv > docs/step_times.svg

The input is rows as bench_md prints them: who, workload, milliseconds a step, notes. Each bar is a speed over that of
the workload's fastest peer.
"""

import sys
from html import escape
from pathlib import Path

OURS = "sparticle"
COLORS = {OURS: "#1565c0", "gromacs": "#8d8d8d", "openmm": "#c4c4c4"}
LEFT, WIDTH, BAR, GAP = 110, 400, 16, 14


def read(path: Path) -> dict[str, dict[str, float]]:
    times: dict[str, dict[str, float]] = {}
    for line in path.read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            who, workload, milliseconds = line.split("\t")[:3]
            times.setdefault(workload, {})[who] = float(milliseconds)
    return times


def draw(times: dict[str, dict[str, float]]) -> str:
    peers = {name: min(time for who, time in row.items() if who != OURS) for name, row in times.items()}
    scale = WIDTH / max(peers[name] / min(row.values()) for name, row in times.items())
    shapes = [f'<text x="{LEFT}" y="20" font-weight="bold">Steps a second, over the fastest peer</text>']
    top = 34
    for name, row in times.items():
        shapes.append(f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{escape(name)}</text>')
        for who, time in sorted(row.items(), key=lambda entry: entry[1]):
            speed = peers[name] / time
            color = COLORS.get(who, "#666")
            shapes.append(f'<rect x="{LEFT}" y="{top}" width="{speed * scale:.1f}" height="{BAR - 2}" fill="{color}"/>')
            label = f"{escape(who)} {speed:.1f}×, {time:.3g} ms"
            shapes.append(f'<text x="{LEFT + speed * scale + 6:.1f}" y="{top + 12}">{label}</text>')
            top += BAR
        top += GAP
    size = f'width="{LEFT + WIDTH + 190}" height="{top}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(draw(read(Path(sys.argv[1]))))
