"""``report``: a model's validation page."""

from argparse import Namespace

from bettertrees.cli import saved
from bettertrees.cli.data.files import Notation
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.data.training import labelled_rows
from bettertrees.cli.paths import destination
from bettertrees.cli.scoring import Reader


def report(options: Namespace) -> None:
    found, notation = saved.named_in(options), Notation.of(options)
    model, structure = found.model, found.model._structure
    files = open_files(options.files, notation, [options.target])
    newer = open_files(options.new, notation, structure.names)
    out = destination(options.out, [*found.files, *(file.path for file in files + newer)])
    target, offset = options.target, found.offset_columns(options.offset)
    reader = Reader(structure, files, target=target, offset=offset, weight=options.weight, fills=found.fills)
    read = reader.whole()
    rows = labelled_rows(read.X, read.truth, target, read.weights, read.offset)
    new = Reader(structure, newer, offset=offset).whole() if newer else None
    model.report(
        rows.X,
        model.classes_[rows.y] if structure.classes else rows.y,
        out,
        sample_weight=rows.weights,
        offset=rows.offset,
        X_new=new and new.X,
        offset_new=new and new.offset,
    )
    print(f"wrote {out}")
