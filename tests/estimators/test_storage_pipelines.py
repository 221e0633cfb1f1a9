"""Pipelines come back with their steps' fits and settings, under any release of scikit-learn."""

import json
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators import pipelines
from estimators.pipelines import LABELS, QUERIES, TRAIN, model
from scipy import sparse
from sklearn import preprocessing as prep
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline

import workbench as wb
from workbench.cli import main
from workbench.cli.saved import load_model, load_problem
from workbench.estimators.storage import steps

FIXTURES = sorted(pipelines.FOLDER.glob("*.wb"))
NUMBERS = ["size", "count"]
# scikit-learn only warns if a step gets an array in place of a DataFrame, or the reverse.
pytestmark = pytest.mark.filterwarnings("error:.*feature names")


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("workbench.json"))


def rewrite(path, *changes):
    """Replace text in the manifest, as another release would have written it."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for old, new in changes:
        assert old.encode() in members["workbench.json"]
        members["workbench.json"] = members["workbench.json"].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def assert_same_table(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    else:
        dense = [one.toarray() if sparse.issparse(one) else one for one in (found, expected)]
        np.testing.assert_array_equal(*dense, strict=True)


def assert_works_alike(found, expected, queries=QUERIES):
    assert_same_table(found[:-1].transform(queries), expected[:-1].transform(queries))
    assert_same_table(found.predict_proba(queries), expected.predict_proba(queries))


def test_there_are_files_of_both_formats_from_the_oldest_release_and_a_late_one():
    assert {path.name.rpartition("-")[0] for path in FIXTURES} >= {
        f"v{version}-sklearn-{release}" for version in (2, 3) for release in ("1.6", "1.9")
    }


@pytest.mark.parametrize("again", [False, True], ids=["as stored", "saved again"])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_stored_pipeline_predicts_as_it_did(fixture, again, reloaded):
    pipeline = reloaded(wb.load(fixture)) if again else wb.load(fixture)
    found, expected = pipelines.results(pipeline), fixture.with_suffix(".json").read_text()
    for name, value in json.loads(expected).items():
        if name in ("rows", "distances"):
            np.testing.assert_allclose(found[name], value, rtol=1e-10, atol=1e-12)
        else:
            assert found[name] == value


@pytest.mark.parametrize("make", [pipelines.dense, pipelines.frames, pipelines.mostly_zeros])
def test_a_pipeline_can_be_used_and_fitted_again(make, reloaded):
    pipeline = make().fit(TRAIN, LABELS)
    loaded = reloaded(pipeline)
    assert_works_alike(loaded, pipeline)
    assert loaded[0].output_indices_ == pipeline[0].output_indices_
    assert_works_alike(clone(loaded).fit(TRAIN, LABELS), pipeline)


def test_a_file_names_its_libraries_and_no_private_attribute(path):
    wb.save(pipelines.dense().fit(TRAIN, LABELS), path)
    manifest = manifest_of(path)
    assert manifest["version"] == 3
    assert manifest["libraries"]["scikit-learn"] == sklearn.__version__
    assert manifest["libraries"].keys() == {"numpy", "pandas", "scikit-learn", "scipy"}
    assert '["_' not in json.dumps(manifest)


def hot(**options):
    return prep.OneHotEncoder(**{"handle_unknown": "infrequent_if_exist"} | options)


def ordinal(**options):
    return prep.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, **options
    )


WIDER = TRAIN.assign(
    id=[f"row {n}" for n in range(24)],
    day=pd.to_datetime(["2020-01-01", "2021-01-01", "2020-01-01"] * 8),
    none=pd.Series(["a", None, "a", np.nan] * 6, dtype=object),
    single=TRAIN["gappy"].astype(np.float32),
    nullable=pd.array([1, None, 4] * 8, "Int64"),
)
CASES = [
    (SimpleImputer(), ["gappy", "single"]),
    (SimpleImputer(strategy="median", add_indicator=True), ["size", "gappy", "empty"]),
    (SimpleImputer(add_indicator=True), ["size"]),
    (SimpleImputer(keep_empty_features=True), ["single"]),
    (SimpleImputer(strategy="constant", fill_value=7), ["gappy", "empty"]),
    (SimpleImputer(strategy="constant", missing_values=-1, add_indicator=True), ["count"]),
    (SimpleImputer(strategy="constant", fill_value="?"), ["colour", "shape"]),
    (SimpleImputer(strategy="most_frequent", missing_values=pd.NA), ["nullable"]),
    (MissingIndicator(features="all", sparse=True), ["size", "gappy"]),
    (MissingIndicator(missing_values=-1), ["size", "count"]),
    (hot(), ["colour", "none", "day", "flag", "gappy"]),
    (hot(min_frequency=4, drop="first"), ["colour", "id", "count"]),
    (hot(min_frequency=0.2, drop="if_binary", dtype=np.float32), ["colour", "count", "shape"]),
    (hot(max_categories=1), ["colour", "flag"]),
    (hot(min_frequency=1, sparse_output=False), ["shape"]),
    (hot(max_categories=3, drop=["red", 8]), ["colour", "count"]),
    (hot(drop=[np.nan]), ["colour"]),
    (hot(categories=[["round", "oval", "flat"]], min_frequency=2), ["shape"]),
    (ordinal(), ["colour", "none", "empty", "day"]),
    (ordinal(min_frequency=4), ["colour", "id", "count"]),
    (ordinal(max_categories=2, dtype=np.int32), ["colour", "shape"]),
    (prep.StandardScaler(with_mean=False), NUMBERS),
    (prep.MinMaxScaler((1, 2), clip=True), NUMBERS),
    (prep.RobustScaler(quantile_range=(10, 90), unit_variance=True), NUMBERS),
    (prep.FunctionTransformer(feature_names_out="one-to-one"), NUMBERS),
]


def state(step):
    """Every attribute, private ones too: a rebuilt step is the one that its own fit made."""
    return {
        n: state(v) if hasattr(v, "get_params") and n.endswith("_") else repr(v)
        for n, v in vars(step).items()
    }


@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:Currently, when")
@pytest.mark.parametrize(("step", "names"), CASES, ids=lambda one: type(one).__name__)
def test_a_step_is_rebuilt_exactly(step, names, reloaded):
    step, table = clone(step), WIDER[names]
    expected = step.fit_transform(table)
    loaded = reloaded(make_pipeline(step, model().fit(TRAIN[NUMBERS].to_numpy(), LABELS)))[0]
    assert state(loaded) == state(step)
    assert_same_table(loaded.transform(table), expected)


@pytest.mark.parametrize(
    "chosen",
    [
        NUMBERS,
        pd.Index(NUMBERS),
        [0, -4],
        slice(0, 1),
        slice("size", "size"),
        TRAIN.columns == "size",
        make_column_selector("^s", dtype_exclude="category"),
        [],
    ],
    ids=lambda one: repr(one).partition(" object at")[0],
)
@pytest.mark.parametrize(
    "remainder",
    ["drop", "passthrough", prep.MaxAbsScaler()],
    ids=lambda one: repr(one).partition(" object at")[0],
)
def test_columns_are_picked_as_before(chosen, remainder, reloaded):
    parts = [
        ("chosen", prep.StandardScaler(), chosen),
        ("shape", prep.OneHotEncoder(), ["shape"]),
        ("unused", "drop", ["gappy", "empty", "colour"]),
    ]
    pipeline = make_pipeline(ColumnTransformer(parts, remainder=remainder), model())
    pipeline[-1].fit(TRAIN[NUMBERS].to_numpy(), LABELS)
    expected = pipeline[0].fit(TRAIN).transform(QUERIES)
    loaded = reloaded(pipeline)[0]
    assert_same_table(loaded.transform(QUERIES.iloc[:, ::-1]), expected)
    assert list(loaded.get_feature_names_out()) == list(pipeline[0].get_feature_names_out())


def test_a_parameter_that_changed_after_the_fit_leaves_the_fit_alone(reloaded):
    pipeline = make_pipeline(hot(min_frequency=4, drop="first"), model())
    pipeline.fit(table := TRAIN[["colour", "count"]], LABELS)
    pipeline[0].set_params(min_frequency=None, drop=None)
    assert_works_alike(reloaded(pipeline), pipeline, table)
    assert_works_alike(reloaded(pipeline.fit(table, LABELS)), pipeline, table)


def by_name():
    pick = ColumnTransformer([("size", prep.MinMaxScaler(), ["size"])], remainder="passthrough")
    inner = make_pipeline(SimpleImputer(), None, prep.StandardScaler())
    return make_pipeline(inner, "passthrough", pick, wb.SCLM(n_components=2), model())


def test_set_output_is_kept_on_every_step(reloaded):
    pipeline = by_name().set_output(transform="pandas").fit(TRAIN[NUMBERS], LABELS)
    loaded = reloaded(pipeline)
    assert_works_alike(loaded, pipeline, QUERIES[NUMBERS])
    assert_same_table(loaded.transform(QUERIES[NUMBERS]), pipeline.transform(QUERIES[NUMBERS]))
    assert isinstance(
        reloaded(pipeline[-1]).transform(pipeline[:-1].transform(TRAIN[NUMBERS])), pd.DataFrame
    )


def test_a_part_keeps_an_output_other_than_its_column_transformers(reloaded):
    pick = ColumnTransformer([("shape", prep.OneHotEncoder(), ["shape"])], sparse_threshold=0)
    pick.set_output(transform="pandas").transformers[0][1].set_output(transform="default")
    pipeline = make_pipeline(pick, model()).fit(TRAIN, LABELS)
    assert_works_alike(reloaded(pipeline), pipeline)


def test_a_fit_under_a_global_pandas_output_needs_it_no_more(reloaded):
    with sklearn.config_context(transform_output="pandas"):
        pipeline = by_name().fit(TRAIN[NUMBERS], LABELS)
        rows = pipeline[:-1].transform(QUERIES[NUMBERS])
        shares = pipeline.predict_proba(QUERIES[NUMBERS])
    loaded = reloaded(pipeline)
    assert_same_table(loaded[:-1].transform(QUERIES[NUMBERS]), rows)
    assert_same_table(loaded.predict_proba(QUERIES[NUMBERS]), shares)


def test_a_fit_under_a_global_polars_output_needs_it_no_more(path):
    polars = pytest.importorskip("polars")
    table = polars.DataFrame(TRAIN[NUMBERS].to_dict("list"))
    with sklearn.config_context(transform_output="polars"):
        wb.save(pipeline := by_name().fit(table, LABELS), path)
        rows = pipeline[:-1].transform(table)
    assert wb.load(path)[:-1].transform(table).equals(rows)


def test_a_fit_on_arrays_loads_under_a_global_pandas_output(reloaded):
    pipeline = pipelines.mostly_zeros().fit(TRAIN, LABELS)
    with sklearn.config_context(transform_output="pandas"):
        shares = reloaded(pipeline).predict_proba(QUERIES)
    assert_same_table(shares, pipeline.predict_proba(QUERIES))


@pytest.mark.parametrize("step", [prep.StandardScaler(), prep.OneHotEncoder()], ids=str)
def test_steps_that_were_fitted_apart_keep_their_output(step, reloaded):
    rows = step.fit_transform(TRAIN[["count"]])
    if sparse.issparse(rows):
        frame = pd.DataFrame(rows.toarray(), columns=step.get_feature_names_out())
    else:
        frame = pd.DataFrame(rows, columns=["renamed"])
    loaded = reloaded(make_pipeline(step, model().fit(frame, LABELS)))
    assert_same_table(loaded[0].transform(TRAIN[["count"]]), rows)


def test_metadata_requests_are_kept(reloaded):
    weights, table = 1.0 + np.arange(24) % 3, TRAIN[NUMBERS]
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = prep.StandardScaler().set_fit_request(sample_weight=False)
        last = model().set_fit_request(sample_weight="trust").set_score_request(sample_weight=True)
        pipeline = make_pipeline(scaler, last).fit(table, LABELS, trust=weights)
        folds = GroupKFold(2).set_split_request(groups="site")
    search = wb.SCLMCV(n_regions=[1], lambda_local=[5.0], cv=2, n_rounds=1).fit(table, LABELS)
    loaded, cv = reloaded(pipeline), reloaded(search.set_params(cv=folds)).cv
    assert cv.get_metadata_routing().split.requests == {"groups": "site"}
    assert repr(loaded.get_metadata_routing()) == repr(pipeline.get_metadata_routing())
    with sklearn.config_context(enable_metadata_routing=True):
        again = clone(loaded).fit(table, LABELS, trust=weights)
    assert_same_table(again[-1].sample_weight_, weights / 2)


@pytest.mark.parametrize("cache", [str, lambda folder: joblib.Memory(folder, verbose=0)])
def test_a_pipeline_keeps_its_own_parameters_and_attributes(cache, tmp_path, reloaded):
    named = [("skip", "passthrough"), ("none", None), ("last", make_pipeline(model()))]
    pipeline = Pipeline(named).fit(TRAIN[NUMBERS], LABELS)
    pipeline.set_params(memory=cache(tmp_path), verbose=True, transform_input=["X_val"])
    pipeline.trained_on_, pipeline.author, pipeline[-1][-1].remark = "Monday", "me", [1]
    loaded = reloaded(pipeline)
    assert (loaded.memory, loaded.verbose, loaded.transform_input) == (
        str(tmp_path),
        True,
        ["X_val"],
    )
    assert (loaded.trained_on_, loaded.author, loaded[-1][-1].remark) == ("Monday", "me", [1])
    assert loaded.steps[:2] == named[:2]
    assert_same_table(loaded.predict(QUERIES[NUMBERS]), pipeline.predict(QUERIES[NUMBERS]))


@pytest.fixture
def scaled():
    return make_pipeline(prep.MaxAbsScaler(), model()).fit(TRAIN[NUMBERS], LABELS)


def test_callbacks_are_refused_with_the_way_out(scaled, path):
    callback = pytest.importorskip("sklearn.callback")
    with pytest.raises(wb.StorageError, match=r"Pipeline has callbacks.*set_callbacks\(\)"):
        wb.save(scaled.set_callbacks(callback.ScoringMonitor(scoring="accuracy")), path)
    wb.save(scaled.set_callbacks(), path)
    assert_works_alike(wb.load(path), scaled, QUERIES[NUMBERS])


def test_an_attribute_that_is_code_is_refused(scaled, path):
    scaled[0].helper = print
    with pytest.raises(wb.StorageError, match=r"maxabsscaler.*helper.*delete it"):
        wb.save(scaled, path)


def test_what_would_not_load_is_not_saved(scaled, path):
    del scaled[0].scale_
    with pytest.raises(wb.StorageError, match=r"would not load again.*scale_"):
        wb.save(scaled, path)
    assert not path.exists()


def test_another_releases_parameter_matters_only_if_it_was_set(scaled, path):
    wb.save(scaled, path)
    release = f'"scikit-learn": "{sklearn.__version__}"', '"scikit-learn": "9.0.0"'
    rewrite(path, release, ('["copy", true]', '["copy", true], ["novel", 1]'))
    with pytest.raises(wb.StorageError, match=r"takes no novel=1 .* saved it, 9\.0\.0"):
        wb.load(path)
    rewrite(path, ('["@defaults", ["copy"', '["@defaults", ["novel", "copy"'))
    assert_works_alike(wb.load(path), scaled, QUERIES[NUMBERS])


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.skipif(not steps.CONSTANT_DROPS_COLUMNS, reason="needs scikit-learn 1.8")
def test_an_imputer_keeps_the_columns_that_an_older_release_kept(path):
    gaps = SimpleImputer(strategy="constant", missing_values=-1, fill_value=np.nan)
    table = TRAIN[NUMBERS].to_numpy()
    wb.save(make_pipeline(gaps.fit(table), model().fit(table, LABELS)), path)
    rewrite(path, ('["@drops_columns", true]', '["@drops_columns", false]'))
    assert_same_table(wb.load(path)[0].transform(table), np.where(table == -1, np.nan, table))


@pytest.mark.parametrize(
    "step",
    [prep.Normalizer(), MissingIndicator(), ColumnTransformer([("a", "drop", [0])])],
    ids=str,
)
def test_rebuilding_a_step_keeps_to_the_memory_limit(step, path):
    wb.save(
        make_pipeline(step.fit(np.ones((1, 7))), model().fit(TRAIN[NUMBERS].to_numpy(), LABELS)),
        path,
    )
    rewrite(path, ('["n_features_in_", 7]', '["n_features_in_", 1000000]'))
    with pytest.raises(wb.TooLargeError, match="max_bytes"):
        wb.load(path, max_bytes=1_000_000)


def test_the_command_line_takes_a_pipeline_of_frames(path, tmp_path, capsys):
    inner = make_pipeline(SimpleImputer(add_indicator=True), prep.StandardScaler())
    pipeline = make_pipeline("passthrough", inner, model()).set_output(transform="pandas")
    wb.save(pipeline.fit(TRAIN[["size", "gappy"]], LABELS), path)
    queries = QUERIES[["size", "gappy"]].dropna()
    queries.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(path), str(tmp_path / "new.csv"), "--json", "--quiet"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["predictions"] == pipeline.predict(queries).tolist()
    assert printed.err == ""
    assert load_model(str(path)).classifier_names == ["size", "gappy", "missingindicator_gappy"]


def test_the_command_line_finds_the_problem_behind_a_column_transformer(path):
    pipeline = make_pipeline(pipelines.dense()[:-1], model()).fit(TRAIN, LABELS)
    wb.save(pipeline, path)
    solution = pipeline[-1].solution_
    assert load_problem(str(path)).objective(solution.metric) == pytest.approx(solution.objective)
    with pytest.raises(ValueError, match="picks columns of a DataFrame"):
        load_model(str(path))
