"""Numbers as people write them: with a decimal point or comma, and perhaps with thousands set apart."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from bettertrees.cli.data.files import Cells

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
#: These could be categories, but not numbers or dates.
_NO_AMOUNT = (*MISSING, "?", ".", "-", "na", "None", "NaT")
_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_OTHER = {".": ",", ",": "."}


def _grammar(mark: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]}{_GAPS}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+{_MINUS}]?(?:{digits}|(?i:inf|infinity))$"


#: By decimal mark. Python and Arrow read these patterns alike.
GRAMMARS = {mark: _grammar(mark) for mark in _OTHER}


def evident_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark, if some texts are numbers only with it and none only with the other."""
    point, comma = (re.compile(GRAMMARS[mark]) for mark in ".,")
    fits = {(bool(point.match(text)), bool(comma.match(text))) for text in texts}
    marks = ["." if by_point else "," for by_point, by_comma in fits if by_point != by_comma]
    return marks[0] if len(marks) == 1 else None


def amounts(texts: Any) -> Any:
    """Trimmed, and null where a number or a date is missing."""
    trimmed = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(trimmed, pa.array(_NO_AMOUNT)), None, trimmed)


def parsed(cells: "Cells", advice: str) -> Any:
    """Cells of text as doubles."""
    file = cells.file
    if (file.notation.decimal or file.evident_mark or file.usual_mark) == "." and cells.doubles is not None:
        return cells.doubles
    texts = amounts(cells.values)
    fits = {mark: pc.match_substring_regex(texts, grammar) for mark, grammar in GRAMMARS.items()}
    counts = {mark: fit.true_count for mark, fit in fits.items()}
    proven = max(counts, key=counts.__getitem__) if counts["."] != counts[","] else None
    mark = file.notation.decimal or proven or file.evident_mark
    if (at := pc.index(fits[mark or "."], False).as_py()) >= 0:
        remark = (
            f" with the decimal mark {mark or '.'!r}" if any(fit[at].as_py() for fit in fits.values()) else ""
        )
        raise cells.refusal(at, f"which is not a number{remark}; correct it{advice}")
    if mark is None:
        doubtful = pc.match_substring_regex(texts, "," if file.usual_mark else "[.,]")
        if (at := pc.index(doubtful, True).as_py()) >= 0:
            raise cells.refusal(
                at, "which may have decimals or thousands; give the decimal mark: --decimal . or --decimal ,"
            )
        mark = "."
    for old, new in [*((gap, "") for gap in _OTHER[mark] + _GAPS), (",", "."), (_MINUS, "-")]:
        texts = pc.replace_substring(texts, old, new)
    return texts.cast(pa.float64())
