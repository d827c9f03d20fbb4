"""Writes the tables of speeds in the README and the manual, and the charts, from the JSON files of `make bench`."""

import argparse
import json
import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BEGIN = "<!-- bench/report.py writes from here -->"
END = "<!-- to here -->"
STEP = "matmul_step_"
STEP_SIZE = 4096
BLUE, ORANGE = "#56a0d3", "#d55e00"


@dataclass(frozen=True)
class Row:
    case: str
    ours_ms: float
    peer_ms: float
    error: float
    target: float
    work: str
    peer: str
    device: str
    # Of a family: each shape and its ratio, the worst first.
    shapes: list[tuple[str, float]]

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms

    @property
    def missed(self) -> bool:
        return self.ratio < self.target


def read_rows(paths: list[Path]) -> list[Row]:
    """Where several files have a case, the last one counts."""
    rows = [Row(**row) for path in paths for row in json.loads(path.read_text(encoding="utf-8"))["rows"]]
    return list({row.case: row for row in rows}.values())


def tables(rows: list[Row]) -> str:
    lines: list[str] = []
    for device in dict.fromkeys(row.device for row in rows):
        lines += ["", f"### {device}", "", "| Case | Work | Peer | Ours, ms | Peer, ms | Ratio | Target | Error |"]
        lines.append("|---|---|---|--:|--:|--:|--:|--:|")
        for row in (row for row in rows if row.device == device):
            target = f"{row.target:.2f}{', missed' if row.missed else ''}" if row.target else ""
            words = [escape(text, quote=False).replace("|", "\\|") for text in (row.work, row.peer)]
            times = [f"{row.ours_ms:.4g}", f"{row.peer_ms:.4g}", f"{row.ratio:.2f}"]
            lines.append("| " + " | ".join([f"`{row.case}`", *words, *times, target, f"{row.error:.1g}"]) + " |")
    return "\n".join(lines)


def steps_table(rows: list[Row]) -> str:
    lines = ["", f"| Step, on an {rows[0].device} | ms | TFLOP/s | Of cuBLAS |", "|---|--:|--:|--:|"]
    for row in rows:
        rate = 2 * STEP_SIZE**3 / row.ours_ms / 1e9
        lines.append(f"| {row.case.removeprefix(STEP)} | {row.ours_ms:.4g} | {rate:.0f} | {row.ratio:.2f} |")
    return "\n".join(lines)


def families_table(rows: list[Row]) -> str:
    lines = ["", f"| Family, on an {rows[0].device} | Peer | Ratio | Worst shape |", "|---|---|--:|--:|"]
    lines += [f"| {row.work} | {row.peer} | {row.ratio:.2f} | {row.shapes[0][1]:.2f} |" for row in rows]
    return "\n".join(lines)


def replace_figures(name: str, figures: str) -> None:
    page = DOCS / name
    text = page.read_text(encoding="utf-8")
    page.write_text(f"{text[: text.index(BEGIN)]}{BEGIN}\n{figures}\n\n{text[text.index(END) :]}", encoding="utf-8")


def svg_head(width: int, height: int, left: int, caption: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        f'font-size="12">\n<rect width="100%" height="100%" fill="white"/>\n<text x="{left}" y="14">{caption}</text>'
    )


def chart(rows: list[Row]) -> str:
    """A bar for each case that has a target. Ratios beyond the axis are cut off, and labelled."""
    shown = [row for row in rows if row.target]
    left, per_unit, longest, pitch = 190, 220, 2.2, 20
    width, height = left + math.ceil(per_unit * longest) + 60, pitch * len(shown) + 40
    caption = "The peer's time over ours. Dashed: level with the peer. Black: the target."
    parts = [svg_head(width, height, left, caption)]
    for index, row in enumerate(shown):
        top = 26 + pitch * index
        bar, mark = (per_unit * min(value, longest) for value in (row.ratio, row.target))
        colour = ORANGE if row.missed else BLUE
        parts += [
            f'<text x="{left - 8}" y="{top + 11}" text-anchor="end">{escape(row.case)}</text>',
            f'<rect x="{left}" y="{top}" width="{bar:.0f}" height="14" fill="{colour}"/>',
            f'<rect x="{left + mark - 1:.0f}" y="{top - 2}" width="2" height="18"/>',
            f'<text x="{left + max(bar, mark, per_unit) + 6:.0f}" y="{top + 11}">{row.ratio:.2f}</text>',
        ]
    parts.append(f'<path d="M{left + per_unit} 22V{height - 10}" stroke="gray" stroke-dasharray="3"/></svg>\n')
    return "\n".join(parts)


def spread_chart(rows: list[Row]) -> str:
    """A dot for each shape of each family, on a logarithmic axis from 0.5 to 4."""
    left, per_octave, pitch = 150, 170, 26
    width, height = left + 3 * per_octave + 30, pitch * len(rows) + 56

    def place(ratio: float) -> int:
        return round(left + per_octave * (1 + math.log2(min(max(ratio, 0.5), 4))))

    parts = [svg_head(width, height, left, "The peer's time over ours. A dot: one shape. Black: the geometric mean.")]
    for tick in (0.5, 0.8, 1, 1.5, 2, 4):
        parts += [
            f'<path d="M{place(tick)} 22V{height - 26}" stroke="{"gray" if tick == 1 else "gainsboro"}"/>',
            f'<text x="{place(tick)}" y="{height - 10}" text-anchor="middle">{tick}</text>',
        ]
    for index, row in enumerate(rows):
        middle = 38 + pitch * index
        parts.append(f'<text x="{left - 14}" y="{middle + 4}" text-anchor="end">{escape(row.case)}</text>')
        parts += [
            f'<circle cx="{place(ratio)}" cy="{middle}" r="4" fill="{ORANGE if ratio < 0.8 else BLUE}" opacity=".7">'
            f"<title>{ratio:.2f}: {escape(shape)}</title></circle>"
            for shape, ratio in row.shapes
        ]
        parts.append(f'<rect x="{place(row.ratio) - 1}" y="{middle - 9}" width="2" height="18"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    try:
        rows = read_rows(parser.parse_args().results)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read the results of a run that passed: {error}")
    steps = [row for row in rows if row.case.startswith(STEP)]
    replace_figures("benchmarks.md", tables([row for row in rows if row not in steps]))
    if steps:
        replace_figures("matmul.md", steps_table(steps))
    if families := [row for row in rows if row.shapes]:
        replace_figures("../README.md", families_table(families))
        (DOCS / "families.svg").write_text(spread_chart(families), encoding="utf-8")
    (DOCS / "benchmarks.svg").write_text(chart(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
