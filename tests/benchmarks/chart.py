"""Draws the rows that have a ratio, as an SVG bar chart on a logarithmic scale."""

import math
from html import escape

_LABELS, _ONE, _PER_DECADE, _ROW, _WIDTH = 400, 510, 150, 28, 1020


def svg(rows):
    rows = [row for row in rows if row.ratio]
    height = 70 + _ROW * len(rows)
    shapes = [
        f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">How many times better than the alternative. Below 1, the alternative is better.</text>',
    ]
    for tick in (1, 10, 100):
        x = _ONE + _PER_DECADE * math.log10(tick)
        shapes.append(f'<path d="M{x:.0f} 34V{height - 26}" stroke="#ccc"/>')
        shapes.append(f'<text x="{x:.0f}" y="{height - 10}" text-anchor="middle">{tick}</text>')
    for number, row in enumerate(rows):
        y, length = 40 + _ROW * number, _PER_DECADE * math.log10(row.ratio)
        colour = "#2a6fb0" if length >= 0 else "#c8732b"
        label = escape(row.measure.replace("`", ""))
        alternative = escape(row.reference.partition(":")[0].replace("`", ""))
        value = f'{row.ratio:.3g} <tspan fill="#666">against {alternative}</tspan>'
        shapes += [
            f'<text x="{_LABELS}" y="{y + 14}" text-anchor="end">{label}</text>',
            f'<rect x="{_ONE + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" height="18" fill="{colour}"/>',
            f'<text x="{_ONE + max(length, 0) + 6:.0f}" y="{y + 14}">{value}</text>',
        ]
    size = f'width="{_WIDTH}" height="{height}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
