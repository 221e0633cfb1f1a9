"""LEML (Pan and Le Capitaine, Neurocomputing 2020): a submodular function learnt by an LP."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from workbench._typing import Rows
from workbench.blocks import Block, Submodular
from workbench.metrics import LovaszMetric, SetFunction
from workbench.problems.answers import Reading
from workbench.problems.comparisons import PairTerms
from workbench.problems.losses import Loss
from workbench.problems.problem import Problem

OF_THE_BLOCK = ("order", "reg", "monotone", "normalized", "floor", "family", "power", "cost")


class LEMLProblem(Problem):
    """Minimise reg·Σ_S f(S) + alpha·Σ_t ℓ(margin_t + d²(i, j) − d²(i, k)) over set functions.

    Here d²(x, y) = L_f((x − y)²), and f is submodular with f(∅) = 0 and 0 ≤ f ≤ 1.
    `LEMLProblem(X, triplets, monotone=False)` is the paper's Eq. 17. It is a `Problem` of one
    `Submodular` block, whose metrics are `LovaszMetric`s.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, m)
    triplets : array of shape (T, 3) or (T, 4), or PairTerms
        Row indices: anchor, friend, impostor; or a near pair and a far pair; or `pair_terms`.
    order : int, optional
        Möbius coefficients vanish on larger sets. By default the order is full.
    margin : float or array of shape (T,), default 1
        Above 0, unless the loss at 0 is positive or the terms are labelled pairs.
    alpha, reg : float, default 1
        The weights of the loss and of the regulariser.
    loss : {"hinge", "smooth_hinge", "squared_hinge", "logistic"} or Loss, default "hinge"
    monotone : bool, default True
        f(V) ≥ f(V∖i) for each i. Without it the result may be no metric.
    normalized : bool, default False
        f(V) = 1.
    floor : float, default 0
        ρ in f(V) − f(V∖i) ≥ ρ/m. With ρ > 0 the result is always a true metric.
    family : {"submodular", "coverage"}, default "submodular"
        "coverage" allows only non-negative sums of coverage functions. From order 3 on that is a
        restriction, which the certificate then refers to, but it needs nothing of size 2^m.
    weights : array of shape (T,), optional
        Each term's weight w_t in the loss and in the pull.
    pull : float, default 0
        Adds pull·Σ_t w_t·d²(i, j), as LMNN does.
    power : float, default 2
        With p ≥ 1, L_f(|x − y|^p) takes the place of d² (§4.2).
    cost : array of shape (2^m,), optional
        The paper's vector r ≥ 0, by bit mask: the regulariser becomes reg·Σ_S cost[S]·f(S).
    """

    option_names = (
        "order",
        "margin",
        "alpha",
        "reg",
        "loss",
        "monotone",
        "normalized",
        "floor",
        "family",
        "weights",
        "pull",
        "power",
        "cost",
    )
    symbols: ClassVar[dict[str, Callable[[Any], Any]]] = {
        "value": lambda values: values[0],
        "f": lambda values: values[0].f,
        "mu": lambda values: values[0].mu,
        "sets": lambda values: values[0].sets,
    }
    reg: float
    floor: float
    power: float
    normalized: bool

    def __init__(
        self,
        X: Rows,
        triplets: ArrayLike | PairTerms,
        order: int | None = None,
        margin: ArrayLike = 1.0,
        alpha: float = 1.0,
        reg: float = 1.0,
        loss: str | Loss = "hinge",
        monotone: bool = True,
        normalized: bool = False,
        floor: float = 0.0,
        family: str = "submodular",
        *,
        weights: ArrayLike | None = None,
        pull: float = 0.0,
        power: float = 2.0,
        cost: ArrayLike | None = None,
    ) -> None:
        given = locals()
        self._set_data(X, triplets)
        self._construct({name: given[name] for name in LEMLProblem.option_names})

    def _blocks_of(self, options: dict[str, Any]) -> Sequence[Block]:
        return [Submodular(**{name: options[name] for name in OF_THE_BLOCK})]

    def _place(self, blocks: Sequence[Block]) -> None:
        super()._place(blocks)
        (block,) = self.blocks
        vars(self).update({name: getattr(block, name) for name in OF_THE_BLOCK})
        self.X, self._columns = block.data.rows, [block.data.columns]  # which are now dense

    @property
    def effective_order(self) -> int:
        return self.blocks[0].effective_order

    @property
    def has_atoms(self) -> bool:
        """Whether the feasible set is the hull of `Coverage` atoms, so that no table is needed."""
        return self.blocks[0].has_atoms

    def euclidean_function(self, scale: float = 1.0) -> SetFunction:
        """f(S) = scale·|S|/m. With the floor as its scale, it is the least that f can be."""
        return self.blocks[0].functions.euclidean(scale)

    def metric(self, f: SetFunction) -> LovaszMetric:
        """The metric of f at this problem's power."""
        return LovaszMetric(f, self.power)

    def metric_of(self, points: Sequence[Any]) -> LovaszMetric:
        return self.metric(*points)

    def points_of(self, metric: Any) -> list[Any]:
        fits = isinstance(metric, LovaszMetric) and metric.n_features == self.n_features
        if not fits or metric.power != self.power:
            raise ValueError(
                f"This problem needs a LovaszMetric of power {self.power:g} on "
                f"{self.n_features} features; got {metric!r}."
            )
        if type(metric) is not LovaszMetric:
            raise ValueError(
                f"A {type(metric).__name__} measures more than its f. For a fitted model, pass "
                "model.solution_, which is in the units of model.problem_."
            )
        return [metric.f]

    def witness_of(self, parts: Sequence[Any]) -> Any:
        return parts[0]

    def witnesses_in(self, witness: Any) -> list[Any]:
        return [witness]

    def answer_of(self, values: list[Any]) -> Any:
        return values[0]

    def read(self, answer: Any) -> Reading:
        """A metric, a `SetFunction`, its 2^m values, or a mapping of Möbius coefficients."""
        if isinstance(answer, LovaszMetric):  # one that is no metric can have negative distances
            (answer,) = self.points_of(answer)
        return super().read(answer)

    def _why_zero(self) -> str:
        if self.reg > 0:
            return (
                f"the regulariser reg·Σ_S f(S) has 2^{self.n_features} terms and outweighs "
                "what any f gains on the triplets. Use reg=0 with normalized=True, or a "
                "smaller reg, or scale the features up."
            )
        return (
            "no allowed f puts impostors farther than friends on balance. Check that triplets "
            "are (anchor, friend, impostor), or use normalized=True or floor > 0."
        )
