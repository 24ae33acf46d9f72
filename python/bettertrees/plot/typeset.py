"""Text measured in points before it is drawn, so that layouts can leave room for it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, NamedTuple

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from bettertrees.model.wording import printable
from bettertrees.plot import palette

# Hinting makes text a little wider on a screen than its outlines are.
_SLACK = 1.05
# Where a line may end, best first: between clauses, items, words, and the parts of a name.
_BREAKS = tuple(map(re.compile, (r" (?:and |or |\()", r"(?<=,) ", " ", r"(?<=[_/-])|(?<=[a-z])(?=[A-Z])")))


@dataclass(frozen=True)
class Style:
    size: float = 8.0
    color: str = palette.INK
    bold: bool = False

    @property
    def leading(self) -> float:
        return 1.32 * self.size

    @property
    def font(self) -> FontProperties:
        return FontProperties(size=self.size, weight="bold" if self.bold else "normal")

    @property
    def properties(self) -> dict[str, Any]:
        """The keywords of a matplotlib text that shows its characters as they are."""
        return {"fontproperties": self.font, "color": self.color, "parse_math": False, "usetex": False}

    def width(self, text: str) -> float:
        return _SLACK * text_to_path.get_text_width_height_descent(text, self.font, ismath=False)[0]

    def clipped(self, text: str, width: float) -> str:
        """One line within ``width``. It loses its middle, since long names tend to differ at the ends."""
        text = printable(text)
        if self.width(text) <= width:
            return text

        def keeping(letters: int) -> str:
            return f"{text[: letters - letters // 3]}…{text[len(text) - letters // 3 :]}"

        return keeping(bisect_right(range(1, len(text)), width, key=lambda kept: self.width(keeping(kept))))

    def wrapped(self, text: str, width: float, most_lines: int = 8) -> list["Line"]:
        rest, lines = printable(text), list[str]()
        while len(lines) < most_lines - 1 and self.width(rest) > width:
            end = self._break(rest, width)
            lines.append(rest[:end].rstrip())
            rest = rest[end:].lstrip()
        return [Line(line, self) for line in [*lines, self.clipped(rest, width)] if line]

    def _break(self, text: str, width: float) -> int:
        fits = max(1, bisect_right(range(1, len(text)), width, key=lambda end: self.width(text[:end])))
        for pattern in _BREAKS:
            ends = [found.start() for found in pattern.finditer(text) if fits // 5 < found.start() <= fits]
            if ends:
                return ends[-1]
        return fits


class Line(NamedTuple):
    text: str
    style: Style


def width_of(lines: list[Line]) -> float:
    return max((line.style.width(line.text) for line in lines), default=0.0)


def height_of(lines: list[Line]) -> float:
    return sum(line.style.leading for line in lines)


TITLE = Style(10.0, bold=True)
STRONG = Style(bold=True)
BODY = Style()
SMALL = Style(7.0)
ASIDE = Style(7.0, palette.MUTED)
