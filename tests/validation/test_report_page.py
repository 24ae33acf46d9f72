"""The report as a file and in a notebook, and what it refuses."""

import hashlib
import html
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hostile import CLOSER, IMAGE, SCRIPT, hostile_report

from bettertrees import load
from bettertrees.validation.charts import Axis, Series, line_chart
from page_reading import Parsed


def test_names_levels_and_labels_stay_text():
    report = hostile_report()
    page = Parsed(report.html)
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on") or name == "src"]
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    assert {SCRIPT, CLOSER} == set(page.table("Importance").Feature)
    assert IMAGE[2:] in page.text
    assert "\u202e" not in report.html
    frame = Parsed(report._repr_html_())
    assert frame.tags == ["iframe"]
    assert Parsed(dict(frame.attributes)["srcdoc"]).tables == page.tables


def test_settings_edits_and_the_digest_of_the_saved_file(built, loans, tmp_path):
    built.save(tmp_path / "model.json")
    digest = hashlib.sha256((tmp_path / "model.json").read_bytes()).hexdigest()
    own, loaded = (Parsed(model.report(*loans).html) for model in (built, load(tmp_path / "model.json")))
    assert dict(own.table("Setting").to_numpy())["special_values"] == "{'bureau': [-9, -8, 999]}"
    assert "does not hold the settings" in loaded.text
    for page in (own, loaded):
        assert digest in page.text
        assert all(edit in page.text for edit in built.edits_)


def test_the_file_is_the_page_and_a_failure_keeps_the_old_one(built, loans, tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    report = built.report(*loans, path)
    assert path.read_text("utf-8") == report.html == pickle.loads(pickle.dumps(report)).html

    def half_written(draft, text, encoding):
        draft.write_bytes(b"<!DOC")
        raise OSError("the disk is full")

    monkeypatch.setattr(type(path), "write_text", half_written)
    with pytest.raises(OSError, match="full"):
        built.report(*loans, path, title="Another")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text("utf-8") == report.html
    with pytest.raises(FileNotFoundError, match=r"absent.report\.html"):
        report.save(tmp_path / "absent" / "report.html")


@pytest.mark.parametrize("rows", [[0], [0, 1, 2], "events"])
def test_rows_too_few_for_some_figures(built, loans, rows):
    X, y = loans
    rows = np.flatnonzero(y) if rows == "events" else rows
    report = built.report(X.iloc[rows], y[rows], X_new=X[:1])
    assert np.isnan(report.metrics["auc"]) == (len(set(y[rows])) == 1)
    assert not re.search(r"\b(nan|inf)\b", report.html)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"y": y[1:]}, "3000 rows, but y has 2999"),
        (lambda X, y: {"y": y + 1}, "y holds 2"),
        (lambda X, y: {"y": np.where(y, np.nan, 0)}, "y holds nan"),
        (lambda X, y: {"X": X[:0], "y": y[:0]}, "no rows"),
        (lambda X, y: {"X_new": X.drop(columns="age")}, 'X_new: .*"age"'),
        (lambda X, y: {"X_new": X[:0]}, "X_new: .*no rows"),
        (lambda X, y: {"sample_weight": -y}, "not negative"),
        (lambda X, y: {"sample_weight_new": y}, "X_new, which is not given"),
        (lambda X, y: {"event": "bad"}, "event"),
        (lambda X, y: {"stability": 200}, "stability"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(built, loans, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        built.report(**{"X": loans[0], "y": loans[1], **change(*loans)}, path=tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_loaded_model_reports_without_scikit_learn_or_matplotlib(built, loans, tmp_path):
    built.save(tmp_path / "model.json")
    code = (
        "import sys, bettertrees; X = [dict(income=i, age=i, city='Rome', bureau=i) for i in range(99)];"
        "bettertrees.load(sys.argv[1]).report(X, [0, 1, 1] * 33, X_new=X);"
        "assert not {'sklearn', 'scipy', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "model.json"], check=True)


def test_a_long_line_is_thinned_to_its_pixels_and_keeps_its_ends():
    x = np.linspace(0, 1, 200_000)
    drawn = [
        dict(Parsed(line_chart("", [Series("", each, each**2)], Axis(""), Axis(""))).attributes[::-1])[
            "points"
        ].split()
        for each in (x, x[[0, -1]])
    ]
    assert len(drawn[0]) < 1000
    assert [drawn[0][0], drawn[0][-1]] == drawn[1]


# Runs in the test's own page, which holds the report in a frame of each width.
INSPECTION = """<script>onload = () => {
document.body.textContent = [...document.querySelectorAll("iframe")].flatMap(
  ({contentDocument: page}) => [
    page.title == "run" && "a script ran",
    page.querySelectorAll("figure").length != 4 && "charts are absent",
    page.querySelectorAll("section").length != 8 && "sections are absent",
    page.documentElement.scrollWidth > page.documentElement.clientWidth && "the page is too wide",
    ...[...page.querySelectorAll("svg text")].map(text => {
      const own = text.getBoundingClientRect(), chart = text.ownerSVGElement.getBoundingClientRect();
      const inside = own.width && own.left >= chart.left - 1 && own.right <= chart.right + 1;
      return !(inside && own.top >= chart.top - 1 && own.bottom <= chart.bottom + 1) && text.textContent;
    }),
  ]).filter(Boolean).join("; ") || "no faults" }</script>"""


@pytest.mark.browser
def test_in_chromium_nothing_runs_and_nothing_is_cut_off(tmp_path):
    # Without the page's own ban on scripts, which would hide a slip in the escaping.
    page = html.escape(hostile_report().html.replace("Content-Security-Policy", "none"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (380, 1200))
    (tmp_path / "test.html").write_text(f'<meta charset="utf-8">{INSPECTION}<body>{frames}', "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path}"]
    command = [
        shutil.which("chromium") or "chromium-browser",
        *options,
        "--dump-dom",
        (tmp_path / "test.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout
    assert re.search("<body>(.*)</body>", shown, re.DOTALL)[1] == "no faults"
