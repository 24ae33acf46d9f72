"""Self-contained HTML pages: no script, and nothing fetched.

A plain string is always text. Only :class:`Html`, which the functions here return, is markup.
"""

from collections.abc import Iterable, Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from bettertrees._files import replacing
from bettertrees.model.wording import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Markup. Any string operation on it gives text again, so a slip shows tags but never runs them."""

    __slots__ = ()


def joined(parts: Iterable[str]) -> Html:
    """The parts as one piece of markup, with text escaped and its control characters spelled out."""
    return Html("".join(part if isinstance(part, Html) else escape(printable(part)) for part in parts))


def element(tag: str, *content: str, **attributes: object) -> Html:
    """``class_`` and ``text_anchor`` stand for ``class`` and ``text-anchor``; ``None`` omits one."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Html(f"<{tag}{written}>{joined(content)}</{tag}>")


def paragraph(*content: str) -> Html:
    return element("p", *content)


def remark(*content: str) -> Html:
    """Small print, such as how a figure is defined."""
    return element("p", *content, class_="remark")


def notice(*content: str, warning: bool = False) -> Html:
    return element("p", *content, class_="notice warning" if warning else "notice")


def flagged(words: str) -> Html:
    """Words that call for a second look."""
    return element("mark", words)


def tiles(figures: Iterable[tuple[str, str, str]]) -> Html:
    """Headline figures, each a name, a value and a remark."""
    boxes = (
        element("div", element("dt", name), element("dd", value, element("small", aside)))
        for name, value, aside in figures
    )
    return element("dl", *boxes, class_="tiles")


def side_by_side(*content: str) -> Html:
    return element("div", *content, class_="row")


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    words: Sequence[int] = (0,),
    grouped: bool = False,
) -> Html:
    """The columns at ``words`` wrap and stand left; the others hold numbers.

    With ``grouped``, a row whose first cell is empty continues the group of the row above.
    """

    def line(tag: str, cells: Sequence[str]) -> Html:
        parts = (element(tag, cell, class_="words" if at in words else None) for at, cell in enumerate(cells))
        return element("tr", *parts, class_="continued" if grouped and tag == "td" and not cells[0] else None)

    head = element("thead", line("th", headings)) if headings else ""
    body = element("tbody", *(line("td", row) for row in rows))
    return element("div", element("table", head, body, class_="grouped" if grouped else None), class_="wide")


class Section(NamedTuple):
    title: str
    content: Sequence[str]


class Page:
    """A page, which a notebook shows and :meth:`save` writes. ``lead`` comes before the sections."""

    def __init__(self, title: str, lead: Sequence[str], sections: Sequence[Section]) -> None:
        self._title, self._lead, self._sections = title, lead, sections

    @property
    def html(self) -> str:
        """The whole document."""
        return self._document(with_links=len(self._sections) > 3)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. If that fails, a file that was at ``path`` stays as it was."""
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<{self._title}: {', '.join(section.title for section in self._sections)}>"

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles and formulas out. Its links would lead to the notebook.
        look = "width:100%;height:720px;border:1px solid #8886;resize:vertical;background:#fff"
        document = escape(self._document(with_links=False))
        return f'<iframe sandbox title="{escape(self._title)}" style="{look}" srcdoc="{document}"></iframe>'

    def _document(self, *, with_links: bool) -> str:
        named = [(f"section-{at}", section) for at, section in enumerate(self._sections, 1)]
        links = (element("a", section.title, href=f"#{name}") for name, section in named)
        body = element(
            "body",
            element("h1", self._title),
            *self._lead,
            element("nav", *links) if with_links else "",
            *(element("section", element("h2", title), *parts, id=name) for name, (title, parts) in named),
        )
        style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"{element('title', self._title)}\n<style>\n{style}</style></head>\n{body}\n</html>\n"
        )
