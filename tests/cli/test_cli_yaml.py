"""``create-dc``, ``train``, ``eval`` and ``infer``."""

import datetime as dt
import io
import json
import re
import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import onnx
import pandas as pd
import pytest
import yaml
from cli_support import GRADES, LOANS, X, Y, cells, snapshot, write, write_csv
from sklearn import metrics

import bettertrees
from bettertrees.cli.data import files
from bettertrees.cli.tally import Ranking
from bettertrees.joint import YAML_DEFAULTS, JointSplitForestClassifier
from page_reading import Parsed

CARD = """
features:
  - {name: income, statistical: numerical, type: float}
  - {name: age, statistical: numerical, type: int}
  - {name: city, statistical: categorial, type: str}
  - {name: owner, statistical: categorical, type: bool}
  - {name: default, statistical: categorial, type: string}
target: {feature_name: default, values: [no, yes]}
infos: {}
"""
CARDED = X.drop(columns="opened").assign(owner=X.owner.map({True: "true", False: "false"}))
TRAINING = "train_files: [loans.csv]\nout_folder: model\n"
SCORING = "test_files: [loans.csv]\nin_folders: [model]\nout_folder: report\nout_file: scores.parquet\n"
TRAIN = "train --datacard card.yaml --trainsettings train.yaml"
EVAL = "eval --datacard card.yaml --evalsettings eval.yaml"


@pytest.fixture(autouse=True)
def _settings(command):
    write("card.yaml", CARD)
    write("train.yaml", TRAINING)
    write("eval.yaml", SCORING)


def forest(X, y, **settings):
    return JointSplitForestClassifier(**{**YAML_DEFAULTS, **settings}).fit(X, y).model_


def assert_scored_by(model, X):
    found = pd.read_parquet("scores.parquet")
    assert (found.filter(like="score_").to_numpy() == model.decision_function(X)).all()
    assert found.predicted_default.tolist() == model.predict(X).tolist()
    return found


def read(path):
    return Parsed(Path(path).read_text("utf-8"))


def test_the_required_keys_give_the_forest_with_its_files_and_pages(command, monkeypatch):
    command(TRAIN)
    assert set(snapshot("model")) == {"no/0.json", "yes/0.json", "label_stats.json", "train_record.json"}
    stats = {"counts": Y.value_counts().to_dict(), "majority_class": Y.mode()[0]}
    assert json.loads(Path("model/label_stats.json").read_text()) == stats

    monkeypatch.setattr(files, "BATCH_ROWS", 128)
    write("eval.yaml", SCORING + "keep_cols: [id, default]")
    command(EVAL)
    found = assert_scored_by(forest(CARDED, Y), CARDED)
    assert list(found) == ["id", "default", "score_no", "score_yes", "predicted_default", "correct"]
    assert found[["id", "default"]].equals(LOANS[["id", "default"]])
    assert found.correct.tolist() == (found.predicted_default == Y).astype(int).tolist()
    assert set(snapshot("report")) == {
        "no_roc.html",
        "yes_roc.html",
        "all_roc.html",
        "multi_class_result.html",
    }
    for label in ("no", "yes"):
        scores = found[f"score_{label}"]
        for page in (f"report/{label}_roc.html", "report/all_roc.html"):
            assert f"{metrics.roc_auc_score(label == Y, scores):.4f}" in read(page).text
            assert f"{(scores[label == Y] >= 0).mean():.1%}" in read(page).text
        assert f"{found.correct[label == Y].mean():.2%}" in read("report/multi_class_result.html").text
    assert f"{found.correct.mean():.2%}" in read("report/multi_class_result.html").text


def test_infer_needs_no_labels_and_no_card(command):
    command(TRAIN)
    write_csv("loans.csv", LOANS.drop(columns="default"))
    command("infer --evalsettings eval.yaml")
    assert list(assert_scored_by(forest(CARDED, Y), CARDED)) == ["score_no", "score_yes", "predicted_default"]
    assert not Path("report").exists()


@pytest.mark.parametrize(
    ("keys", "trees", "classes"),
    [
        (
            "same_target_pilz_comb_method: maximum\ndifferent_target_pilz_comb_method: softmax",
            "max",
            "softmax",
        ),
        ("tree_combination: mean\nclass_combination: max\nmax_parallel_where: 5", "mean", "max"),
    ],
)
def test_settings_reach_the_forest(command, keys, trees, classes):
    write_csv("loans.csv", GRADES)
    write(
        "train.yaml", TRAINING + "target: default\nn: 2\nadaptive_n_rep: no\nsmoothing: 1e-1\ncalcs_per_dim:"
    )
    write("eval.yaml", SCORING + keys)
    command("train --trainsettings train.yaml --drop id")
    command("eval --evalsettings eval.yaml")
    settings = {"n_estimators": 2, "adaptive_n_rep": False, "smoothing": 0.1, "calcs_per_dim": None}
    model = forest(X, GRADES["default"], tree_combination=trees, class_combination=classes, **settings)
    assert_scored_by(model, X)
    command(f"export model --to json -o pooled.json --tree-combination {trees} --class-combination {classes}")
    assert (bettertrees.load("pooled.json").predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("form", ["json", "sql", "onnx"])
def test_an_export_spares_the_model_of_its_folder(command, form):
    write("train.yaml", TRAINING + "model: BudgetClassifier")
    command(TRAIN)
    assert "is also an input" in command.refuses(f"export model --to {form} -o model/model.json")


def test_folders_are_pooled(command):
    command(TRAIN)
    write("train.yaml", TRAINING.replace("model", "more") + "random_state: 1")
    command(TRAIN)
    write("eval.yaml", SCORING.replace("[model]", "[model, more]"))
    command(EVAL)
    mean = sum(forest(CARDED, Y, random_state=seed).decision_function(CARDED) for seed in (0, 1)) / 2
    assert pd.read_parquet("scores.parquet")[["score_no", "score_yes"]].to_numpy() == pytest.approx(mean)


def test_train_resumes_and_says_what_differs(command):
    write("train.yaml", TRAINING + "n: 2")
    command(TRAIN)
    whole = snapshot("model")
    Path("model/yes/1.json").unlink()
    assert "is unfinished" in command.refuses(EVAL)
    write_csv("loans.csv", LOANS, sep=";", decimal=",")
    assert "wrote 1 tree to model, and kept 3" in command(TRAIN)
    assert snapshot("model") == whole

    write("train.yaml", TRAINING + "n: 2\nn_dims: 2")
    assert "n_dims was 3 and is now 2" in command.refuses(TRAIN)
    write("train.yaml", TRAINING)
    assert "n was 2 and is now 1" in command.refuses(TRAIN)
    write("train.yaml", TRAINING + "n: 3")
    assert "wrote 2 trees" in command(TRAIN)
    write_csv("loans.csv", LOANS.assign(age=LOANS.age + (LOANS.index == 7)))
    assert "the data differs in 'age'" in command.refuses(TRAIN)
    write_csv("loans.csv", LOANS[1:])
    assert "the row count was 600 and is now 599" in command.refuses(TRAIN)


def estimators():
    names = [name for name in bettertrees.__all__ if hasattr(getattr(bettertrees, name), "fit")]
    return [name for name in names if name != "JointSplitForestClassifier"]


@pytest.mark.parametrize("name", estimators())
def test_the_model_key_trains_any_estimator(command, name):
    kind, is_number = getattr(bettertrees, name), "Regressor" in name
    small = {key: 3 for key in ("n_estimators", "max_rounds", "max_splits") if key in kind().get_params()}
    table = LOANS.drop(columns=["id", "opened"]).assign(default=LOANS.age * 0.5 if is_number else Y)
    write_csv("loans.csv", table)
    write("train.yaml", TRAINING + yaml.safe_dump({"model": name, "target": "default", **small}))
    command("train --trainsettings train.yaml")
    printed = command("eval --evalsettings eval.yaml")
    features, y = table.drop(columns="default"), table["default"]
    expected = kind(**small).fit(features, y)
    predicted = pd.read_parquet("scores.parquet").predicted_default
    assert predicted.tolist() == expected.predict(features).tolist()
    if is_number:
        assert f"R2 {metrics.r2_score(y, predicted):.6g}" in printed
    else:
        assert f"'yes': {metrics.roc_auc_score(y, expected.predict_proba(features)[:, 1]):.4f}" in printed


def test_fills_follow_the_model_everywhere(command):
    gappy = LOANS.assign(city=LOANS.city.mask(LOANS.index % 7 == 0))
    write_csv("loans.csv", gappy)
    write(
        "card.yaml",
        CARD.replace("float", "float, missing_value: 9000").replace("str}", "str, missing_value: it's}"),
    )
    write("train.yaml", TRAINING + "model: BudgetClassifier\nmonotone: {age: -1}\nclass_weight: {yes: 2}")
    command(TRAIN)
    complete = CARDED.assign(income=gappy.income.fillna(9000), city=gappy.city.fillna("it's"))
    expected = bettertrees.BudgetClassifier(monotone={"age": -1}, class_weight={"yes": 2}).fit(complete, Y)
    scores = expected.decision_function(complete).tolist()
    assert scores != expected.decision_function(CARDED.assign(city=gappy.city)).tolist()

    command("infer --evalsettings eval.yaml")
    assert pd.read_parquet("scores.parquet").score_yes.tolist() == scores
    command("predict model/model.json loans.csv -o scores.csv")
    assert list(map(float, cells("scores.csv")["score"])) == scores
    query = command("export model --to sql")
    assert duckdb.connect().register("input", gappy).execute(query).fetchnumpy()["score"].tolist() == scores
    with sqlite3.connect(":memory:") as database:
        CARDED.assign(city=gappy.city).to_sql("input", database)
        assert (
            pd.read_sql(command("export model --to sql --dialect sqlite"), database).score.tolist() == scores
        )
    loaded = bettertrees.load("model/model.json")
    assert loaded.decision_function(CARDED.assign(city=gappy.city)).tolist() == scores
    assert command("show model") == loaded.explain() + "\n"
    command("export model --to onnx")
    assert onnx.load("model.onnx") == loaded.to_onnx()


@pytest.mark.parametrize(("gaps_in_training", "city"), [(True, "Lima"), (False, "Lima"), (False, "Oslo")])
@pytest.mark.parametrize("name", ["JointSplitForestClassifier", "SurrogateRandomForestClassifier"])
def test_a_saved_model_takes_a_gap_as_its_fill(command, name, gaps_in_training, city):
    random = np.random.default_rng(0)
    clean = X.assign(owner=CARDED.owner, zone=X.age // 10 % 3, rent=X.age + random.normal(0, 9, len(X)))
    gappy = clean.mask(random.random(clean.shape) < 0.25)
    fills = {"income": 2600.0, "city": city, "owner": "true", "opened": dt.date(2024, 5, 1), "zone": 1.0}
    trained = gappy if gaps_in_training else clean
    write_csv("loans.csv", trained.assign(default=Y))
    typed = " ".join(f"{column}={fill}" for column, fill in fills.items())
    command(f"create-dc --src loans.csv --out card.yaml --target default --categorical zone --fill {typed}")
    settings, joint = {"n_estimators": 2}, "Joint" in name
    write("train.yaml", TRAINING + yaml.safe_dump({"n": 2} if joint else {"model": name, **settings}))
    command(TRAIN)
    command("export model --to json -o saved.json")
    kind = getattr(bettertrees, name)
    expected = kind(**(YAML_DEFAULTS if joint else {}) | settings | {"categorical_features": ["zone"]})
    expected.fit(trained.fillna(fills), Y)
    saved, complete = bettertrees.load("saved.json"), gappy.fillna(fills)
    assert (saved.predict_proba(gappy) == expected.predict_proba(complete)).all()
    assert (saved.predict(gappy) == expected.predict(complete)).all()
    assert (saved.predict_proba(gappy) != expected.predict_proba(gappy)).any()
    found = duckdb.connect().register("input", gappy).execute(saved.to_sql()).fetchnumpy()
    assert found["p"] == pytest.approx(expected.predict_proba(complete)[:, 1])


def test_a_fill_in_an_oblique_cut_is_refused(command):
    a, b = np.random.default_rng(0).normal(size=(2, 600))
    write_csv("loans.csv", pd.DataFrame({"a": a, "b": b, "default": a > b}))
    command("create-dc --src loans.csv --out card.yaml --target default --fill a=0")
    write("train.yaml", TRAINING + "model: ObliqueFIGSClassifier")
    assert 'an oblique cut adds "a"' in command.refuses(TRAIN)


def test_a_folder_remembers_its_offset(command):
    write("train.yaml", TRAINING + "offset: age")
    assert "takes no offset" in command.refuses(TRAIN)
    write_csv("loans.csv", LOANS.assign(age=LOANS.age / 50))
    write("train.yaml", TRAINING + "offset: age\nmodel: BudgetClassifier")
    command(TRAIN)
    command(EVAL)
    features, offset = CARDED.drop(columns="age"), LOANS.age / 50
    scores = (
        bettertrees.BudgetClassifier().fit(features, Y, offset=offset).decision_function(features, offset)
    )
    assert pd.read_parquet("scores.parquet").score_yes.tolist() == scores.tolist()
    write_csv("loans.csv", LOANS.assign(age=LOANS.age / 60))
    assert "the data differs in 'age'" in command.refuses(TRAIN)


def test_eval_ranks_a_softmax_model_by_probability(command):
    write_csv("loans.csv", GRADES)
    write("train.yaml", TRAINING + "target: default\nmodel: BudgetClassifier")
    command("train --trainsettings train.yaml --drop id")
    printed, model = command("eval --evalsettings eval.yaml"), bettertrees.load("model/model.json")
    for label, shares in zip(model.classes_.tolist(), model.predict_proba(X).T, strict=True):
        assert f"{label!r}: {metrics.roc_auc_score(GRADES['default'] == label, shares):.4f}" in printed


def test_hostile_labels_are_no_path_markup_or_formula(command):
    labels = ["../../up", "/tmp", "<script>x</script>", "=1+1", "all", "a", "A", "CON", "x" * 300, "a\nb"]
    write_csv("loans.csv", LOANS.assign(default=np.array(labels)[LOANS.age // 7 - 2]))
    write("card.yaml", CARD.replace("[no, yes]", json.dumps(labels)))
    write("eval.yaml", SCORING.replace("parquet", "csv"))
    before = set(snapshot(".."))
    command(TRAIN)
    command(EVAL)
    here = Path.cwd().name
    added = {Path(name).relative_to(here).parts[0] for name in set(snapshot("..")) - before}
    assert added == {"model", "report", "scores.csv"}
    assert len({name.lower() for name in snapshot("model")}) == len(labels) + 2
    assert len({name.lower() for name in snapshot("report")}) == len(labels) + 2
    for page in Path("report").iterdir():
        assert not {"script", "link", "img"} & set(read(page).tags)
        assert "src" not in dict(read(page).attributes)
    assert "<script>x</script>" in read("report/all_roc.html").text
    found = cells("scores.csv")
    assert {"score_A", "score_a_"} < set(found)
    assert "'=1+1" in found["predicted_default"]
    assert not any(cell.startswith("=") for name, column in found.items() for cell in [name, *column])


@pytest.mark.parametrize(
    ("written", "entry", "values", "classes"),
    [
        (["0", "1.0"], "categorial, type: int", "[0, 1]", [0, 1]),
        (["01", "NA"], "categorial, type: string", "[01, NA]", ["01", "NA"]),
        (["FALSE", "TRUE"], "categorial, type: bool", "[no, true]", ["false", "true"]),
    ],
)
def test_class_values_of_every_type(command, written, entry, values, classes):
    write_csv("loans.csv", LOANS.assign(default=np.where(Y == "yes", *written[::-1])))
    write("card.yaml", CARD.replace("categorial, type: string", entry).replace("[no, yes]", values))
    command(TRAIN)
    command(EVAL)
    assert pd.read_parquet("scores.parquet")["default"].tolist() == [classes[y == "yes"] for y in Y]


def test_eval_scores_but_does_not_count_rows_without_a_label(command):
    command(TRAIN)
    write_csv("loans.csv", LOANS.assign(default=Y.where(Y == "no")))
    assert "AUC of 'yes': none" in command(EVAL)
    assert pd.read_parquet("scores.parquet").correct.isna().tolist() == (Y == "yes").tolist()


def test_a_ranking_stays_small_and_close():
    random, ranking = np.random.default_rng(0), Ranking()
    scores = random.normal(size=(3, 100_000))
    hits = random.logistic(size=scores.shape) < scores
    for batch in zip(scores, hits, strict=True):
        ranking.add(*batch)
    curve = ranking.curve()
    assert len(curve.scores) <= 2**17
    assert curve.auc == pytest.approx(metrics.roc_auc_score(hits.ravel(), scores.ravel()), abs=1e-6)
    assert curve.rates_from(0) == ((scores[~hits] >= 0).mean(), (scores[hits] >= 0).mean())


def test_create_dc_with_and_without_prompts(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Default\n0\nOur loans\n"))
    command("create-dc --src loans.csv --out asked.yaml --drop id")
    command(
        "create-dc --src loans.csv --out card.yaml --drop id --target default --fill income=0 "
        "--description 'Our loans'"
    )
    assert command.notes == ""
    assert Path("asked.yaml").read_bytes() == Path("card.yaml").read_bytes()
    assert yaml.safe_load(Path("card.yaml").read_bytes()) == {
        "features": [
            {"name": "income", "statistical": "numerical", "type": "float", "missing_value": 0},
            {"name": "age", "statistical": "numerical", "type": "int"},
            {"name": "city", "statistical": "categorial", "type": "string"},
            {"name": "owner", "statistical": "categorial", "type": "bool"},
            {"name": "opened", "statistical": "numerical", "type": "date"},
            {"name": "default", "statistical": "categorial", "type": "string"},
        ],
        "target": {"feature_name": "default", "values": ["no", "yes"]},
        "infos": {"description": "Our loans"},
    }
    assert "wrote 2 trees" in command(TRAIN)


ERRORS = [
    ("train.yaml", TRAINING + "max_dept: 3", "unknown key 'max_dept'; did you mean 'max_depth'?"),
    ("train.yaml", TRAINING + "n: 1\nn: 2", "line 4: 'n' is given twice"),
    ("train.yaml", TRAINING + "n: many", "n must be a whole number"),
    ("train.yaml", TRAINING + "score_method: gini", "gini"),
    ("train.yaml", TRAINING + "frac_eval_cat: 7", "frac_eval_cat"),
    ("train.yaml", TRAINING + "model: BudgetClasifier", "did you mean 'BudgetClassifier'?"),
    ("train.yaml", TRAINING + "model: BudgetClassifier\nmax_split: 3", "did you mean 'max_splits'?"),
    ("train.yaml", TRAINING + "target: age", "the target is 'default' in card.yaml"),
    ("train.yaml", "train_files: loans.csv", "out_folder is required"),
    ("train.yaml", "train_files: [loans.csv\nn: 1", "train.yaml, line 2"),
    ("train.yaml", "", "train.yaml is empty"),
    (
        "card.yaml",
        CARD.replace("type: int", "typ: int"),
        "feature 2: unknown key 'typ'; did you mean 'type'?",
    ),
    ("card.yaml", CARD.replace("int}", "int, missing_value: none}"), "'none' is not a value"),
    ("card.yaml", CARD.replace("categorial, type: str}", "numerical, type: int}"), "'city' holds"),
    ("card.yaml", CARD.replace("[no, yes]", "[no, Yes]"), "holds 'yes', but the data card's values"),
    ("card.yaml", CARD.replace("[no, yes]", "[no, yes, maybe]"), "'maybe', which no row"),
    ("eval.yaml", SCORING + "keep_col: [id]", "did you mean 'keep_cols'?"),
    ("eval.yaml", SCORING + "class_combination: yuden", "did you mean 'youden'?"),
    ("eval.yaml", SCORING + "tree_combination: max\nsame_target_pilz_comb_method: mean", "they differ"),
    ("eval.yaml", SCORING, "model: no such file or folder"),
]


@pytest.mark.parametrize(("name", "text", "cause"), ERRORS, ids=[cause for _, _, cause in ERRORS])
def test_a_faulty_document_takes_one_line(command, name, text, cause):
    write(name, text)
    assert cause in command.refuses(EVAL if name == "eval.yaml" else TRAIN)


@pytest.mark.parametrize("infers_card", [True, False])
def test_the_manuals_examples_run(command, infers_card):
    page = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    write_csv("new.csv", LOANS.drop(columns="default"))
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        write(name, text)
    lines = re.findall(r"^bettertrees (.*)", page, re.MULTILINE)
    for line in lines if infers_card else lines[-3:]:
        command(line)
    assert len(pd.read_parquet("scores.parquet")) == len(LOANS)
    assert Path("pages/all_roc.html").exists()
