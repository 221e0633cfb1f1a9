"""Figures and summaries, from made-up scores and the published studies of solvers and Eq. 6."""

import json
import shutil
import sys
from itertools import product

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from workbench.experiments.figures import FIGURES, build_figures, draw_figure
from workbench.experiments.race import Race
from workbench.experiments.reproduce import PUBLISHED, read_results, summarise
from workbench.experiments.reproduce.printed import printed_accuracy
from workbench.experiments.reproduce.sclm import DATASETS
from workbench.experiments.reproduce.tables import write_tables
from workbench.plots import look

OWN = r"$\mine_"  # not a valid formula


def rows_of(**levels):
    rows = pd.DataFrame(product(*levels.values()), columns=list(levels))
    score = np.random.default_rng(0).uniform(0.5, 1, len(rows))
    return rows.assign(score=score, status="ok", error="", fit_seconds=1.0, seconds=2.0)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    shared = {"dataset": ["seeds", "balance"], "method": ["Euclidean", "LEML", OWN], "fold": [0, 1]}
    scores = rows_of(protocol=["paper", "recommended"], folds=["shuffled", "consecutive"], **shared)
    points = rows_of(label=["a", "b"], **shared)
    tables = {
        "leml-scores": scores.assign(collapsed=np.where(scores["method"] == "LEML", 1, np.nan)),
        "leml-constraints": rows_of(constraints=[25, 100], **shared),
        "leml-orders": rows_of(order=[1, 2], **shared),
        "leml-embeddings": points.assign(x=points["score"], y=points["fold"], z=-points["score"]),
        "sclm-scores": rows_of(dataset=DATASETS, method=["SVM", "SCLM (paper)"], fold=[0, 1]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for experiment in ("leml", "sclm"):
        studies = [name for name in tables if name.startswith(experiment)]
        (folder / f"{experiment}.json").write_text(json.dumps({"studies": studies}))
    for path in (*PUBLISHED.glob("solvers*"), *PUBLISHED.glob("eq6*")):
        shutil.copy(path, folder)
    return folder


def test_every_figure_is_rebuilt_to_the_byte_without_solving(results, tmp_path, monkeypatch):
    def refuse(*args, **options):
        pytest.fail("a figure called a solver")

    for name, module in list(sys.modules.items()):
        if name.startswith("workbench."):
            for entry in {"solve", "certify", "run_grid"} & vars(module).keys():
                monkeypatch.setattr(module, entry, refuse)
    first = build_figures(tmp_path / "first", results)
    with mpl.rc_context({"lines.markeredgewidth": 3, "axes.facecolor": "red"}):
        second = build_figures(tmp_path / "second", results)
    assert first.skipped == []
    names = {path.name for path in first.files}
    assert names >= {f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "png")}
    assert names >= {"leml-ranks.md", "sclm-f1.tex"}
    pairs = zip(first.files, second.files, strict=True)
    assert [a.name for a, b in pairs if a.read_bytes() != b.read_bytes()] == []


def test_a_figure_without_results_is_skipped(results, tmp_path):
    for path in results.glob("solvers*"):
        shutil.copy(path, tmp_path)
    built = build_figures(tmp_path / "out", tmp_path, only=["leml-1", "leml-7"], formats="svg")
    assert [path.name for path in built.files] == ["leml-1-hasse.svg"]
    assert built.skipped == ["leml-7-order"]


def test_a_figure_shows_the_means_in_each_methods_colour_and_takes_a_style(results):
    ax = draw_figure("leml-7-order", results, style={"font.size": 11}).axes[0]
    rows = read_results(results)["leml-orders"].query("dataset == 'seeds' and method == 'LEML'")
    (line,) = (line for line in ax.lines if line.get_label() == "LEML")
    assert list(line.get_ydata()) == pytest.approx(
        list(100 * rows.groupby("order")["score"].mean())
    )
    assert line.get_color() == look("LEML").color
    assert ax.title.get_fontsize() == 11


def test_a_method_with_a_failed_fold_has_no_mean_and_no_rank():
    rows = rows_of(dataset=["a", "b"], method=["x", "y", "z"], fold=[0, 1])
    rows["score"] = rows["method"].map({"x": 0.5, "y": 0.75, "z": 1.0})
    rows.loc[5, ["status", "score"]] = "failed", np.nan
    tables = summarise({"sclm-scores": rows})
    assert tables["sclm-f1"].rows[0] == ["a", "50.0 ± 0.0", "75.0 ± 0.0", "failed 1/2"]
    assert "**75.0 ± 0.0**" in tables["sclm-f1"].markdown()
    assert tables["sclm-ranks"].rows[0][1:5] == ["2.00", "1.00", "–", "2"]


def test_the_gaps_table_counts_optimal_fits_and_gives_the_gaps_of_the_others():
    rows = rows_of(dataset=["a"], method=["done", "short", "svm"], fold=[0, 1, 2])
    rows["certified"] = [1, 1, 1, 1, 0, 0] + [np.nan] * 3
    rows["relative_gap"] = [1.0, 1e-4, 1e-4, 1.0, 0.02, 0.04] + [np.nan] * 3
    assert summarise({"sclm-scores": rows})["sclm-gaps"].rows == [["a", "3/3", "1/3 (3.0%)"]]


def test_a_sets_excess_over_eq6_is_an_interval_and_its_gain_is_paired():
    rows = rows_of(dataset=["a"], method=["Eq. 6", "dd, L1", "dd, trace"], fold=[0, 1]).assign(
        **{"lambda": 10, "features": 7},
        lower_bound=np.repeat([64, 96, 32], 2),
        objective=np.repeat([128, 160, 40], 2),
        score=[0.5, 0.7, 0.6, 0.8, 0.5, 0.5],
    )
    (row,) = summarise({"eq6-scores": rows})["eq6-sets"].rows
    assert row[3:5] == ["64.0 to 128.0", "60.0 ± 14.1"]
    assert row[5:] == ["0.00 to 150.00", "+10.0 ± 0.0", "-75.00 to -37.50", "-10.0 ± 14.1"]
    rows.loc[3, "status"] = "failed"
    assert summarise({"eq6-scores": rows}) == {}


def test_the_share_that_unshuffled_folds_explain():
    folds = {"shuffled": 20, "consecutive": 5}
    rows = rows_of(protocol=["paper"], folds=folds, dataset=["sonar"], method=["Euclidean"])
    rows["score"] = (printed_accuracy().at["sonar", "Euclidean"] + rows["folds"].map(folds)) / 100
    table = summarise({"leml-scores": rows})["leml-shuffling"]
    assert table.rows[0] == ["sonar", "20.0", "5.0", "75.0"]


def test_published_results_are_complete_and_small():
    assert all((rows["status"] == "ok").all() for rows in read_results().values())
    assert max(path.stat().st_size for path in PUBLISHED.iterdir()) < 2**20


def test_the_committed_tables_come_from_the_committed_results(tmp_path, request):
    tables = summarise(read_results(PUBLISHED)) | {"solvers-race": Race.load().table()}
    write_tables(tables, tmp_path)
    committed = request.config.rootpath / "figures" / "tables"
    rebuilt, kept = ({p.name: p.read_bytes() for p in d.iterdir()} for d in (tmp_path, committed))
    assert rebuilt == kept


JOURNAL = {"font.family": "STIXGeneral", "mathtext.fontset": "stix", "axes.spines.right": True}


@pytest.mark.filterwarnings("error:Glyph")
def test_a_journals_style_loses_no_subscript_and_adds_no_spine(results):
    sets = draw_figure("solvers-feasible-sets", results, JOURNAL)
    sets.draw_without_rendering()
    assert "$_{11}$" in sets.axes[0].get_xlabel()
    for ax in draw_figure("leml-critical-difference", results, JOURNAL).axes:
        assert [name for name, spine in ax.spines.items() if spine.get_visible()] == ["top"]


def test_a_notebook_shows_a_figure_without_pyplot():
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    shown, _ = formatter.format(draw_figure("leml-1-hasse"))
    assert shown["image/png"].startswith(b"\x89PNG")
