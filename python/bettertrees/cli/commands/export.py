"""``show`` and ``export``: a model for people and for other systems."""

from argparse import Namespace
from pathlib import Path

from bettertrees._files import replacing
from bettertrees.cli import saved
from bettertrees.cli.paths import destination, write_text


def show(options: Namespace) -> None:
    model = saved.named_in(options).model
    printout = model.export_text if options.trees else model.explain
    print(printout() if options.digits is None else printout(options.digits))


def export(options: Namespace) -> None:
    found = saved.named_in(options)
    if options.to == "onnx":
        onnx = destination(
            options.out or Path(options.model).resolve().with_suffix(".onnx").name, found.files
        )
        with replacing(onnx) as draft:
            draft.write_bytes(found.model.to_onnx().SerializeToString())
        print(f"wrote {onnx}")
        return
    if options.to == "sql":
        offset = found.offset_columns(options.offset) or None
        text = found.model.to_sql(options.table, options.dialect, options.keep or True, offset=offset)
    else:
        text = found.model._model.to_json()
    if options.out:
        write_text(destination(options.out, found.files), f"{text}\n")
    else:
        print(text)
