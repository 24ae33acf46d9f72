"""The scoring query: three nested selects, for the trees, their sum and the link."""

from bettertrees._collector import uncollected
from bettertrees.export.limits import require_one_feature_tests
from bettertrees.export.sql import margins, vote
from bettertrees.export.sql.cases import TreeCase
from bettertrees.export.sql.dialects import Dialect, dialect_named
from bettertrees.export.sql.joint import JointCase
from bettertrees.export.sql.layout import Lines, identifier
from bettertrees.export.sql.literals import comment
from bettertrees.export.sql.source import Source
from bettertrees.input.settings import listed, optional_whole, whole
from bettertrees.model import text
from bettertrees.model.structure import SmallTree, Structure


@uncollected()
def scoring_query(
    structure: Structure,
    *,
    table: object,
    dialect: object,
    keep_columns: object,
    precision: object,
    column_names: object,
    max_parallel_where: object,
    offset: object,
) -> str:
    engine, digits = dialect_named(dialect), optional_whole("precision", precision)
    most_whens = whole("max_parallel_where", max_parallel_where, 1)
    width, n_trees = len(structure.base), structure.n_trees
    engine.require_columns(
        n_trees + 4 * width + 1 if structure.vote else (n_trees + 2) * width, "fewer trees"
    )
    source = Source(structure, engine, table, column_names)
    offsets = _offsets(structure, source, offset)

    def constant(value: float) -> str:
        return engine.double(value if digits is None else round(value, digits))

    suffixes = [""] if width == 1 or structure.vote else [f"_{output}" for output in range(width)]
    by_output: list[dict[str, Lines]] = [{} for _ in suffixes]
    for tree in map(structure.tree, range(n_trees)):
        case = _case(structure, tree, source, engine, most_whens)
        for output, columns in enumerate(by_output):
            leaves = {node.index: constant(node.value[output]) for node in tree.nodes if not node.split}
            columns[_tree_name(tree, structure) + suffixes[output]] = case.lines(leaves)
    if structure.vote:
        query = vote.query(structure, structure.vote, by_output[0], source, keep_columns, engine)
    else:
        outputs = list(map(margins.Output, suffixes, by_output, map(constant, structure.base), offsets))
        query = margins.query(structure, outputs, source, keep_columns, engine)
    return "\n".join([*_header(structure, engine, digits), *query])


def _offsets(structure: Structure, source: Source, offset: object) -> list[str | None]:
    """The column that holds each output's offset."""
    if offset is None:
        if structure.offset:
            raise ValueError("the model was fitted with an offset; name its column in offset=")
        return [None] * len(structure.base)
    structure.require_margins("an offset")
    names = [offset] if isinstance(offset, str) else listed("offset", offset)
    if len(names) != len(structure.base):
        raise ValueError(f"offset must name {text.counted(len(structure.base), 'column')}, not {offset!r}")
    return [source.column("offset", name) for name in names]


def _case(
    structure: Structure, tree: SmallTree, source: Source, dialect: Dialect, most_whens: int
) -> JointCase | TreeCase:
    if all(node.split.test["type"] == "joint" for node in tree.nodes if node.split):
        return JointCase(structure, tree, source, dialect, most_whens)
    require_one_feature_tests(tree, "SQL", oblique=True)
    return TreeCase(structure, tree, source, dialect)


def _header(structure: Structure, dialect: Dialect, digits: int | None) -> Lines:
    lines = [
        f"bettertrees model for {dialect.title}: {text.summary(structure, structure.decimals)}",
        *text.notes(structure),
    ]
    if digits is not None:
        lines.append(f"the base and the leaves are rounded to {text.counted(digits, 'decimal')}")
    return list(map(comment, lines))


def _tree_name(tree: SmallTree, structure: Structure) -> str:
    root = tree.nodes[0].split
    feature = " ".join(structure.names[index] for index in root.features) if root else ""
    return identifier(f"t{tree.index + 1}", feature)
