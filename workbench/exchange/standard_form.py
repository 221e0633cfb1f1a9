"""A problem in standard form: each block's columns, the loss, and then each block's set."""

from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.blocks.program import Program, check_entries, numbered
from workbench.problems import Problem
from workbench.problems.losses import Hinge, Logistic


class StandardForm:
    """`names` are those of the first columns, which hold the blocks' values."""

    def __init__(self, problem: Problem) -> None:
        if problem.added is not None:
            raise TypeError("No format holds the additions of an ExtendedProblem. Export its base.")
        self._problem = problem = problem.listed()
        labelled = zip(problem.blocks, problem.labels, strict=True)
        self._forms = [block.form(label) for block, label in labelled]
        self._ends = np.cumsum([0, *(len(form.names) for form in self._forms)]).tolist()
        self.names = [name for form in self._forms for name in form.names]

    def as_answer(self, x: Array) -> Any:
        """What `verify` takes, from the values of those columns."""
        parts = zip(self._forms, np.split(x, self._ends[1:-1]), strict=True)
        return self._problem.answer_of([form.as_value(own) for form, own in parts])

    def program(self) -> Program:
        problem, program, forms = self._problem, Program(), self._forms
        uses = max(len(problem.terms) / len(problem.pairs), 1)
        check_entries(sum(uses * form.entries + len(form.names) for form in forms))
        designs, fixed = [], np.zeros(len(problem.pairs))
        picks = sparse.eye_array(len(fixed), format="csc")
        for block, form in zip(problem.blocks, forms, strict=True):
            program.add_columns(form.names, **form.columns)
            fixed[block.data.span] += form.fixed
            if form.design is not None:
                designs.append(picks[:, block.data.span] @ sparse.csr_array(form.design()))
        if constant := sum(form.constant for form in forms):
            program.add_columns(["ridge_constant"], c=constant, **_at_one(constant))
        _add_terms(program, problem, sparse.hstack([picks[:, :0], *designs], "csr"), fixed)
        for form, start in zip(forms, self._ends, strict=False):
            form.add_set(program, start)
        return program


def _at_one(cost: float) -> dict[str, float]:
    """The bound that holds a column of this cost at 1."""
    return {"lower": 1.0} if cost > 0 else {"lower": 0.0, "upper": 1.0}


def _add_terms(program: Program, problem: Problem, design: Matrix, fixed: Array) -> None:
    """The loss and the pull, where the pairs' distances are design @ values + fixed."""
    terms, loss, size = problem.terms, problem.loss_function, len(problem.terms)
    costs = problem.alpha * terms.weights
    program.columns["c"][: design.shape[1]] += terms.pull @ design
    if constant := float(terms.pull @ fixed):
        program.add_columns(["constant"], c=constant, lower=1.0)

    ceilings: list[tuple[str, dict[str, Any]]] = []
    if type(loss) is Logistic:
        ceilings.append(("residual", {"logistic": costs}))
    elif type(loss) is Hinge:
        if loss.cap < np.inf:
            ceilings.append(("slack", {"c": loss.cap * costs, "lower": 0.0}))
        if loss.width:
            ceilings.append(("curved", {"quadratic": costs / loss.width}))
    parts = {0: terms.matrix() @ design}
    for name, given in ceilings:
        parts[program.add_columns(numbered(name, size), **given)] = -sparse.eye_array(size)
    program.add_rows(numbered("term", size), parts, upper=-terms.residuals(fixed))
