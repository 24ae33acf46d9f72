"""The folder that ``train`` writes: a file per tree, or one model, and a record of how they were made."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bettertrees.cli.paths import stems, write_text
from bettertrees.cli.terminal import listing

_RECORD, _STATS, _MODEL = "train_record.json", "label_stats.json", "model.json"
_RECORD_KEYS = {"model", "settings", "n", "target", "offset", "classes", "fills", "rows", "columns"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.model_file = path, path / _MODEL

    @property
    def record(self) -> dict[str, Any] | None:
        return self._document(_RECORD, _RECORD_KEYS)

    @property
    def majority_class(self) -> Any:
        stats = self._document(_STATS, {"majority_class"})
        return stats and stats["majority_class"]

    def tree_files(self) -> list[Path]:
        found = [file for file in self.path.glob("*/*.json") if _is_tree(file)]
        return sorted(found, key=lambda file: (file.parent.name, int(file.stem)))

    def planned(self, record: Mapping[str, Any]) -> dict[tuple[int, int], Path]:
        """The file of each tree, by class position and index. Every class gets its first tree first."""
        folders = list(enumerate(stems(record["classes"])))
        return {
            (at, index): self.path / stem / f"{index}.json"
            for index in range(record["n"])
            for at, stem in folders
        }

    def finished_files(self) -> list[Path]:
        """The model's file, or every tree's."""
        record, trees = self.record, self.tree_files()
        if record and record["n"] and (absent := set(self.planned(record).values()).difference(trees)):
            raise ValueError(
                f"{self.path} is unfinished ({min(absent)} is missing); run `train` again to resume"
            )
        if not trees and not self.model_file.exists():
            raise ValueError(f"{self.path} holds no model")
        return trees or [self.model_file]

    def require_resumable(self, record: Mapping[str, Any]) -> None:
        """Refuses a folder whose models another run made."""
        earlier, trees = self.record, self.tree_files()
        if not trees and not self.model_file.exists():
            return
        if earlier is None:
            reasons = [f"it has no {_RECORD}"]
        else:
            reasons = list(_differences(earlier, json.loads(json.dumps(record))))
            if not reasons and any(int(tree.stem) >= record["n"] for tree in trees):
                reasons = [f"n was {earlier['n']} and is now {record['n']}"]
        if reasons:
            raise ValueError(
                f"{self.path} holds another run's model: {'; '.join(reasons)}. "
                "Choose another out_folder, or delete this one"
            )

    def begin(self, record: Mapping[str, Any], counts: Mapping[Any, int]) -> None:
        """To be called before the first model is saved, so that none is ever without its record."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._write(_RECORD, record)
        if counts:
            self._write(_STATS, {"counts": counts, "majority_class": max(counts, key=counts.__getitem__)})

    def _write(self, name: str, document: Mapping[str, Any]) -> None:
        write_text(self.path / name, json.dumps(document, indent=2, ensure_ascii=False) + "\n")

    def _document(self, name: str, keys: set[str]) -> dict[str, Any] | None:
        path = self.path / name
        if not path.exists():
            return None
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        if not isinstance(document, dict) or not keys <= document.keys():
            raise ValueError(f"{path} is damaged: it needs the keys {listing(sorted(keys))}")
        return document


def _is_tree(file: Path) -> bool:
    return file.stem.isdecimal() and not file.parent.name.startswith(".")


def _differences(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    def changed(then: Mapping[str, Any], today: Mapping[str, Any]) -> list[str]:
        return [key for key in {**then, **today} if then.get(key) != today.get(key)]

    def facts(record: Mapping[str, Any]) -> dict[str, Any]:
        fills = {f"the missing_value of {name!r}": fill for name, fill in record["fills"].items()}
        return {
            **record["settings"],
            **fills,
            "the target": record["target"],
            "the offset": record["offset"],
            "the row count": record["rows"],
        }

    if earlier["model"] != now["model"]:
        yield f"the model was {earlier['model']} and is now {now['model']}"
        return
    then, today = facts(earlier), facts(now)
    yield from (f"{key} was {then.get(key)!r} and is now {today.get(key)!r}" for key in changed(then, today))
    if earlier["rows"] == now["rows"] and (columns := changed(earlier["columns"], now["columns"])):
        yield f"the data differs in {listing(columns)}"
    elif earlier["rows"] == now["rows"] and list(earlier["columns"]) != list(now["columns"]):
        yield "the columns are in another order"
