"""Constants, lines and polynomials as candidates."""

from math import comb
from typing import Any

from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.classical.estimator import TunedClassifier
from shallownet.families.linear.estimator import LeastSquares, LeastSquaresClassifier

_DEGREES = (2, 3, 4, 5, 7, 9, 12)
_MOST_TERMS, _TERMS_A_ROW = 500, 0.7
_CHEAP_TERMS = 130  # the cheap ones also tell which scale suits the target
# A polynomial is a simple model up to a cubic with this many terms. Beyond, it is the riskiest.
_SIMPLE_DEGREE, _SIMPLE_TERMS = 3, 21


def _estimator(size: TableSize, degree: int, alpha: float | str) -> Any:
    if size.classify:
        return TunedClassifier(LeastSquaresClassifier(degree, alpha="loo" if degree else 0.0))
    return LeastSquares(degree, alpha)


def _constant(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    return [
        Candidate("constant", "constant", _estimator(size, 0, 0.0), Risk.CONSTANT, known_form=True)
    ]


def _linear(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    line = Candidate(
        "linear",
        "linear",
        _estimator(size, 1, 0.0 if size.alone else "loo"),
        Risk.LINEAR,
        known_form=True,
    )
    if size.alone:
        return [line]
    if size.classify:  # logistic regression draws the same kind of border
        return [line] if size.named else []
    ridge = _estimator(size, 1, "loo")
    return [
        line,
        Candidate(
            "ridge", "linear", ridge, Risk.LEVELS_OFF, "compressed", blends=True, known_form=True
        ),
    ]


def _polynomials(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    def terms(degree: int) -> int:
        return comb(size.n_inputs + degree, degree)

    limit = min(_TERMS_A_ROW * size.n_rows, _MOST_TERMS)
    degrees = [p for p in _DEGREES if terms(p) <= limit] or [2] * size.alone
    degrees = degrees[:1] if size.classify and not size.alone else degrees
    return [
        Candidate(
            f"poly (degree {p})",
            "poly",
            _estimator(size, p, "loo"),
            Risk.FEW_TERMS
            if p <= _SIMPLE_DEGREE and terms(p) <= _SIMPLE_TERMS
            else Risk.MANY_TERMS,
            costly=p > _SIMPLE_DEGREE and terms(p) > _CHEAP_TERMS and not size.alone,
            known_form=True,
        )
        for p in ([settings["degree"]] if "degree" in settings else degrees)
    ]


FAMILIES = [
    Family("constant", _constant, streams=True, monotonic=True),
    Family("linear", _linear, streams=True),
    Family("poly", _polynomials, ("degree",), streams=True),
]
