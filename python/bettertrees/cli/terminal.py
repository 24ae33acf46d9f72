"""Messages and progress bars. They go to standard error, so that results can be piped."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from bettertrees.model.wording import printable

_MOST_LISTED = 12


def say(message: str) -> None:
    print(f"bettertrees: {printable(message)}", file=sys.stderr)


def note(message: str) -> None:
    say(f"note: {message}")


def listing(items: Iterable[object]) -> str:
    shown = [repr(item) for item in items]
    more = f" and {len(shown) - _MOST_LISTED:,} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown ``word``: the nearest known one, or else all."""
    lowered = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), lowered, n=1)
    return f"did you mean {lowered[near[0]]!r}?" if near else f"the choices are {listing(lowered.values())}"


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """A function to call with each amount of work done. It draws a bar if a person is watching."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=printable(title), total=total, unit=unit, unit_scale=total > 9999, leave=False) as bar:
        yield bar.update
