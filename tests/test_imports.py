"""The package's names are found on first use, and its imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bettertrees


def test_every_public_name_is_found():
    assert all(getattr(bettertrees, name) for name in bettertrees.__all__)
    assert set(bettertrees.__all__) <= set(dir(bettertrees))
    with pytest.raises(AttributeError, match="no attribute 'Nothing'"):
        bettertrees.Nothing  # noqa: B018


def test_loading_and_scoring_do_not_import_scikit_learn(tmp_path):
    bettertrees.BudgetClassifier(1).fit([[0], [1]], [0, 1]).save(tmp_path / "model.json")
    script = "import sys, bettertrees; bettertrees.load('model.json').predict([[0]]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert not {"sklearn", "scipy", "pandas", "matplotlib"} & set(modules)


# A part may import its own layer and those before it. The model's methods call the renderers, which read it.
LAYERS = [
    {"_collector", "_core", "_extras", "_files", "_threads"},
    {"input"},
    {"_splitting", "datasets"},
    {"model", "export", "plot", "scorecard", "validation"},
    {"estimator", "importers"},
    {"sums", "trees", "joint"},
    {"experimental", "lab", "__init__"},
    {"cli", "__main__"},
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, part, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                if package == "bettertrees":
                    yield part


def test_imports_point_one_way():
    root = Path(bettertrees.__file__).parent
    layers = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
    backwards = [
        (str(path.relative_to(root)), part)
        for path in root.rglob("*.py")
        for part in imported_parts(path)
        # Any other name is one of the package's own.
        if layers.get(part, layers["__init__"]) > layers[path.relative_to(root).parts[0].removesuffix(".py")]
    ]
    assert backwards == []
