"""The cuts in the order in which they were made."""

from itertools import accumulate

from matplotlib.figure import Figure

from bettertrees.model.structure import Structure
from bettertrees.model.wording import abridged, handle, with_symbols
from bettertrees.plot import palette
from bettertrees.plot.sheet import PAGE_WIDTH, KeyEntry, Sheet
from bettertrees.plot.typeset import ASIDE, SMALL, Line, height_of, width_of

MOST_CUTS = 128
_TITLE = "The cuts in the order in which they were made"
_KEY = (
    KeyEntry("starts a tree", palette.INK, palette.INK),
    KeyEntry("deepens a tree", palette.PAPER, palette.INK),
)
_LEAST_TEXT_WIDTH = 170.0
_LEAST_AXES_WIDTH = 70.0
_GAP = 8.0
_PADDING = 2.0
_MARK = 5.0
_HEADER = 2 * SMALL.leading + 2


def draw(structure: Structure) -> Figure:
    if structure.n_cuts > MOST_CUTS:
        raise ValueError(
            f"{structure.n_cuts} cuts are too many to draw, the limit being {MOST_CUTS}; use growth_"
        )
    cuts = structure.core.growth()
    if not cuts:
        return Sheet(PAGE_WIDTH, 0, _TITLE, note="The model has no cuts.").figure
    splits = [split for tree, node in cuts if (split := structure.trees[tree].nodes[node].split)]
    handles = [Line(handle(*cut), ASIDE) for cut in cuts]
    gains = [
        Line(f"{split.gain:,.1f}" if 1 <= split.gain < 1e9 else f"{split.gain:.2g}", ASIDE)
        for split in splits
    ]

    grown = sorted({tree for tree, _ in cuts})
    lane = max(9.0, ASIDE.width(str(grown[-1] + 1)) + 2)
    ranks_end = ASIDE.width("000")
    lanes_at = ranks_end + _GAP
    handles_at = lanes_at + max(lane * len(grown), SMALL.width("tree")) + _GAP
    words_at = handles_at + max(width_of(handles), SMALL.width("handle")) + _GAP
    beside = width_of(gains) + 2 * _GAP
    room = max(_LEAST_TEXT_WIDTH, PAGE_WIDTH - words_at - beside - _LEAST_AXES_WIDTH)
    words = [SMALL.wrapped(with_symbols(abridged(split.words[0], 4)), room, 5) for split in splits]
    gains_end = words_at + max(SMALL.width("left branch"), *map(width_of, words)) + beside - _GAP
    axes_width = max(_LEAST_AXES_WIDTH, PAGE_WIDTH - gains_end - _GAP)
    tops = list(accumulate((height_of(lines) + 2 * _PADDING for lines in words), initial=_HEADER))
    middles = [top + _PADDING + SMALL.leading / 2 for top in tops[:-1]]

    note = "The gain is what a cut contributed to the training objective."
    if structure.edits:
        note += " Edits do not measure it anew."
    sheet = Sheet(gains_end + _GAP + axes_width, tops[-1], _TITLE, _KEY, note)

    sheet.write(lanes_at, 0, [Line("tree", SMALL)])
    for x, heading in ((0, "cut"), (handles_at, "handle"), (words_at, "left branch")):
        sheet.write(x, SMALL.leading, [Line(heading, SMALL)])
    sheet.write(gains_end, SMALL.leading, [Line("gain", SMALL)], "right")
    for position, tree in enumerate(grown):
        x = lanes_at + (position + 0.5) * lane
        own = [(middle, node) for middle, (index, node) in zip(middles, cuts, strict=True) if index == tree]
        sheet.write(x, SMALL.leading, [Line(str(tree + 1), ASIDE)], "center")
        sheet.line([(x, _HEADER), (x, tops[-1])], palette.GRID, 0.6)
        sheet.line([(x, own[0][0]), (x, own[-1][0])], palette.INK, 0.8, layer=1.5)
        for y, node in own:
            fill = _KEY[node > 0].fill
            sheet.box(
                x - _MARK / 2, y - _MARK / 2, _MARK, _MARK, facecolor=fill, edgecolor=palette.INK, lw=0.8
            )
    for rank, top in enumerate(tops[:-1]):
        sheet.line([(0, top), (gains_end, top)], palette.GRID, 0.6)
        sheet.write(ranks_end, top + _PADDING, [Line(str(rank + 1), ASIDE)], "right")
        sheet.write(handles_at, top + _PADDING, [handles[rank]])
        sheet.write(words_at, top + _PADDING, words[rank])
        sheet.write(gains_end, top + _PADDING, [gains[rank]], "right")

    axes = sheet.axes(gains_end + _GAP, _HEADER, axes_width, tops[-1] - _HEADER)
    axes.barh(middles, [split.gain for split in splits], 7.0, color=palette.MUTED)
    axes.set(xlim=(0, max(split.gain for split in splits) or 1.0), ylim=(tops[-1], _HEADER))
    axes.set_axis_off()
    return sheet.figure
