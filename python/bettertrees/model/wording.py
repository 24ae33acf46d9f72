"""The core's words and numbers, made fit for a label."""

import re

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LEVEL = re.compile(rf'{_QUOTED}|[^\s,"]+')
# Quoted text comes first in both, so that what a user wrote is never read as syntax.
_LEVEL_LIST = re.compile(rf'{_QUOTED}|\{{((?:{_QUOTED}|[^"}}])*)\}}')
_CLAUSE_END = re.compile(rf"{_QUOTED}|( )(?=or |\(except |\[if missing: |(?<=, )then )")
_SIGN = re.compile(rf"{_QUOTED}|<=|(?<![^\s{{])-(?=\d)")
_SIGNS = {"<=": "≤", "-": "\N{MINUS SIGN}"}


def abridged(words: str, most_levels: int) -> str:
    """Conditions in which each long list of levels ends in a count of those left out."""

    def shorten(match: re.Match[str]) -> str:
        levels = _LEVEL.findall(match[1] or "")
        if len(levels) <= most_levels:
            return match[0]
        return f"{{{', '.join(first_of(levels, most_levels))}}}"

    return _LEVEL_LIST.sub(shorten, words)


def clauses(words: str) -> list[str]:
    """A condition, parted before each alternative, exception and surrogate."""
    return _CLAUSE_END.sub(lambda match: "\n" if match[1] else match[0], words).split("\n")


def first_of(names: list[str], most: int) -> list[str]:
    """At most ``most`` entries, of which the last counts the names left out, if any."""
    return names if len(names) <= most else [*names[: most - 1], f"+{len(names) - most + 1} more"]


def with_symbols(words: str) -> str:
    """Conditions or numbers with the signs of print in place of their ASCII stand-ins."""
    return _SIGN.sub(lambda match: _SIGNS.get(match[0], match[0]), words)


def printable(text: str) -> str:
    """``text`` on one line, with control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def amount(value: float, sign: str = "+") -> str:
    """A rounded value that never reads as zero unless it is."""
    size = abs(value)
    form = ".2f" if size == 0 or 0.005 <= size < 1e3 else ",.0f" if 1e3 <= size < 1e9 else ".2g"
    return with_symbols(f"{value:{sign}{form}}")


def percent(share: float) -> str:
    """A share that reads as none or all only if it is."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def handle(tree: int, node: int) -> str:
    return f"({tree}, {node})"
