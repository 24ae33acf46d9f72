"""The table by which a model shows itself in a notebook.

Styles are inline, because notebook viewers strip style sheets. Text takes the colour of the page
and greys are translucent, so that one table suits light and dark themes.
"""

from html import escape

from bettertrees.model import text, wording
from bettertrees.model.structure import Rule, Structure
from bettertrees.plot import palette

MOST_LEAVES = 150
_MOST_LEVELS = 8
_HALF_BAR = 40
_TABLE = "border-collapse:collapse;border:0;margin:6px 0;table-layout:auto;font:inherit;color:inherit;"
_CELL = "padding:2px 8px;vertical-align:top;border:0;background:none;"
NUMBER = "text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums;"
WORDS = "text-align:left;white-space:pre-wrap;overflow-wrap:anywhere;max-width:52em;"
# A rule that wraps must not look like two.
HANGING = "padding-left:2em;text-indent:-1.4em;"
QUIET = "opacity:.7;"
_RULE = "border-top:1px solid rgba(128,128,128,.4);"


def table(structure: Structure, title: str) -> str:
    """The header of ``explain``, then a row for each leaf."""
    shown: list[Rule] = []
    for tree in range(min(structure.n_trees, MOST_LEAVES)):
        shown += structure.rules(tree, most=MOST_LEAVES - len(shown))
    headings = {"tree": NUMBER, "if": WORDS, "value": NUMBER, "": "", "share": NUMBER, "handle": NUMBER}
    footnotes = [f"tree {rule.tree + 1} {footnote}" for rule in shown for footnote in rule.footnotes]
    remarks = [wording.abridged(footnote, _MOST_LEVELS) for footnote in footnotes]
    if len(shown) < structure.n_leaves:
        remarks.append(
            f"Showing the first {len(shown)} of {structure.n_leaves:,} leaves; explain() gives all."
        )
    if any(
        wording.abridged(words, _MOST_LEVELS) != words
        for words in [*footnotes, *(rule.sentence for rule in shown)]
    ):
        remarks.append("Long lists of levels are cut short; explain() gives them in full.")
    body = grid(headings, _rows(shown, structure)) if shown else ""
    return view(title, text.summary(structure, structure.decimals), text.notes(structure), body, remarks)


def view(title: str, summary: str, notes: list[str], body: str, remarks: list[str]) -> str:
    """The markup ``body`` with plain text above and below it."""
    heading = f"<div><strong>{escape(title)}</strong>: {escape(summary)}</div>"
    parts = [heading, *map(_remark, notes), body, *map(_remark, remarks)]
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="bettertrees tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def grid(headings: dict[str, str], rows: str) -> str:
    """A table of ``rows`` under headings, each with its style."""
    head = "".join(_cell(heading, style, "th") for heading, style in headings.items())
    return f'<table style="{_TABLE}"><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>'


def row(cells: list[tuple[str, str]], *, ruled: bool) -> str:
    """A row of markup and style for each cell, with or without a line above it."""
    joined = "".join(_cell(content, style) for content, style in cells)
    return f'<tr style="background:none;{_RULE if ruled else ""}">{joined}</tr>'


def _remark(words: str) -> str:
    return f'<div style="{QUIET}font-size:90%">{escape(words)}</div>'


def _cell(content: str, style: str, tag: str = "td") -> str:
    return f'<{tag} style="{_CELL}{style}">{content}</{tag}>'


def _rows(rules: list[Rule], structure: Structure) -> str:
    largest = max(abs(rule.value[0]) for rule in rules)
    return "".join(
        _row(
            rule,
            largest,
            structure.decimals,
            _name(structure, rule.tree) if at == 0 or rules[at - 1].tree != rule.tree else "",
        )
        for at, rule in enumerate(rules)
    )


def _name(structure: Structure, tree: int) -> str:
    return escape(text.title(structure, tree, structure.decimals).removeprefix("tree "))


def _row(rule: Rule, largest: float, decimals: int, tree: str) -> str:
    """``tree`` names the tree in its first row, and is empty in the others."""
    cells = [
        (tree and f"<strong>{tree}</strong>", NUMBER),
        (escape(wording.abridged(rule.sentence, _MOST_LEVELS)), WORDS + HANGING),
        (text.signed(rule.value, decimals), NUMBER),
        (_bar(rule.value[0] / largest) if len(rule.value) == 1 and largest else "", ""),
        ("" if rule.share is None else escape(wording.percent(rule.share)), NUMBER + QUIET),
        (wording.handle(rule.tree, rule.node), NUMBER + QUIET),
    ]
    return row(cells, ruled=bool(tree))


def _bar(fraction: float) -> str:
    length = max(1.0, abs(fraction) * _HALF_BAR)
    start = _HALF_BAR - length if fraction < 0 else _HALF_BAR
    color = palette.of_sign(fraction)
    look = f"margin:.3em 0 0 {start:.1f}px;width:{length:.1f}px;height:.7em;background:{color}"
    return f'<div style="width:{2 * _HALF_BAR}px"><div style="{look}"></div></div>'
