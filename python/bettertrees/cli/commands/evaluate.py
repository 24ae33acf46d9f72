"""``eval`` and ``infer``: scoring as a YAML file describes it."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bettertrees.cli import pages, saved
from bettertrees.cli.card import read_card
from bettertrees.cli.data.files import Notation
from bettertrees.cli.data.opening import open_files
from bettertrees.cli.data.output import write_table
from bettertrees.cli.documents import Document, typed
from bettertrees.cli.paths import destination
from bettertrees.cli.results import Results, Scores
from bettertrees.cli.scoring import Batch, Reader
from bettertrees.cli.tally import ClassTally, ErrorTally
from bettertrees.cli.terminal import note
from bettertrees.export.names import yielding_to
from bettertrees.input.settings import whole
from bettertrees.model.text import counted

_TREE_KEYS = ("same_target_pilz_comb_method", "tree_combination")
_CLASS_KEYS = ("different_target_pilz_comb_method", "class_combination")
_FILE_KEYS = ("test_files", "in_folders", "out_folder", "out_file")
_KEYS = (*_FILE_KEYS, "keep_cols", "target", "offset", "max_parallel_where", *_TREE_KEYS, *_CLASS_KEYS)
#: The links whose scores speak for a class from 0 up.
_SIGNED = ("logit", "one_vs_rest")


def eval(options: Namespace) -> None:
    job = _Job(options, labelled=True)
    folder = Path(job.settings.required_text("out_folder")).expanduser()
    destination(str(folder / "all_roc.html"), [])
    structure = job.model._structure
    tally = ClassTally(len(structure.classes)) if structure.classes else ErrorTally()
    job.run(tally)
    if isinstance(tally, ErrorTally):
        written = pages.error_pages(tally, job.target)
        print(", ".join(f"{name} {value:.6g}" for name, value in tally.figures().items()))
    else:
        written = pages.class_pages(tally, structure.classes, job.target, signed=structure.link in _SIGNED)
        for label, ranking in zip(structure.classes, tally.rankings, strict=True):
            print(f"AUC of {label!r}: {f'{curve.auc:.4f}' if (curve := ranking.curve()) else 'none'}")
        print(f"accuracy: {tally.confusion.trace() / tally.rows:.4f} of {tally.rows:,} rows")
    for name, page in written.items():
        page.save(folder / name)
    print(f"wrote {counted(len(written), 'page')} to {folder}" + (f", and {job.out}" if job.out else ""))


def infer(options: Namespace) -> None:
    job = _Job(options, labelled=False)
    job.run(None)
    if job.out:
        print(f"wrote {job.out}")


class _Job:
    def __init__(self, options: Namespace, *, labelled: bool) -> None:
        self.settings = settings = Document.read(options.settings).allow(_KEYS)
        whole("max_parallel_where", typed(settings.text("max_parallel_where") or "100"), 1)
        patterns = settings.texts("test_files", required=True)
        card = read_card(options.datacard) if options.datacard else None
        found = saved.read(
            settings.texts("in_folders", required=True),
            _combination(settings, _TREE_KEYS, ["mean", "max"]),
            _combination(settings, _CLASS_KEYS, ["youden", "softmax", "max"]),
        )
        target = options.target or settings.text("target") or (card.target.name if card else found.target)
        if labelled and target is None:
            raise settings.error("name the column of labels: add `target: COLUMN`, or give --datacard")
        self.model, self.target = found.model, target or "class"
        files = open_files(patterns, Notation.of(options), self.model._structure.names)
        name, inputs = settings.text("out_file"), [file.path for file in files]
        self.out = destination(name, inputs) if name else None
        keep = settings.texts("keep_cols")
        if labelled:
            keep = [name for name in keep if files[0].position(name) != files[0].position(self.target)]
        self._reader = Reader(
            self.model._structure,
            files,
            keep=keep,
            target=self.target if labelled else None,
            offset=found.offset_columns(options.offset or settings.texts("offset")),
            fills=found.fills | (card.fills if card else {}),
        )
        self._results = Results(self._reader.kept, self.model.classes_, self.out)

    def run(self, tally: ClassTally | ErrorTally | None) -> None:
        """Without an ``out_file``, ``infer`` prints the rows and ``eval`` only counts them."""
        label, has_classes = self._results.label_type, len(self.model.classes_) > 0
        fields = [(name, pa.float64()) for name in self._results.by_class("score")]
        fields.append((f"predicted_{self.target}", label))
        if tally:
            fields += [("correct", pa.int32())] if has_classes else []
            [name] = yielding_to([name for name, _ in fields], [self.target], str.lower)
            fields.insert(0, (name, label))
        if self.out or not tally:
            write_table(self.out, self._results.schema(fields), self._batches(tally))
        else:
            for _ in self._batches(tally):
                pass
        self._reader.mention_surprises()

    def _scored(self, batch: Batch) -> tuple[Batch, NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The batch with its scores, what the curves rank, and its predictions."""
        scores = Scores(self.model, batch)
        by_class = scores.by_class
        # A softmax margin means nothing apart from those of the other classes.
        ranked = scores.predictions if self.model._structure.link == "softmax" else by_class
        return batch, by_class, ranked, scores.verdicts

    def _batches(self, tally: ClassTally | ErrorTally | None) -> Iterator[list[Any]]:
        results, rows = self._results, 0
        for (X, kept, truth, *_), scores, ranked, predicted in self._reader.map(self._scored):
            outputs = [*scores.T, results.labels(predicted)]
            rows += len(X)
            if tally is None:
                yield [*kept, *outputs]
                continue
            if (known := truth.is_valid().to_numpy(zero_copy_only=False)).any():
                tally.add(truth.drop_null().to_numpy(), predicted[known], ranked[known])
            correct = [pc.equal(truth, predicted).cast(pa.int32())] if scores.size else []
            yield [*kept, results.labels(truth), *outputs, *correct]
        if tally and not tally.rows:
            raise ValueError(f"no row has a value of {self.target!r}; `infer` scores rows without labels")
        if tally and tally.rows < rows:
            note(f"the figures omit {counted(rows - tally.rows, 'row')} without a value of {self.target!r}")


def _combination(settings: Document, keys: tuple[str, str], ways: list[str]) -> str:
    """The way that either key gives, or else the first."""
    meanings = {way: way for way in ways} | {"maximum": "max"}
    given = {way for key in keys if (way := settings.choice(key, meanings))}
    if len(given) > 1:
        raise settings.error(f"{keys[0]} and {keys[1]} are one setting, but they differ")
    return given.pop() if given else ways[0]
