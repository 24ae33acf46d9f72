"""Models on disk: a file, or folders that ``train`` wrote."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bettertrees.cli.folder import Folder
from bettertrees.cli.terminal import listing
from bettertrees.model import TreeModel, load
from bettertrees.model.text import counted


class Saved(NamedTuple):
    """A model, and what its folder remembers of the training files."""

    model: TreeModel
    files: list[Path]
    target: str | None
    #: The target's ``missing_value``, if it had one. Those of the features are part of the model.
    fills: dict[str, str]
    offset: list[str]

    def offset_columns(self, named: Sequence[str]) -> list[str]:
        """Those that the user has ``named``, or else those of training. They must suit the model."""
        names, structure = list(named or self.offset), self.model._structure
        if structure.offset and not names:
            raise ValueError("the model was fitted with an offset; name its column with --offset")
        if names:
            structure.require_margins("an offset")
            if len(names) != len(structure.base):
                raise ValueError(
                    f"the offset needs {counted(len(structure.base), 'column')}, not {listing(names)}"
                )
        return names


def named_in(options: Namespace) -> Saved:
    return read([options.model], options.tree_combination, options.class_combination)


def read(names: Sequence[str], tree_combination: str, class_combination: str) -> Saved:
    """One model, or the joint-split trees of all the folders as one."""
    paths = [Path(name).expanduser() for name in names]
    folders, files = [], []
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path}: no such file or folder")
        folders += [Folder(path)] if path.is_dir() else []
        files += Folder(path).finished_files() if path.is_dir() else [path]
    whole = [file for file in (*paths, *(folder.model_file for folder in folders)) if file in files]
    if not whole:
        from bettertrees.joint import pool

        majority = next((label for folder in folders if (label := folder.majority_class) is not None), None)
        model = pool(map(load, files), tree_combination, class_combination, majority)
    elif len(paths) > 1:
        raise ValueError(f"{whole[0]} is a whole model; only folders of joint-split trees can be pooled")
    else:
        model = load(whole[0])
    record = next((record for folder in folders if (record := folder.record)), None)
    if record is None:
        return Saved(model, files, None, {}, [])
    fills = {name: fill for name, fill in record["fills"].items() if name == record["target"]}
    return Saved(model, files, record["target"], fills, record["offset"])
