"""The base install is enough for the main job, and the package's metadata matches its code."""

import re
import subprocess
import sys
from pathlib import Path

import bettertrees

ROOT = Path(__file__).parent.parent
PYPROJECT = (ROOT / "pyproject.toml").read_text("utf-8")
OPTIONAL = "catboost duckdb lightgbm matplotlib onnx pandas polars pyarrow shap tqdm xgboost yaml".split()  # noqa: SIM905


def test_the_main_job_needs_no_extra():
    script = f"""
import runpy, sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {OPTIONAL} else find(name, *rest)
runpy.run_path(sys.argv[1], run_name="__main__")
"""
    printed = subprocess.check_output([sys.executable, "-c", script, ROOT / "tests/main_job.py"], text=True)
    assert {"BudgetClassifier", "BudgetRegressor", "JointSplitForestClassifier"} < set(printed.splitlines())
    assert "All checks passed" in printed


def test_each_extra_that_an_error_names_exists():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("python/**/*.py"))
    named = set(re.findall(r'\brequire\("[\w.]+", "(\w+)"\)', source))
    assert {"plot", "onnx"} <= named <= set(re.findall(r"^(\w+) = \[", PYPROJECT, re.MULTILINE))


def test_the_workflow_tries_the_oldest_versions_allowed():
    workflow = (ROOT / ".github/workflows/wheels.yml").read_text("utf-8")
    floors = re.findall(r'"([\w-]+)>=([\d.]+)"', re.search(r"^dependencies = .*", PYPROJECT, re.MULTILINE)[0])
    assert sorted(re.findall(r"([\w-]+)==([\d.]+)", workflow)) == sorted(floors) != []


def test_the_version_is_that_of_the_workspace():
    assert f'\nversion = "{bettertrees.__version__}"' in (ROOT / "Cargo.toml").read_text("utf-8")
