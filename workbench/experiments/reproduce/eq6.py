"""SCLM's printed problem, Eq. 6, against the two diagonally dominant sets at the same λ.

One region, no shared diagonal and no floor leave the set as the only difference. Nothing is
searched: every λ is reported.
"""

from collections.abc import Iterator

import pandas as pd

from workbench.estimators import SCLM
from workbench.experiments.reproduce import sclm
from workbench.experiments.reproduce.method import Method
from workbench.experiments.reproduce.plan import Trial
from workbench.experiments.reproduce.preparation import unit_rows
from workbench.experiments.reproduce.protocol import Protocol, bound_fold

DATASETS, QUICK_DATASETS = sclm.DATASETS, sclm.QUICK_DATASETS
EQ6, SUBSET, PAPERS = "Eq. 6", "dd, L1", "dd, trace"
SETS = {EQ6: ("psd", "l1"), SUBSET: ("dd", "l1"), PAPERS: ("dd", "trace")}
# Each range ends where Eq. 6 uses hundreds of features, and can still be certified in seconds.
LAMBDAS = {"bbcsport": (300, 1000, 1500), "bbc": (300, 1000, 2000), "tdt2": (300, 1000, 3000)}
USUAL_LAMBDAS = (30, 100, 300)


def trials(name: str, n_features: int, grid: str, added: dict[str, Method]) -> Iterator[Trial]:
    """The work on one data set, on the outer folds of SCLM's experiment."""
    if added:
        raise ValueError("The study of Eq. 6 compares feasible sets, so it takes no added methods.")
    size, values = sclm.SIZES[grid], LAMBDAS.get(name, USUAL_LAMBDAS)
    rules = Protocol(unit_rows, size.n_folds, sclm.NEIGHBOURS, size.inner)
    shared = {"n_regions": 1, "clusterer": "kmeans", "n_impostors": 5, "solver": "auto"}
    for value in values[:2] if grid == "quick" else values:
        methods = {
            label: Method(
                SCLM.paper(**shared, lambda_global=0.0, lambda_local=value, cone=cone, norm=norm)
            )
            for label, (cone, norm) in SETS.items()
            # The trace ball's matrices are up to 4 times as large, and slow to certify there.
            if label != PAPERS or value != values[-1] or grid == "full"
        }
        yield Trial("eq6-scores", methods, rules, {"lambda": value}, bound_fold)


def against_eq6(rows: pd.DataFrame) -> pd.DataFrame:
    """Each other set beside Eq. 6 on the same fold. A λ at which any fold failed is left out.

    Its optimum is above that of Eq. 6 by between `least` and `most` percent, and its accuracy by
    `gain` points. The columns of Eq. 6 end in "_eq6".
    """
    rows = rows[
        (rows["status"] == "ok").groupby([rows["dataset"], rows["lambda"]]).transform("all")
    ]
    is_eq6 = rows["method"] == EQ6
    if is_eq6.all() or not is_eq6.any():
        return pd.DataFrame()
    both = rows[~is_eq6].merge(
        rows[is_eq6], on=["dataset", "lambda", "fold"], suffixes=("", "_eq6")
    )
    least = 100 * (both["lower_bound"] / both["objective_eq6"] - 1)
    return both.assign(
        least=least.mask((both["method"] == SUBSET) & (least < 0), 0.0),  # a subset is never lower
        most=100 * (both["objective"] / both["lower_bound_eq6"] - 1),
        gain=100 * (both["score"] - both["score_eq6"]),
    )
