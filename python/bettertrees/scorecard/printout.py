"""The card as text, and as a table in a notebook."""

from collections.abc import Sequence
from html import escape

from bettertrees.model import html, wording
from bettertrees.model.text import counted
from bettertrees.plot import palette
from bettertrees.scorecard.parts import Bin, Characteristic, Scale

_MOST_LEVELS = 8
_BAR = 80


def summary(scale: Scale, characteristics: Sequence[Characteristic]) -> str:
    return (
        f"{counted(len(characteristics), 'characteristic')}; {scale.points:.15g} points at odds of "
        f"{scale.odds:.15g} to 1, which double every {scale.pdo:.15g} points"
    )


def notes(scale: Scale) -> list[str]:
    """What a reader needs to know to score a row by hand."""
    sign = "+" if scale.points < 0 else "-"
    doublings = f"(score {sign} {abs(scale.points):.15g}) / {scale.pdo:.15g}"
    return [
        "score = base + the points of one bin from each characteristic; higher is safer",
        f"risk of {scale.bad!r} = 1 / (1 + {scale.odds:.15g} * 2^({doublings}))",
    ]


def text(scale: Scale, base: int, characteristics: Sequence[Characteristic]) -> str:
    width = max(len(str(points)) for points in [base, *(each.points.max() for each in characteristics)])
    lines = [
        f"Scorecard: {summary(scale, characteristics)}",
        *notes(scale),
        "",
        "base",
        f"  {base:>{width}}  always",
    ]
    for each in characteristics:
        lines += ["", wording.printable(each.name)]
        lines += [f"  {one.points:>{width}}  {one.label}" for one in each.bins]
    return "\n".join(lines)


def table(scale: Scale, base: int, characteristics: Sequence[Characteristic]) -> str:
    bins = [(each.name if one is each.bins[0] else "", one) for each in characteristics for one in each.bins]
    shown = bins[: html.MOST_LEAVES]
    most = max((one.points for _, one in shown), default=0)
    headings = {"characteristic": html.WORDS, "bin": html.WORDS, "points": html.NUMBER, "": ""}
    rows = [_row("base", "always", base, "", ""), *(_bin_row(name, one, most) for name, one in shown)]
    remarks = []
    if len(shown) < len(bins):
        remarks.append(f"Showing the first {len(shown)} of {len(bins):,} bins; table() gives all.")
    if any(wording.abridged(one.label, _MOST_LEVELS) != one.label for _, one in shown):
        remarks.append("Long lists of levels are cut short; table() gives them in full.")
    return html.view(
        "Scorecard",
        summary(scale, characteristics),
        notes(scale),
        html.grid(headings | {"odds ratio": html.NUMBER}, "".join(rows)),
        remarks,
    )


def _bin_row(name: str, one: Bin, most: int) -> str:
    length = _BAR * one.points / max(1, most)
    look = f"margin-top:.3em;width:{length:.1f}px;height:.7em;background:{palette.LOWERS}"
    bar = f'<div style="width:{_BAR}px"><div style="{look}"></div></div>'
    return _row(
        name, wording.abridged(one.label, _MOST_LEVELS), one.points, bar, wording.amount(one.odds_ratio, "")
    )


def _row(name: str, label: str, points: int, bar: str, odds_ratio: str) -> str:
    cells = [
        (f"<strong>{escape(name)}</strong>", html.WORDS),
        (escape(label), html.WORDS + html.HANGING),
        (str(points), html.NUMBER),
        (bar, ""),
        (odds_ratio, html.NUMBER + html.QUIET),
    ]
    return html.row(cells, ruled=bool(name))
