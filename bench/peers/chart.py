"""Draws the output of `./dev bench --peers`, on standard input, as an SVG."""
import re
import sys
from html import escape

PANELS = ["Two ints", "An int64 and a 32-byte string",
          "20 M records to a file, lossless, drain included",
          "Formatting to text", "Walking records"]
ROW = re.compile(r"(\S.*?) +([0-9.]+) ns ")
WIDTH, LABELS, BARS, LINE = 720, 160, 470, 20
COLOURS = {"wraptrace": "#1f6fd0", "clock": "#3c3c3c"}

Rows = list[tuple[str, float]]


def read_sections(text: str) -> dict[str, Rows]:
    """A section is a title and its rows, of which the indented ones are asides."""
    sections = {}
    for section in text.split("\n\n"):
        title, *lines = section.strip().splitlines() or [""]
        sections[title] = [(row[1], float(row[2])) for row in map(ROW.match, lines) if row]
    return sections


def draw_panel(title: str, rows: Rows, top: int) -> list[str]:
    longest = max(time for _, time in rows)
    parts = [f'<text x="12" y="{top}" font-weight="bold">{escape(title)}</text>']
    for index, (name, time) in enumerate(sorted(rows, key=lambda row: row[1])):
        y = top + LINE * (index + 1)
        length = BARS * time / longest
        colour = COLOURS.get(re.split("[ ,]", name)[0], "#b0b6bd")
        parts += [
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6:.1f}" y="{y}">{time:.{int(time < 100)}f} ns</text>']
    return parts


def main() -> None:
    sections = read_sections(sys.stdin.read())
    parts = ['<text x="12" y="22">Time for each record, median of all rounds. '
             'Each panel has its own scale.</text>']
    top = 52
    for title in PANELS:
        parts += draw_panel(title, sections[title], top)
        top += LINE * (len(sections[title]) + 1) + 12
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top - 12}" '
          'font-family="sans-serif" font-size="13" fill="#1c1c1c">',
          '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
