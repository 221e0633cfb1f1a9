"""The tables for a manuscript, from the results per fold."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from workbench.experiments.ranks import critical_difference, friedman_test, mean_ranks
from workbench.experiments.reproduce.eq6 import against_eq6
from workbench.experiments.reproduce.printed import printed_accuracy, printed_seconds
from workbench.experiments.reproduce.scores import by_protocol, pivot, rankable
from workbench.experiments.reproduce.tables import Best, Table

NOTHING = "–"
PROTOCOLS = {"paper": "as the paper describes", "recommended": "as recommended"}
FOLDS = {
    "shuffled": "shuffled stratified folds",
    "stratified": "stratified folds in file order",
    "consecutive": "consecutive blocks of the file as folds",
}


def summarise(results: Mapping[str, pd.DataFrame]) -> dict[str, Table]:
    """Every table that these results allow, by file name.

    Parameters
    ----------
    results : mapping of str to DataFrame
        Tidy tables, from `Reproduction.results` or `read_results`.

    Returns
    -------
    dict of str to Table
        Scores, times, gaps, ranks and tests.
    """
    tables: dict[str, Table] = {}
    if "leml-scores" in results:
        tables |= dict(_leml(results["leml-scores"]))
    if "sclm-scores" in results:
        tables |= dict(_sclm(results["sclm-scores"]))
    if "eq6-scores" in results and len(pairs := against_eq6(results["eq6-scores"])):
        tables["eq6-sets"] = _eq6(pairs)
    return tables


def _leml(rows: pd.DataFrame) -> Iterator[tuple[str, Table]]:
    protocols = by_protocol(rows)
    for name, part in protocols.items():
        how = f"{PROTOCOLS[part['protocol'].iloc[0]]}, with {FOLDS[part['folds'].iloc[0]]}"
        yield f"leml-accuracy-{name}", _scores(part, f"Accuracy of 5-NN {how}")
    means = {name: 100 * pivot(part, "score") for name, part in protocols.items()}
    printed = printed_accuracy().filter(rows["dataset"].unique(), axis="index")
    beside = {"printed": printed, **means}
    caption = "Mean accuracy in percent under each protocol, beside the numbers printed in Table 5."
    yield "leml-beside-printed", _stacked(caption, "protocol", beside, ".1f")

    shuffled = {name: part for name, part in protocols.items() if name in PROTOCOLS}
    times = {name: pivot(part, "fit_seconds", "median") for name, part in shuffled.items()}
    times = {"printed": printed_seconds().loc[printed.index], **times}
    caption = (
        "Median CPU seconds of one fit, search excluded. Printed times are from other hardware."
    )
    yield "leml-time", _stacked(caption, "protocol", times, ".2f")

    shares = {name: 100 * pivot(part, "collapsed") for name, part in protocols.items()}
    caption = "Percentage of folds in which the optimum is f = 0, so that all distances vanish."
    yield "leml-collapsed", _stacked(caption, "protocol", shares, ".0f")
    yield "leml-ranks", _ranks(beside)
    if "paper" in means:
        yield "leml-shuffling", _shuffling(printed, means)


def _sclm(rows: pd.DataFrame) -> Iterator[tuple[str, Table]]:
    yield "sclm-f1", _scores(rows, "Micro-averaged F1 by nested cross-validation")
    yield "sclm-gaps", _gaps(rows)
    times = {"median": pivot(rows, "seconds", "median"), "longest": pivot(rows, "seconds", "max")}
    caption = "CPU seconds per outer fold, search included."
    yield "sclm-time", _stacked(caption, "statistic", times, ".1f")
    yield "sclm-ranks", _ranks({"nested": pivot(rows, "score")})


def _eq6(pairs: pd.DataFrame) -> Table:
    def interval(lower: pd.Series, upper: pd.Series, digits: int) -> str:
        """The means, rounded outwards."""
        unit = 10.0**-digits
        ends = np.floor(lower.mean() / unit) * unit, np.ceil(upper.mean() / unit) * unit
        return " to ".join(f"{end + 0.0:.{digits}f}" for end in ends)

    methods, body = pairs["method"].unique(), []
    for (dataset, value), part in pairs.groupby(["dataset", "lambda"], sort=False):
        own = part.drop_duplicates("fold")
        row = [dataset, f"{value:g}", f"{own['features_eq6'].mean():.0f}"]
        row += [interval(own["lower_bound_eq6"], own["objective_eq6"], 1)]
        row += [f"{100 * own['score_eq6'].mean():.1f} ± {100 * own['score_eq6'].std():.1f}"]
        for other in (part[part["method"] == method] for method in methods):
            gain = f"{other['gain'].mean():+.1f} ± {other['gain'].std():.1f}"
            excess = interval(other["least"], other["most"], 2)
            row += [excess, gain] if len(other) else [NOTHING] * 2
        body.append(row)
    caption = (
        "Eq. 6 and the diagonally dominant (dd) sets at the same λ, as means over folds. Ranges "
        "are certified. Excess is how far a set's optimum lies above that of Eq. 6, in percent. "
        "Gain is its 3-NN accuracy less that of Eq. 6 on the same fold, in points. ± gives the "
        "standard deviation over folds."
    )
    header = ["data set", "λ", "Eq. 6: features", "optimum", "accuracy"]
    return Table(caption, header + [h for m in methods for h in (f"{m}: excess", "gain")], body)


def _text(value: float, spec: str) -> str:
    return NOTHING if pd.isna(value) else format(value, spec)


def _scores(rows: pd.DataFrame, title: str) -> Table:
    means, spreads = 100 * pivot(rows, "score"), 100 * pivot(rows, "score", "std")
    collapsed = pivot(rows, "collapsed", "sum")
    statuses = rows.groupby(["dataset", "method"])["status"]

    def cell(dataset: str, method: str) -> str:
        status, mean = statuses.get_group((dataset, method)), means.at[dataset, method]
        if (status == "missing").any():
            return "no data"
        if pd.isna(mean):
            return f"failed {(status != 'ok').sum()}/{len(status)}"
        text = f"{mean:.1f} ± {spreads.at[dataset, method]:.1f}"
        if collapsed.at[dataset, method] > 0:
            text += f" ({collapsed.at[dataset, method]:.0f}/{len(status)} zero)"
        return Best(text) if round(mean, 1) == round(means.loc[dataset].max(), 1) else text

    caption = f"{title}: mean and standard deviation over folds, in percent. The best is in bold."
    if (collapsed > 0).any(axis=None):
        caption += " Brackets count the folds whose learnt metric is zero."
    body = [[dataset, *(cell(dataset, method) for method in means)] for dataset in means.index]
    return Table(caption, ["data set", *means.columns], body)


def _gaps(rows: pd.DataFrame) -> Table:
    """Optimal fits are only counted: at an optimum of 0 their relative gap is 100%."""
    optimal = pivot(rows, "certified", "mean").dropna(how="all").dropna(how="all", axis="columns")
    fits = rows.groupby(["dataset", "method"])

    def cell(dataset: str, method: str) -> str:
        if pd.isna(optimal.at[dataset, method]):
            return NOTHING
        own = fits.get_group((dataset, method))
        others = own.loc[own["certified"] == 0, "relative_gap"]
        count = f"{len(own) - len(others)}/{len(own)}"
        return f"{count} ({others.median():.1%})" if len(others) else count

    caption = (
        "Outer folds whose final fit is certified optimal. Brackets hold the median relative gap "
        "of the others, which is 100% where the lower bound is 0."
    )
    body = [[name, *(cell(name, method) for method in optimal)] for name in optimal.index]
    return Table(caption, ["data set", *optimal.columns], body)


def _methods(parts: Mapping[str, pd.DataFrame]) -> list[str]:
    """The methods that were run under any protocol."""
    return list(dict.fromkeys(m for name, part in parts.items() if name != "printed" for m in part))


def _stacked(caption: str, heading: str, parts: Mapping[str, pd.DataFrame], spec: str) -> Table:
    """Each data set's row from every part in turn. Empty rows and columns are left out."""
    own = list(parts.values())[-1]
    methods = [
        m for m in _methods(parts) if any(m in p and p[m].notna().any() for p in parts.values())
    ]
    body = [
        [dataset, name, *(_text(part.loc[dataset].get(method), spec) for method in methods)]
        for dataset in own.index
        for name, part in parts.items()
        if dataset in part.index and part.loc[dataset].notna().any()
    ]
    return Table(caption, ["data set", heading, *methods], body, n_labels=2)


def _ranks(parts: Mapping[str, pd.DataFrame]) -> Table:
    methods = _methods(parts)
    body = []
    for name, means in parts.items():
        if (scores := rankable(means.filter(methods))) is None:
            body.append([name, *[NOTHING] * (len(methods) + 4)])
            continue
        ranks, test = mean_ranks(scores), friedman_test(scores)
        gap = critical_difference(scores.shape[1], len(scores))
        tests = [str(len(scores)), f"{test.f:.2f}", f"{test.p_value:.2g}", f"{gap:.2f}"]
        body.append([name, *(_text(ranks.get(method), ".2f") for method in methods), *tests])
    caption = (
        "Mean ranks over N data sets (1 is best), the Friedman test's F and p, and Nemenyi's "
        "critical difference at 5%. A method that failed on any data set is not ranked."
    )
    return Table(caption, ["protocol", *methods, "N", "F", "p", "CD"], body)


def _shuffling(printed: pd.DataFrame, means: Mapping[str, pd.DataFrame]) -> Table:
    """How far each kind of fold is from the printed baselines. LEML's collapse would swamp it."""
    baselines = printed.drop(columns=["LEML", "LEML-ξ"])
    distances = pd.DataFrame(
        {
            name.removeprefix("paper-"): (own.reindex_like(baselines) - baselines)
            .abs()
            .mean(axis=1)
            for name, own in means.items()
            if name.startswith("paper")
        }
    ).rename(columns={"paper": "shuffled"})
    distances.loc["all"] = distances.mean()
    shuffled = distances["shuffled"]
    explained = 100 * (1 - distances.drop(columns="shuffled").div(shuffled, axis="index"))
    table = distances.join(explained.add_prefix("explained by "))
    caption = (
        "Mean absolute difference from the printed accuracies of the baselines, in points, under "
        "the paper's protocol with each kind of fold, and the percentage of the difference under "
        "shuffled folds that each unshuffled kind removes."
    )
    body = [[str(name), *(_text(value, ".1f") for value in row)] for name, row in table.iterrows()]
    return Table(caption, ["data set", *table.columns], body)
