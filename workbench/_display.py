"""The HTML that problems, solutions and set functions show in a notebook.

Formulas are LaTeX, which JupyterLab typesets with the MathJax that it ships. Objects are read
only through their attributes, so that every layer can import this module.
"""

import html
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from workbench._checks import TooLargeError

MAX_ROWS = 16
PLAIN = str.maketrans(
    {
        "≤": "<=",
        "≥": ">=",
        "Δ": "d",
        "×": "x",
        "−": "-",
        "–": "-",
        "·": "*",
        "Σ": "sum",
        "∪": "|",
        "∩": "&",
        "∅": "{}",
    }
)
PER = {"lambda_local": "region", "cost": "set"}
# For each kind of term: what the sum runs over, the residual less the margin, and the near pair.
TERMS = {
    "triplet": ("(i,j,k)", r"d^2(x_i, x_j) - d^2(x_i, x_k)", "x_i, x_j"),
    "quadruplet": ("(a,b,c,d)", r"d^2(x_a, x_b) - d^2(x_c, x_d)", "x_a, x_b"),
    "labelled pair": ("(i,j)", r"y_{ij} \left(d^2(x_i, x_j) - \text{threshold}\right)", "x_i, x_j"),
}


def text(value: Any) -> str:
    """Text that stays text: no tags, and no formulas, as MathJax pairs no signs across elements."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(str(value)))


def printable(words: str) -> str:
    """Text that `print` can write, also where the output is not Unicode, as on Windows."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if words.isascii() or words.encode(encoding, "ignore").decode(encoding) == words:
        return words
    return words.translate(PLAIN).encode(encoding, "backslashreplace").decode(encoding)


def table(rows: Iterable[tuple[Any, Any]]) -> str:
    """Names and values in two columns."""
    cell = 'style="text-align:left;padding:0.15em 1em 0.15em 0.4em;line-height:1.5"'
    body = "".join(
        f"<tr><th {cell}>{text(name)}</th><td {cell}>{text(value)}</td></tr>"
        for name, value in rows
    )
    return f'<table style="margin:0.3em 0">{body}</table>'


def _card(title: str, *parts: str, notes: Iterable[str] = ()) -> str:
    footer = "".join(f"<p>{text(note)}</p>" for note in notes)
    return f"<div><strong>{text(title)}</strong>{''.join(parts)}{footer}</div>"


def _number(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def options_text(problem: Any, show: Callable[[Any], str] = _number) -> str:
    """A problem's options on one line, with each array named by what it runs over."""
    parts = []
    for name, value in problem.options.items():
        if np.ndim(value):
            parts.append(f"{name}=per {PER.get(name, problem.terms.kind)}")
        else:
            parts.append(f"{name}={show(value)}")
    return ", ".join(parts)


def _loss_latex(problem: Any, factor: str = "") -> str:
    over, residual, near = TERMS[problem.terms.kind]
    weight = "" if problem.weights is None else "w \\, "
    formula = rf"{factor}\sum_{{{over}}} {weight}\ell\left(\text{{margin}} + {residual}\right)"
    if problem.pull:
        over = r"y_{ij} = 1" if problem.terms.kind == "labelled pair" else over
        formula += rf" + \text{{pull}} \sum_{{{over}}} {weight}d^2({near})"
    return formula


def problem_html(
    problem: Any, formulas: Iterable[tuple[str, str]] = (), sizes: Iterable[tuple[str, Any]] = ()
) -> str:
    """A problem's formulas, each after its lead-in words, then its size and options."""
    lines = r" \\ ".join(rf"& \text{{{words}}} && {formula}" for words, formula in formulas)
    latex = html.escape(rf"$\displaystyle \begin{{aligned}} {lines} \end{{aligned}}$")
    rows = [
        ("data", f"{problem.X.shape[0]:,} rows × {problem.n_features:,} features"),
        (f"{problem.terms.kind}s", f"{len(problem.terms):,}, over {len(problem.pairs):,} pairs"),
        *sizes,
        ("options", options_text(problem)),
    ]
    maths = f'<div style="margin:0.6em 0.4em">{latex}</div>' if lines else ""
    return _card(type(problem).__name__, maths, table(rows), notes=problem.notes)


def leml_html(problem: Any) -> str:
    cost = "" if problem.cost is None else r"\text{cost}_S \, "
    penalty = rf"\text{{reg}} \sum_S {cost}f(S) + " if problem.reg else ""
    power = f"^{{{problem.power:g}}}"
    distance = rf"d{power}(x, y) = L_f\left(|x - y|{power}\right)"
    kind = "submodular" if problem.family == "submodular" else "a coverage function"
    rules = [rf"f \text{{ {kind}}}, \quad f(\emptyset) = 0, \quad 0 \le f \le 1"]
    if problem.normalized:
        rules[0] += r", \quad f(V) = 1"
    if problem.monotone:
        least = rf"\text{{floor}} / {problem.n_features}" if problem.floor else "0"
        rules.append(rf"f(V) - f(V \setminus i) \ge {least} \text{{ for each feature }} i")
    if problem.effective_order < problem.n_features:
        rules.append(
            rf"\text{{Möbius coefficients }} \mu(T) = 0 \text{{ for }} |T| > {problem.order}"
        )
    formulas = [
        ("minimise", penalty + _loss_latex(problem, r"\alpha ").replace("d^2", f"d{power}")),
        *(("" if k else "subject to", rule) for k, rule in enumerate(rules)),
        ("where", rf"{distance}, \quad {problem.loss_function.latex}"),
    ]
    return problem_html(problem, formulas, [("parameters", f"{problem.n_parameters:,}")])


def sclm_html(problem: Any) -> str:
    cone = r"M_l \succeq 0" if problem.cone == "psd" else r"M_l \text{ diagonally dominant}"
    size = r"\operatorname{tr} M_l \le 2" if problem.norm == "trace" else r"\|M_l\|_1 \le "
    matrix = "M_G + M_l" + (r" + \text{floor} \cdot I" if problem.floor else "")
    formulas = [
        ("minimise", _loss_latex(problem)),
        (
            "subject to",
            r"M_G \ge 0 \text{ diagonal}, \quad \operatorname{tr} M_G \le \lambda_\text{global}",
        ),
        ("", rf"{cone}, \quad {size}\lambda_\text{{local}} \text{{ for each region }} l"),
        ("where", rf"d^2(x, y) = (x - y)^\top ({matrix}) (x - y) \text{{ in the region of }} x"),
        ("", problem.loss_function.latex),
    ]
    sizes = [("regions", problem.n_regions), ("parameters", f"{problem.n_parameters:,}")]
    return problem_html(problem, formulas, sizes)


def hybrid_html(problem: Any) -> str:
    ridge, distance = r"\tfrac{\text{reg}_M}{2} \|M - I\|^2", r"(x - y)^\top M (x - y)"
    if problem.n_weights:
        ridge += r" + \tfrac{\text{reg}_v}{2} \|v - 1\|^2"
        distance += r" + \sum_k v_k \, |U_k(x) - U_k(y)|"
    if problem.fixed.shape[1]:
        distance += r" + \|\text{fixed}(x) - \text{fixed}(y)\|^2"
    formulas = [
        ("minimise", ridge + " + " + _loss_latex(problem, r"\alpha ")),
        ("subject to", r"M \succeq 0" + (r", \quad v \ge 0" if problem.n_weights else "")),
        ("where", f"d^2(x, y) = {distance}"),
        ("", problem.loss_function.latex),
    ]
    return problem_html(problem, formulas, [("parameters", f"{problem.n_parameters:,}")])


def certificate_rows(solution: Any) -> list[tuple[str, str]]:
    return [
        ("certificate", f"{solution.lower_bound:.8g} ≤ optimum ≤ {solution.objective:.8g}"),
        ("relative gap", f"{solution.relative_gap:.1e} (tolerance {solution.tol:.1e})"),
        ("work", f"{solution.iterations:,} iterations in {solution.time:.3g} s"),
    ]


def solution_html(solution: Any) -> str:
    claimed = "none" if np.isnan(solution.claimed_gap) else f"{solution.claimed_gap:.1e}"
    rows = [
        *certificate_rows(solution),
        ("gap", f"{solution.gap:.1e} certified, {claimed} claimed by the solver"),
        ("violation before repair", f"{solution.violation:.1e}"),
        ("metric", repr(solution.metric)),
    ]
    title = f"Solution: {solution.status}, by {solution.solver}"
    return _card(title, table(rows), notes=solution.notes)


def verdict_rows(f: Any) -> list[tuple[str, str]]:
    rows = []
    for name in ("submodular", "monotone", "norm"):
        try:
            verdict = getattr(f, f"is_{name}")()
        except TooLargeError:
            rows.append((name, "too large to check"))
        else:
            reason = re.sub(rf"^not (a )?{name}(: |, as )", "", verdict.reason)
            rows.append((name, "yes" if verdict else f"no: {reason}"))
    return rows


def set_function_html(f: Any) -> str:
    """The three verdicts, beside the values of a small function or the largest Shapley values."""
    m = f.n_features
    if 1 << m <= MAX_ROWS:
        sets = [[i for i in range(m) if mask >> i & 1] for mask in range(1, 1 << m)]
        rows = [(f"f({{{str(S)[1:-1]}}})", f"{f(S):.4g}") for S in sorted(sets, key=len)]
    else:
        shapley = f.shapley()
        top = np.argsort(-np.abs(shapley), kind="stable")[: MAX_ROWS // 2]
        rows = [("feature", "Shapley value"), *((str(i), f"{shapley[i]:.4g}") for i in top)]
        rows += [("…", f"{m - len(top):,} more")] if m > len(top) else []
    both = table(rows) + table(verdict_rows(f))
    layout = f'<div style="display:flex;gap:2em;align-items:flex-start">{both}</div>'
    return _card(f"SetFunction on {m:,} features", layout)
