"""The table that a query reads, and the columns that it passes through."""

from collections.abc import Collection, Sequence

from bettertrees.export.names import yielding_to
from bettertrees.export.sql.conditions import Column
from bettertrees.export.sql.dialects import Dialect
from bettertrees.export.sql.oblique import oblique_predicate
from bettertrees.input.settings import by_feature, listed
from bettertrees.model.structure import Condition, Span, Split, Structure

# Columns are always qualified: SQLite would take an absent "name" for a string.
_ALIAS = "src"


class Source:
    """A table with a column for each feature that the model reads."""

    def __init__(self, structure: Structure, dialect: Dialect, table: object, column_names: object) -> None:
        self._dialect = dialect
        parts = table.split(".") if isinstance(table, str) else table
        if not isinstance(parts, Sequence) or not parts:
            raise ValueError(f"table must be a name or a list of its parts, not {table!r}")
        self.clause = f"FROM {'.'.join(dialect.quote(_name('table', part)) for part in parts)} AS {_ALIAS}"

        given = {} if column_names is None else by_feature("column_names", column_names, structure.names)
        self._names = [
            _name("column_names", given[index]) if index in given else name
            for index, name in enumerate(structure.names)
        ]
        self._refuse_lookalikes([self._names[feature.index] for feature in structure.used], self._names)
        self._columns = {
            feature.index: Column(feature, self._reference(self._names[feature.index]), dialect)
            for feature in structure.used
        }

    def predicate(self, condition: Condition) -> str:
        return self._columns[condition.feature].predicate(condition)

    def within(self, span: Span) -> str:
        return self._columns[span.feature].within(span)

    def oblique(self, split: Split, branch: int) -> str:
        return oblique_predicate(split, branch, self._columns, self._dialect)

    def column(self, setting: str, name: object) -> str:
        """A column that is no feature, as ``setting`` names it."""
        return self._reference(_name(setting, name))

    def kept(self, keep_columns: object, outputs: Collection[str]) -> list[str]:
        """The select items for ``keep_columns``. A column gives way to an output of the same name."""
        if not isinstance(keep_columns, bool):
            return self._items(self._listed(keep_columns), outputs)
        if not keep_columns:
            return []
        key, quote = self._dialect.name_key, self._dialect.quote
        names = list(dict.fromkeys(self._names))
        reserved = set(map(key, outputs))
        clashing = [position for position, name in enumerate(names) if key(name) in reserved]
        if not clashing:
            return [f"{_ALIAS}.*"]
        items = self._items(names, outputs)
        if self._dialect.star_except is None:
            return items
        excepted = ", ".join(quote(names[position]) for position in clashing)
        return [f"{_ALIAS}.* {self._dialect.star_except} ({excepted})", *map(items.__getitem__, clashing)]

    def kept_names(self, keep_columns: object, outputs: Collection[str]) -> list[str]:
        """The quoted names that :meth:`kept` gives to a list of columns."""
        names = [] if keep_columns is False else self._listed(keep_columns)
        return list(map(self._dialect.quote, yielding_to(outputs, names, self._dialect.name_key)))

    def _listed(self, keep_columns: object) -> list[str]:
        names = [_name("keep_columns", name) for name in listed("keep_columns", keep_columns)]
        self._refuse_lookalikes(names, names)
        return list(dict.fromkeys(names))

    def _items(self, names: list[str], outputs: Collection[str]) -> list[str]:
        aliases = yielding_to(outputs, names, self._dialect.name_key)
        return [
            self._reference(name) + ("" if alias == name else f" AS {self._dialect.quote(alias)}")
            for name, alias in zip(names, aliases, strict=True)
        ]

    def _reference(self, name: str) -> str:
        if not _is_name(name):
            raise ValueError(f"no SQL column can be named {name!r}; give the table's name in column_names")
        return f"{_ALIAS}.{self._dialect.quote(name)}"

    def _refuse_lookalikes(self, read: list[str], present: list[str]) -> None:
        """Some engines would silently read the first of two such columns for both."""
        key = self._dialect.name_key
        name_of = {key(name): name for name in read}
        for other in present:
            name = name_of.get(key(other), other)
            if name != other:
                raise ValueError(
                    f"{self._dialect.title} cannot tell the columns {other!r} and {name!r} apart; "
                    "rename one in the table and give its new name in column_names"
                )


def _is_name(name: str) -> bool:
    return name != "" and "\0" not in name


def _name(setting: str, name: object) -> str:
    if not isinstance(name, str) or not _is_name(name):
        raise ValueError(f"{setting}: {name!r} is not a name that SQL allows")
    return name
