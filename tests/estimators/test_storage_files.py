"""Files of each format version, whole and spoilt. The fixtures must never be written again."""

import io
import json
import zipfile
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from problems import instances

import workbench as wb

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = json.loads((FIXTURES / "v1-expected.json").read_text())
MODEL = FIXTURES / "v1-sclm.wb"


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_version_1_model_predicts_as_it_did(name):
    model, expected = wb.load(FIXTURES / name), EXPECTED["models"][name]
    assert model.predict(EXPECTED["queries"]).tolist() == expected["predictions"]
    np.testing.assert_allclose(model.kneighbors(EXPECTED["queries"])[0], expected["distances"])
    objective = model.problem_.objective(model.solution_.metric)
    assert objective == pytest.approx(model.solution_.objective)


def test_a_version_1_solution():
    solution, expected = wb.load(FIXTURES / "v1-solution.wb"), EXPECTED["solution"]
    assert (solution.status, solution.objective) == ("optimal", expected["objective"])
    np.testing.assert_allclose(solution.metric.norm(EXPECTED["queries"]), expected["norms"])


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("v2-factor.wb", instances.sclm(cone="psd", norm="l1")),
        ("v2-table.wb", instances.leml(order=4, reg=0.02)),
    ],
)
def test_a_version_2_solution_holds_its_witness(name, problem):
    solution = wb.load(FIXTURES / name)
    assert solution.witness is not None
    assert wb.verify(problem, solution, solver=None).lower_bound == pytest.approx(
        solution.lower_bound
    )


def test_a_version_1_model_can_be_verified():
    model = wb.load(MODEL)
    assert wb.verify(model.problem_, model.solution_, model.tol, solver=None).status == "optimal"
    assert not model.solution_.history.column("oracle_calls").any()


@pytest.fixture
def altered(tmp_path):
    """The model's file after `change(manifest, members)`, with valid checksums."""

    def alter(change):
        with zipfile.ZipFile(MODEL) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        manifest = json.loads(members.pop("workbench.json"))
        change(manifest, members)
        with zipfile.ZipFile(path := tmp_path / "altered.wb", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in {"workbench.json": json.dumps(manifest), **members}.items():
                archive.writestr(name, data)
        return path

    return alter


def attribute(manifest, name):
    return dict(manifest["content"]["value"]["value"])[name]


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_every_truncation_is_reported(tmp_path):
    data, path = MODEL.read_bytes(), tmp_path / "cut.wb"
    for size in [*range(50, len(data), 211), len(data) - 1]:
        path.write_bytes(data[:size])
        with pytest.raises(wb.StorageError, match="truncated"):
            wb.load(path)


def test_a_flipped_bit_is_reported_or_harmless(tmp_path):
    data, path, again = MODEL.read_bytes(), tmp_path / "flipped.wb", tmp_path / "again.wb"
    wb.save(wb.load(MODEL), again)
    whole, reported = again.read_bytes(), 0
    for at in range(0, len(data), 37):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        try:
            wb.save(wb.load(path), again)
        except (wb.StorageError, wb.TooLargeError):
            reported += 1
        else:
            assert again.read_bytes() == whole
    assert reported > 50


def test_foreign_files(tmp_path):
    np.savez(tmp_path / "arrays.npz", X=np.eye(2))
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for path in tmp_path.iterdir():
        with pytest.raises(wb.StorageError, match="not a model or solution"):
            wb.load(path)
    (tmp_path / "empty").touch()
    with pytest.raises(wb.StorageError, match="is empty"):
        wb.load(tmp_path / "empty")
    with pytest.raises(FileNotFoundError):
        wb.load(tmp_path / "absent")


def test_a_newer_version(altered):
    with pytest.raises(wb.StorageError, match=r"version 4.*Upgrade"):
        wb.load(altered(lambda manifest, members: manifest.update(version=4, content=None)))


def test_an_unlisted_class_is_not_built(altered):
    path = altered(lambda manifest, members: manifest["content"].update(type="collections.Counter"))
    with pytest.raises(wb.StorageError, match="unknown type"):
        wb.load(path)


def test_the_size_is_checked_before_unpacking(altered, monkeypatch):
    path = altered(lambda manifest, members: members.update({"0.npy": bytes(5_000_000)}))
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *args: pytest.fail("it was unpacked"))
    with pytest.raises(wb.TooLargeError, match="max_bytes"):
        wb.load(path, max_bytes=1_000_000)


def test_a_range_counts_at_its_full_length(altered):
    content = {"type": "tuple", "value": {"type": "range", "value": [0, 10**6, 1]}}
    path = altered(lambda manifest, members: manifest.update(content=content))
    with pytest.raises(wb.TooLargeError, match="max_bytes"):
        wb.load(path, max_bytes=1_000_000)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("y_", npy(np.array([{}], object))),
        ("y_", npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")),
        ("y_", npy(np.full(30, 7))),
        ("X_", npy(np.zeros((30, 3)))),
        ("feature_scale_", npy(np.zeros(4))),
    ],
    ids=["pickled", "false shape", "no such class", "too narrow", "zero scale"],
)
def test_an_array_that_does_not_fit(name, data, altered):
    def change(manifest, members):
        members[f"{attribute(manifest, name)['value']}.npy"] = data

    with pytest.raises(wb.StorageError, match="is damaged"):
        wb.load(altered(change))


def test_sparse_indices_out_of_range(altered):
    def change(manifest, members):
        for name, data in members.items():
            array = np.load(io.BytesIO(data))
            if array.dtype == np.int32 and (np.diff(array) < 0).any():  # not the row starts
                members[name] = npy(array + 4)

    with pytest.raises(wb.StorageError, match="is damaged"):
        wb.load(altered(change))


def test_a_version_2_model_gets_its_problem_back_from_the_same_additions():
    def adding(weight, limit=0.5):
        def add(model):
            if limit:
                model.add_constraint(cp.norm1(model.shared) <= limit)
            model.add_penalty(weight * cp.normNuc(model.local[0]))

        return add

    model = wb.load(FIXTURES / "v2-additions.wb")
    problem = model.set_params(additions=adding(2)).problem_
    assert wb.verify(problem, model.solution_, 1e-5).status == "optimal"
    for other in (adding(3), adding(2, 0.1), adding(2, 50), adding(2, None)):
        with pytest.raises(ValueError, match="no longer add what they did"):
            _ = model.set_params(additions=other).problem_
