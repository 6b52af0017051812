"""Choosing an experiment's terms, so that an interaction or a square keeps its parents."""

from collections.abc import Sequence
from itertools import chain, combinations, compress, islice

import numpy as np

from shallownet.families.effects.regression import ALIASED, Error, Experiment, Regression
from shallownet.families.effects.terms import MAX_COLUMNS, Factors, Term, parents
from shallownet.fitting.rows import Dataset

_LEVEL = 0.05  # no term stays on a larger p of its own
_FALSE_SHARE = 0.1  # of the terms that stay: Benjamini and Hochberg's false discovery rate
_FEWEST_SPARE_RUNS = 3  # for the fit of all candidates to be the start
_MOST_TERMS = 60
_MOST_SATURATED = 128  # runs of a two-level design whose every contrast is estimated


def chosen_terms(
    data: Dataset, factors: Factors, among: Sequence[int], blocks: Sequence[Term]
) -> tuple[list[Term], str]:
    """The blocks and the terms in the factors `among` that stand out, and the method's name.

    Terms are eliminated from a large model. That is the saturated one for an unreplicated
    two-level design, the quadratic one if there are runs enough, and else one built up in steps.
    """
    if (saturated := saturated_fit(data, factors, among, blocks)) is not None:
        terms = [term for term in saturated.terms if term not in blocks]
        return _eliminated(saturated, blocks, terms, saturated.error), "Lenth's method"
    candidates = factors.standard_terms("quadratic", among)
    if sum(map(factors.width, [*blocks, *candidates])) > MAX_COLUMNS:
        candidates = factors.standard_terms("linear", among)
    experiment = Experiment(data, factors, [*blocks, *candidates])
    start = Regression(experiment, [*blocks, *candidates[: _MOST_TERMS + 1]])
    if len(candidates) > _MOST_TERMS or start.dof < _FEWEST_SPARE_RUNS:
        start = _built_up(experiment, blocks, candidates)
    return _eliminated(start, blocks, candidates, None), "F tests"


def saturated_fit(
    data: Dataset, factors: Factors, among: Sequence[int], blocks: Sequence[Term]
) -> Regression | None:
    """For an unreplicated, orthogonal two-level design: the fit of all that it can estimate, with
    each set of aliases under its simplest term. None for any other design."""
    varied = [j for j in among if factors.n_values[j] > 1]
    if len(data) > _MOST_SATURATED or any(factors.n_values[j] > 2 for j in varied):
        return None
    orders = (combinations(varied, order) for order in range(1, len(varied) + 1))
    terms = [*blocks, *islice(chain.from_iterable(orders), 4 * len(data))]
    fit = Regression(Experiment(data, factors, terms), terms)
    if fit.dof or fit.error is None:
        return None
    estimable = [term for term in terms if len(term) == 1 or len(fit.places[term])]
    return Regression(fit.experiment, estimable)


def _eliminated(
    fit: Regression, blocks: Sequence[Term], candidates: Sequence[Term], error: Error | None
) -> list[Term]:
    """The terms that are left when the weakest is dropped until all pass. Without a fixed `error`,
    each fit is tested against its own residuals.

    Among many candidates some pass by chance, so the fewer of its kind stay, the more is asked of
    a term. Main effects are one kind, and all other terms another.
    """
    n_candidates = np.bincount([len(term) > 1 for term in candidates], minlength=2)
    while True:
        terms = [term for term in fit.terms if term not in blocks]
        n_terms = np.bincount([len(term) > 1 for term in terms], minlength=2)
        limits = np.minimum(_LEVEL, _FALSE_SHARE * n_terms / np.maximum(n_candidates, 1))
        needed = {parent for term in terms for parent in parents(term)}
        p_values = {term: fit.test(term, error or fit.error)[1] for term in terms}
        failing = {
            term: np.nan_to_num(p, nan=2.0)  # an aliased term goes first
            for term, p in p_values.items()
            if term not in needed and not p <= limits[int(len(term) > 1)]
        }
        if not failing:
            return fit.terms
        weakest = max(reversed(failing), key=failing.__getitem__)
        fit = Regression(fit.experiment, [term for term in fit.terms if term != weakest])


def _built_up(
    experiment: Experiment, blocks: Sequence[Term], candidates: Sequence[Term]
) -> Regression:
    """Forward selection: each step adds the term that explains most, with its parents. The step
    with the least corrected Akaike criterion is returned."""
    path, n = [Regression(experiment, blocks)], experiment.n
    columns = np.hstack([experiment.columns[term] for term in candidates] or [np.empty((0, 0))])
    widths = [experiment.columns[term].shape[1] for term in candidates]
    while candidates and len((fit := path[-1]).terms) < _MOST_TERMS:
        left = fit.unexplained(columns)
        lengths = np.linalg.norm(left, axis=0)
        gains = (fit.residuals @ left / np.where(lengths > ALIASED * n**0.5, lengths, np.inf)) ** 2
        gains = np.add.reduceat(gains, np.cumsum(widths) - widths) / widths
        # Of aliases, which gain alike, take the one that needs the fewest new parents.
        tied = compress(candidates, gains >= (1 - 1e-9) * gains.max())
        best = min(tied, key=lambda term: len({*fit.terms, term, *parents(term)}))
        wanted = {*fit.terms, best, *parents(best)}
        grown = Regression(experiment, [t for t in (*blocks, *candidates) if t in wanted])
        if gains.max() <= experiment.least_variance or grown.dof < 2:
            break
        path.append(grown)

    def criterion(fit: Regression) -> float:
        size = n - fit.dof
        variance = max(fit.rss / n, experiment.least_variance)
        return float(n * np.log(variance) + 2 * size * n / max(fit.dof - 1, 1e-9))

    return min(path, key=criterion)
