"""The pipelines in `tests/fixtures/pipelines/`, and the tables that they were fitted and tried on.

Run as a script, this adds the files of the `workbench` and scikit-learn that it imports, with what
each pipeline gave before it was saved. It replaces none.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn import preprocessing as prep
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline

import workbench as wb

FOLDER = Path(__file__).parents[1] / "fixtures" / "pipelines"


def table(rows):
    """A frame whose values follow from its rows' numbers."""
    size = np.sin(rows * 1.7) + rows % 2

    def cycle(*values):
        return pd.Series([values[row % len(values)] for row in rows], dtype=object)

    return pd.DataFrame(
        {
            "size": size,
            "gappy": np.where(rows % 5 == 0, np.nan, np.cos(rows)),
            "empty": np.full(len(rows), np.nan),
            "count": cycle(3, 3, -1, 8, 5, 3, 8).astype(int),
            "colour": cycle("red", "red", "blue", np.nan, "red", "blue", "green", "red", "rosé"),
            "shape": cycle("round", "flat", "flat").astype("category"),
            "flag": size > 0.5,
        }
    )


TRAIN, LABELS = table(np.arange(24)), np.arange(24) % 2
QUERIES = table(np.arange(30, 36))
QUERIES.loc[0, "colour"] = "unseen"


def model():
    return wb.SCLM(n_neighbors=3, n_regions=1, n_rounds=1, n_friends=1, n_impostors=1, tol=1e-2)


def columns(*parts, **options):
    """Format version 2 could not hold the remainder's columns as 1.6 lists them by default."""
    step = ColumnTransformer([(f"part{n}", *part) for n, part in enumerate(parts)], **options)
    if sklearn.__version__.startswith("1.6."):
        step.set_params(force_int_remainder_cols=False)
    return step


def dense():
    numbers = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    words = SimpleImputer(strategy="most_frequent")
    rare = prep.OneHotEncoder(min_frequency=4, drop="first", handle_unknown="infrequent_if_exist")
    ranks = prep.OrdinalEncoder(
        max_categories=3, handle_unknown="use_encoded_value", unknown_value=-1,
        encoded_missing_value=-2,
    )  # fmt: skip
    step = columns(
        (make_pipeline(numbers, prep.RobustScaler()), ["gappy", "empty"]),
        (SimpleImputer(strategy="constant", fill_value=0.5), ["gappy"]),
        (SimpleImputer(missing_values=-1, strategy="most_frequent"), ["count"]),
        (make_pipeline(words, prep.OneHotEncoder(handle_unknown="ignore")), ["colour"]),
        (rare, ["count"]),
        (ranks, slice("colour", "shape")),
        (prep.OneHotEncoder(drop="if_binary"), make_column_selector(dtype_include="category")),
        (MissingIndicator(), ["size", "gappy"]),
        ("drop", ["size"]),
        (prep.MinMaxScaler(), ["size"]),
        remainder="passthrough",
        sparse_threshold=0,
        transformer_weights={"part1": 2.0},
    )
    return make_pipeline(step, "passthrough", prep.StandardScaler(), model())


def frames():
    first = columns(
        (make_pipeline(SimpleImputer(), prep.StandardScaler()), ["size", "gappy"]),
        (prep.OneHotEncoder(sparse_output=False), ["shape"]),
        ("passthrough", ["count"]),
        verbose_feature_names_out=False,
    )
    second = columns((prep.Normalizer(), ["size", "count"]), remainder=prep.MaxAbsScaler())
    steps = first, prep.MinMaxScaler(), second, model()
    return make_pipeline(*steps).set_output(transform="pandas")


def mostly_zeros():
    step = columns(
        (prep.OneHotEncoder(handle_unknown="ignore"), [3, 4, 5]),
        ("passthrough", [0]),
        sparse_threshold=1,
    )
    return make_pipeline(step, TfidfTransformer(), prep.MaxAbsScaler(), model())


def results(pipeline):
    rows = pipeline[:-1].transform(QUERIES)
    return {
        "container": "sparse" if sparse.issparse(rows) else type(rows).__name__,
        "names": pipeline[:-1].get_feature_names_out().tolist(),
        "rows": np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float).tolist(),
        "distances": pipeline[-1].kneighbors(rows)[0].tolist(),
        "predictions": pipeline.predict(QUERIES).tolist(),
    }


if __name__ == "__main__":
    from workbench.estimators.storage import FORMAT_VERSION

    release = ".".join(sklearn.__version__.split(".")[:2])
    for make in (dense, frames, mostly_zeros):
        path = FOLDER / f"v{FORMAT_VERSION}-sklearn-{release}-{make.__name__}.wb"
        if not path.exists():
            wb.save(pipeline := make().fit(TRAIN, LABELS), path)
            path.with_suffix(".json").write_text(json.dumps(results(pipeline)) + "\n")
