"""``fit``, ``predict``, ``show``, ``export`` and ``report`` against the library."""

import re
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import onnx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import GRADES, LOANS, X, Y, cells, write, write_csv
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

import bettertrees
from bettertrees.cli.data import files

FIT = "fit loans.csv --target default --drop id -o model.json"


@pytest.fixture
def model(command):
    fitted = bettertrees.BudgetClassifier(8).fit(X, Y)
    fitted.save("model.json")
    return fitted


@pytest.mark.parametrize(("table", "scoring"), [(LOANS, "roc_auc"), (GRADES, "roc_auc_ovr")], ids=["2", "3"])
def test_fit_prints_the_model_and_its_held_out_auc(command, table, scoring):
    write_csv("loans.csv", table)
    printed = command(f"{FIT} --cuts 6")
    estimator, y = bettertrees.BudgetClassifier(6, random_state=0), table["default"]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert f"held-out AUC {cross_val_score(estimator, X, y, cv=folds, scoring=scoring).mean():.4f}" in printed
    assert estimator.fit(X, y).explain() in printed
    assert bettertrees.load("model.json").to_dict() == estimator.to_dict()


def test_fit_and_predict_a_number(command):
    amount = (LOANS.age * 1.5 + 20 * LOANS.owner).round(1)
    write_csv("loans.csv", LOANS.assign(default=amount))
    printed = command(f"{FIT} --loss poisson")
    estimator = bettertrees.BudgetRegressor(loss="poisson", random_state=0)
    folds = KFold(5, shuffle=True, random_state=0)
    assert f"held-out R2 {cross_val_score(estimator, X, amount, cv=folds).mean():.4f}" in printed
    command("predict model.json loans.csv -o scores.parquet")
    assert pq.read_table("scores.parquet").to_pydict() == {
        "prediction": list(estimator.fit(X, amount).predict(X))
    }
    assert "R2" in command(FIT)


def test_few_whole_numbers_are_classes_unless_told_otherwise(command):
    write_csv("loans.csv", LOANS.assign(default=LOANS.age // 20 + (LOANS.index == 0) * 9))
    assert "held-out AUC" in command(f"{FIT} --cuts 3")
    assert "--task regression" in command.notes
    assert "held-out R2" in command(f"{FIT} --cuts 3 --task regression")


def test_fit_passes_its_options_on(command):
    frame = LOANS.assign(
        age=LOANS.age.mask(LOANS.index % 9 == 0, -9), zone=LOANS.age // 10, w=LOANS.index % 3
    )
    write_csv("loans.csv", frame)
    command(
        f"{FIT} --cuts 9 --max-depth 1 --monotone INCOME=-1,age=-1 --special -9,-8 income=999 "
        "--categorical zone --drop city,owner --weight w --seed 4 --folds 2"
    )
    expected = bettertrees.BudgetClassifier(
        9,
        max_depth=1,
        monotone={"income": -1, "age": -1},
        special_values={"income": [-9, -8, 999], "age": [-9, -8]},
        categorical_features=["zone"],
        random_state=4,
    ).fit(frame[["income", "age", "opened", "zone"]], Y, frame.w)
    assert bettertrees.load("model.json").to_dict() == expected.to_dict()


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_predict_equals_the_model_in_input_order(command, model, monkeypatch, name):
    monkeypatch.setattr(files, "BATCH_ROWS", 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    command(f"predict model.json loans.csv --keep id -o {name}")
    found = (
        pd.read_csv(name, converters={"id": str, "p_yes": float, "score": float})
        if "csv" in name
        else pd.read_parquet(name)
    )
    assert found.to_dict("list") == {
        "id": LOANS.id.tolist(),
        "p_yes": model.predict_proba(X)[:, 1].tolist(),
        "score": model.decision_function(X).tolist(),
        "prediction": model.predict(X).tolist(),
    }


def test_predict_scores_a_forest_of_many_classes_fitted_on_a_matrix(command):
    matrix = LOANS[["income", "age"]].to_numpy()
    forest = bettertrees.SurrogateRandomForestClassifier(3).fit(matrix, GRADES["default"])
    forest.save("model.json")
    write_csv("new.csv", pd.DataFrame(matrix, columns=["x0", "x1"]))
    command("predict model.json new.csv -o scores.parquet")
    found = pd.read_parquet("scores.parquet")
    assert (found[["p_no", "p_yes", "p_young"]].to_numpy() == forest.predict_proba(matrix)).all()
    assert found.prediction.tolist() == forest.predict(matrix).tolist()


def test_kept_columns_come_out_as_typed(command, model):
    odd = ["007", "12345678901234567890123", "1.50", "NA", "", " x ", 'a"b,\nc', "1e5", "TRUE", "2024-1-1"]
    write_csv("new.csv", X[:10].assign(score=odd, **{'a "b"': odd}))
    command("predict model.json new.csv --keep-all -o scores.csv")
    found = cells("scores.csv")
    assert found["input_score"] == found['a "b"'] == odd
    assert found["income"] == cells("new.csv")["income"]

    kept = pa.table({"id": [2**62 + 1, None], "code": ["007", ""], "sum": [Decimal("1.50"), None]})
    pq.write_table(pa.table({**X[:2].to_dict("list"), **kept.to_pydict()}), "new.parquet")
    command("predict model.json new.parquet --keep id code sum -o scores.parquet")
    assert pq.read_table("scores.parquet", columns=kept.column_names).equals(kept)
    command("predict model.json new.parquet loans.csv --keep id -o scores.csv")
    assert cells("scores.csv")["id"][:3] == [str(2**62 + 1), "", "00000"]


def test_predict_copes_with_no_rows_and_no_trees(command, model):
    write_csv("none.csv", LOANS[:0])
    assert command("predict model.json none.csv") == "p_yes,score,prediction\n"
    while model.trees_:
        model.drop_tree(0)
    model.save("model.json")
    assert len(command("predict model.json loans.csv").splitlines()) == len(LOANS) + 1


@pytest.mark.parametrize(("table", "names"), [(LOANS, ["a"]), (GRADES, ["a", "b", "c"])], ids=["2", "3"])
def test_every_command_takes_an_offset_from_columns(command, table, names):
    offset = pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), len(names))), columns=names)
    y, weights, option = table["default"], 1 + LOANS.index % 3, f"--offset {' '.join(names)}"
    frame = table.join(offset).assign(w=weights)
    write_csv("loans.csv", pd.concat([frame[:1].assign(default=None, w=None), frame]))
    printed = command(f"{FIT} --cuts 4 --folds 2 --weight w {option}")
    estimator, hits = bettertrees.BudgetClassifier(4, random_state=0), []
    for seen, held in StratifiedKFold(2, shuffle=True, random_state=0).split(X, y):
        estimator.fit(X.iloc[seen], y[seen], weights[seen], offset=offset.iloc[seen])
        hits.append(
            np.average(estimator.predict(X.iloc[held], offset.iloc[held]) == y[held], weights=weights[held])
        )
    assert f"accuracy {np.mean(hits):.4f}" in printed
    model = bettertrees.load("model.json")
    assert model.to_dict() == estimator.fit(X, y, weights, offset=offset).to_dict()

    command(f"predict model.json loans.csv -o scores.parquet {option}")
    found = pd.read_parquet("scores.parquet")[1:]
    assert found.p_yes.tolist() == model.predict_proba(X, offset)[:, 1].tolist()
    assert found.prediction.tolist() == model.predict(X, offset).tolist()
    assert command(f"export model.json --to sql {option}") == model.to_sql(offset=names) + "\n"
    write_csv("new.csv", frame[:99])
    command(f"report model.json loans.csv --target default --new new.csv --weight w {option}")
    page = model.report(X, y, sample_weight=weights, offset=offset, X_new=X[:99], offset_new=offset[:99])
    assert Path("report.html").read_text("utf-8") == page.html

    assert "name its column with --offset" in command.refuses("predict model.json loans.csv")
    assert "the offset needs" in command.refuses("predict model.json loans.csv --offset a age")
    write_csv("new.csv", frame.assign(a=frame.a.mask(frame.index == 4)))
    assert "data row 5: 'a' holds ''" in command.refuses(f"predict model.json new.csv {option}")


def test_show_keeps_the_digits_of_small_numbers(command):
    model = bettertrees.BudgetRegressor(2).fit(X, X.age * 1e-9)
    model.save("model.json")
    assert command("show model.json") == model.explain() + "\n"


def test_a_late_fault_leaves_the_earlier_output(command, model, monkeypatch):
    monkeypatch.setattr(files, "BATCH_ROWS", 16)
    command("predict model.json loans.csv -o scores.csv")
    write_csv("new.csv", LOANS.assign(age=[*LOANS.age[1:], "old"]))
    assert "data row 600: 'age' holds 'old'" in command.refuses("predict model.json new.csv -o scores.csv")


def test_show_and_export(command, model):
    assert command("show model.json") == model.explain() + "\n"
    assert command("show model.json --trees --digits 2") == model.export_text(2) + "\n"
    query = command("export model.json --to sql --table loans --keep id")
    scores = duckdb.connect().register("loans", LOANS).execute(query).fetchnumpy()["score"]
    assert scores.tolist() == model.decision_function(X).tolist()
    command("export model.json --to sql --dialect sqlite -o out/model.sql")
    assert Path("out/model.sql").read_text("utf-8") == model.to_sql(dialect="sqlite") + "\n"
    command("export model.json --to onnx")
    assert onnx.load("model.onnx") == model.to_onnx()


def test_report_is_the_librarys(command, model):
    write_csv("new.csv", X[X.age > 50])
    command("report model.json loans.csv --target default --new new.csv -o page.html")
    bettertrees.load("model.json").report(X, Y, "expected.html", X_new=X[X.age > 50])
    assert Path("page.html").read_bytes() == Path("expected.html").read_bytes()


def test_predict_keeps_labels_from_running_as_formulas(command):
    labels = np.array(["=1+1", "@SUM(A1)", "-1", "+cmd", "<=50K"])[LOANS.age % 5]
    bettertrees.FastDecisionTreeClassifier().fit(X, labels).save("model.json")
    command("predict model.json loans.csv -o scores.csv")
    found = cells("scores.csv")
    assert set(found["prediction"]) == {"'=1+1", "'@SUM(A1)", "-1", "'+cmd", "<=50K"}
    assert all(re.match(r"\w", name) for name in found)
    command("predict model.json loans.csv -o scores.parquet")
    assert pd.read_parquet("scores.parquet").prediction.tolist() == labels.tolist()


ERRORS = {
    "fit absent.csv --target default": "absent.csv: no such file",
    "fit . --target default": "is a folder",
    "fit loans.csv loans.* --target default": "is given 2 times",
    "fit loans.csv": "required: --target",
    "fit loans.csv --target default --cutz 3": "did you mean '--cuts'?",
    "fit loans.csv --target default --cuts 0": "--cuts must be",
    "fit loans.csv --target default --encoding nonsense": "unknown encoding",
    "fit loans.csv --target default --monotone age": "COLUMN=+1",
    "fit loans.csv --target default --monotone city=1": "city",
    "fit loans.csv --target default --special low": "--special takes",
    "fit loans.csv --target default --task regression": "'default' holds 'no', which is not a number",
    "fit loans.csv --target default -o loans.csv": "also an input",
    "fit loans.csv --target default -o loans.csv/model.json": "loans.csv",
    "fit loans.csv --target default --weight default": "both the target and the weight",
    "fit broken.parquet --target default": "broken.parquet: ",
    "fit book.xlsx --target default": "workbooks are not supported",
    "predict model.json few.csv -o scores.csv": "few.csv has no column 'income'",
    "predict model.json loans.csv --keep idd": "did you mean 'id'?",
    "predict model.json loans.csv -o model.json": "also an input",
    "predict model.json loans.csv -o scores.json": "must end in .csv or .parquet",
    "predict model.json loans.csv -o .": "is a folder",
    "predict loans.csv model.json": "loans.csv: ",
    "show absent.json": "absent.json: no such file",
    "show empty": "holds no model",
    "export model.json --to sql --dialect oracle": "oracle",
    "report model.json loans.csv --target city": "the model's classes are 'no', 'yes'",
}


@pytest.mark.parametrize("line", ERRORS)
def test_an_error_takes_one_line(command, model, line):
    for name in ("broken.parquet", "book.xlsx", "few.csv"):
        write(name, "age\n30\n")
    Path("empty").mkdir()
    assert ERRORS[line] in command.refuses(line)
