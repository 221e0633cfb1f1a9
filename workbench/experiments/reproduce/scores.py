"""From one row per fold to one number per data set and method."""

import pandas as pd


def pivot(rows: pd.DataFrame, column: str, how: str = "mean") -> pd.DataFrame:
    """A statistic over folds, with data sets down and methods across, in their order of arrival.

    It is NaN unless every fold succeeded: the mean of the folds that happened to work is biased.
    """
    values = rows[column] if column in rows else pd.Series(float("nan"), rows.index)
    keys = [rows["dataset"], rows["method"]]
    complete = (rows["status"] == "ok").groupby(keys).all()
    table = values.astype(float).groupby(keys).agg(how).where(complete).unstack()
    return table.reindex(index=rows["dataset"].unique(), columns=rows["method"].unique())


def rankable(means: pd.DataFrame) -> pd.DataFrame | None:
    """The methods that have a score on every data set that has any, if ranks can be tested."""
    complete = means.dropna(how="all").dropna(axis="columns")
    return complete if min(complete.shape) >= 2 else None


def by_protocol(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """LEML's scores as "paper", "paper-consecutive", "recommended" and so on."""
    names = (rows["protocol"] + "-" + rows["folds"]).str.removesuffix("-shuffled")
    return {name: rows[names == name] for name in names.unique()}
