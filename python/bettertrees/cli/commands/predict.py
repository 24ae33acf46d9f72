"""``predict``: from a model and files to scores."""

from argparse import Namespace
from typing import Any

import pyarrow as pa

from bettertrees.cli import saved
from bettertrees.cli.data.files import Notation
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.data.output import write_table
from bettertrees.cli.paths import destination
from bettertrees.cli.results import Results, Scores
from bettertrees.cli.scoring import Batch, Reader


def predict(options: Namespace) -> None:
    found = saved.named_in(options)
    model, structure = found.model, found.model._structure
    files = open_files(options.files, Notation.of(options), structure.names)
    inputs = [*found.files, *(file.path for file in files)]
    out = destination(options.out, inputs) if options.out else None
    keep = files[0].columns if options.keep_all else files[0].resolve(options.keep)
    reader = Reader(structure, files, keep=keep, offset=found.offset_columns(options.offset))
    results = Results(reader.kept, model.classes_, out)
    # Of two classes, the second's probability says it all.
    shown = slice(1 if len(structure.classes) == 2 else 0, None)
    numbers = results.by_class("p")[shown] + (["score"] if structure.link == "logit" else [])

    def outputs(batch: Batch) -> list[Any]:
        scores = Scores(model, batch)
        columns = list(scores.predictions.T[shown]) if structure.classes else []
        if structure.link == "logit":
            columns.append(scores.margins[:, 0])
        return [*batch.kept, *columns, results.labels(scores.verdicts)]

    fields = [*((name, pa.float64()) for name in numbers), ("prediction", results.label_type)]
    write_table(out, results.schema(fields), reader.map(outputs))
    reader.mention_surprises()
