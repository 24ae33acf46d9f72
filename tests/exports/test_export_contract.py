"""What all exports have in common."""

import copy
import gc
import json
import subprocess
import sys
from pathlib import Path

import pytest
from export_cases import case
from sklearn.exceptions import NotFittedError

import bettertrees

EXPORTS = ["to_sql", "to_shap_model", "to_onnx"]


@pytest.mark.parametrize(
    ("export", "tree", "reason"),
    [("to_shap_model", -2, "is oblique"), *((export, -1, "is joint") for export in EXPORTS[1:])],
)
def test_a_cut_on_several_features_is_refused(export, tree, reason):
    document = json.loads((Path(__file__).parent / "version_1" / "model.json").read_bytes())
    document["trees"] = [document["trees"][0], document["trees"][tree]]
    with pytest.raises(ValueError, match=rf"cannot express the cut at \(1, 0\), which {reason}"):
        getattr(bettertrees.from_dict(document), export)()


@pytest.mark.parametrize("export", ["to_shap_model", "to_onnx"])
def test_surrogates_are_refused_where_they_cannot_be_expressed(export):
    with pytest.raises(ValueError, match=r"cannot express surrogate splits.*max_surrogates=0"):
        getattr(case("surrogates").model, export)()


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_follows_an_edit_and_its_undoing(export):
    model = copy.copy(case("fitted").model)
    before = str(getattr(model, export)())
    model.add_stump("income", 12.5, 0.0, 1.0)
    assert str(getattr(model, export)()) != before
    assert str(getattr(model.undo(), export)()) == before


@pytest.mark.parametrize("export", EXPORTS)
def test_an_estimator_must_be_fitted(export):
    with pytest.raises(NotFittedError):
        getattr(bettertrees.BudgetClassifier(), export)()


def test_a_missing_package_gives_the_install_command(monkeypatch):
    model, rows = case("fitted")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install.*onnx"):
        model.to_onnx()
    with pytest.raises(ModuleNotFoundError, match=r"pip install.*shap"):
        model.to_shap_explanation(rows)


def test_importing_the_package_imports_no_optional_one():
    script = "import sys, bettertrees; print({'duckdb', 'onnx', 'onnxruntime', 'shap'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("switch", [gc.enable, gc.disable])
def test_the_collector_is_left_as_it_was(switch):
    model, _ = case("every kind")
    switch()
    try:
        model.to_sql()
        with pytest.raises(ValueError, match="oracle"):
            model.to_sql(dialect="oracle")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
