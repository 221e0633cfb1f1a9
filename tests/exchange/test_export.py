"""Exported problems, solved with none of our code, and their answers read back."""

import json
import re
import shutil
import subprocess

import cvxpy as cp
import highspy
import numpy as np
import pytest
from problems import instances
from scipy import io, sparse

import workbench as wb
from workbench.blocks import program
from workbench.data import DataError, DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

PAIRS = wb.pair_terms(instances.data()[1][:, :2], np.arange(30) % 2, 2.0)
WEIGHTS = np.arange(30) % 4 / 2
MORE = {
    "pull": instances.sclm(density=0.3, pull=0.1, floor=0.2, weights=WEIGHTS, lambda_local=[0, 1]),
    "pairs": wb.SCLMProblem(instances.data()[0], PAIRS, list("ab") * 12, loss="squared_hinge"),
    "cost": instances.leml(order=3, cost=np.arange(32) % 3, reg=0.01, power=1, pull=0.05),
    "coverage": instances.leml(order=4, family="coverage", reg=0.01),
    "one-feature": instances.sclm(n_features=1, cone="psd", norm="l1"),
}
CASES = [pytest.param(*case[1:], id=case[0]) for case in instances.reference_cases()]
CASES += [pytest.param(problem, None, id=name) for name, problem in MORE.items()]
LEML, SCLM = instances.leml(n_features=3, reg=0.01, monotone=False), instances.sclm()


def optimum_of(problem, known):
    return pytest.approx(known or wb.solve(problem, tol=1e-9).objective, rel=1e-6, abs=1e-6)


def solved_by_highs(problem, folder):
    wb.export(problem, folder / "problem.mps")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(folder / "problem.mps")) != highspy.HighsStatus.kError
    highs.run()
    highs.writeSolution(str(folder / "highs.sol"), 0)
    return highs


@pytest.mark.parametrize(("problem", "optimum"), CASES)
def test_highs_reaches_the_optimum_from_mps(problem, optimum, tmp_path):
    if getattr(problem, "cone", "") == "psd" and problem.radius:
        with pytest.raises(ValueError, match=r"MPS has no PSD cone. Use \.dat-s"):
            wb.export(problem, tmp_path / "problem.mps")
        assert not list(tmp_path.iterdir())
        return
    assert solved_by_highs(problem, tmp_path).getObjectiveValue() == optimum_of(problem, optimum)
    assert wb.verify(problem, wb.read_answer(problem, tmp_path / "highs.sol")).status == "optimal"


@pytest.mark.skipif(not shutil.which("csdp"), reason="needs the SDP solver CSDP")
@pytest.mark.parametrize(("problem", "optimum"), CASES)
def test_csdp_reaches_the_optimum_from_sdpa(problem, optimum, tmp_path):
    wb.export(problem, tmp_path / "problem.dat-s")
    command = ["csdp", "problem.dat-s", "csdp.sol"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert float(re.search("Dual objective value: (.*)", log)[1]) == optimum_of(problem, optimum)
    assert wb.verify(problem, wb.read_answer(problem, tmp_path / "csdp.sol")).status == "optimal"


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize(
    "problem", [*MORE.values(), LEML, SCLM.replace(cone="psd", loss="logistic")], ids=range(7)
)
def test_the_arrays_hold_the_problem_twice(problem, suffix, tmp_path):
    wb.export(problem, path := tmp_path / f"problem{suffix}")
    if suffix == ".mat":
        file = io.loadmat(path, spmatrix=False)
        A, blocks = file["A"], file["psd"] - 1
        file = {name: np.ravel(value) for name, value in file.items() if name not in "AX"}
    else:
        file = np.load(path)
        A = sparse.csr_array(
            tuple(file[f"A_{k}"] for k in ("data", "indices", "indptr")), file["A_shape"]
        )
        blocks = file["psd"]
    assert A.shape == (
        len(set(map(str, file["row_names"]))),
        len(set(map(str, file["column_names"]))),
    )

    x = cp.Variable(A.shape[1])
    objective = file["c"] @ x + file["quadratic"] @ x**2 / 2
    if len(at := np.flatnonzero(file["logistic"])):
        objective += file["logistic"][at] @ cp.logistic(x[at])
    constraints = [x[block] >> 0 for block in blocks if block.size]
    for value, low, high in ((A @ x, "row_lower", "row_upper"), (x, "lower", "upper")):
        for sign, limit in ((-1, file[low]), (1, file[high])):
            if len(at := np.flatnonzero(np.isfinite(limit))):
                constraints.append(sign * (value[at] - limit[at]) <= 0)
    assert cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL") == optimum_of(
        problem, None
    )

    again, best = wb.read_problem(path), wb.solve(problem)
    assert repr(again) == repr(problem)
    assert again.objective(best.metric) == problem.objective(best.metric)
    save = io.savemat if suffix == ".mat" else lambda path, arrays: np.savez(path, **arrays)
    save(answer := tmp_path / f"answer{suffix}", {"x": x.value})
    assert wb.verify(again, wb.read_answer(again, answer)).status == "optimal"


def test_what_cannot_be_exported(tmp_path, monkeypatch):
    for name in ("a.mps", "a.dat-s"):
        with pytest.raises(ValueError, match=r"logistic loss. Use \.npz or \.mat"):
            wb.export(SCLM.replace(loss="logistic"), tmp_path / name)
    with pytest.raises(ValueError, match=r"must end in one of \.mps"):
        wb.export(SCLM, tmp_path / "a.lp")
    monkeypatch.setattr(program, "MAX_ENTRIES", 100)
    with pytest.raises(wb.TooLargeError, match=r"An \.npz or \.mat file can"):
        wb.export(SCLM, tmp_path / "a.mps")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="holds no more than that"):
        wb.export(SCLM, tmp_path / "a.npz")
    assert repr(wb.read_problem(tmp_path / "a.npz")) == repr(SCLM)


VALUES = [0, 0.5, 0.25, 0.75, 0.125, 0.5, 0.375, 0.75]
NAMED = dict(
    zip(["f_0", "f_1", "f_0_1", "f_2", "f_0_2", "f_1_2", "f_0_1_2"], VALUES[1:], strict=True)
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("column.txt", "".join(f"{x}\n" for x in VALUES)),
        ("savetxt.txt", "# f\n" + "".join(f"{x:.6e}\r\n" for x in VALUES)),
        ("row.csv", "\ufeff" + ",".join(map(str, VALUES[1:]))),
        ("list.json", json.dumps(VALUES)),
        ("named.json", json.dumps({"f": VALUES})),
        ("gurobi.sol", "# Objective value = 3\n" + "".join(f"{n} {x}\n" for n, x in NAMED.items())),
        ("table.csv", "name;value\n" + "".join(f'"{n}";{x}\n' for n, x in NAMED.items())),
        ("cbc.sol", "".join(f"  {k} {n}  {x}  0\n" for k, (n, x) in enumerate(NAMED.items()))),
        ("sdpa.out", "objValPrimal = +3e+00\nxVec = \n{" + ",".join(map(str, VALUES[1:])) + "}\n"),
    ],
)
def test_answers_as_programs_write_them(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert np.ravel(wb.read_answer(LEML, tmp_path / name)).tolist() == VALUES


def test_matrices_from_matlab(tmp_path):
    metric = wb.solve(SCLM).metric
    local = [metric.local_matrix(region).toarray() for region in (0, 1)]
    cells = np.empty(2, object)
    cells[:] = local
    for stored in (np.dstack(local), cells):
        io.savemat(tmp_path / "answer.mat", {"diagonal": metric.diagonal, "local": stored})
        assert wb.verify(SCLM, wb.read_answer(SCLM, tmp_path / "answer.mat")).status == "optimal"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("0\n0.5\n", "it holds 2 numbers"),
        ("0\n0,5\n0,25\n0,75\n", "decimal commas"),
        ("0 0.5\n0.25 0.75\n0 1\n1 1\n", "no single row or column"),
        ("Model status\nInfeasible\n", "names none of this problem's columns"),
        ("f_0 nan 0\n", "f_0 has no number"),
        ("f_0 1\nf_0 0\n", "line 2, f_0 comes twice"),
    ],
)
def test_answers_that_cannot_be_read(text, message, tmp_path):
    (tmp_path / "answer.sol").write_text(text)
    with pytest.raises(DataError, match=f"answer.sol: .*{message}"):
        wb.read_answer(LEML, tmp_path / "answer.sol")


def test_columns_that_are_left_out_are_zero_with_a_warning(tmp_path):
    (tmp_path / "answer.sol").write_text("f_0 0.5\n")
    with pytest.warns(DataWarning, match="leaves out 6 columns"):
        assert wb.read_answer(LEML, tmp_path / "answer.sol").tolist() == [0, 0.5, *[0] * 6]


def test_files_that_hold_no_problem(tmp_path):
    np.savez(tmp_path / "other.npz", X=np.eye(2))
    (tmp_path / "cut.mat").write_bytes(b"MATLAB")
    for name, message in (
        ("other.npz", "no problem"),
        ("cut.mat", "not a readable"),
        ("a.mps", "only"),
    ):
        with pytest.raises(DataError, match=message):
            wb.read_problem(tmp_path / name)
