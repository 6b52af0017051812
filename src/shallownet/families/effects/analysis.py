"""From the runs of an experiment to a model, and the table of its effects."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from shallownet.arrays import Array
from shallownet.families.effects.regression import ALIASED, Experiment, Regression
from shallownet.families.effects.search import chosen_terms, saturated_fit
from shallownet.families.effects.terms import MAX_COLUMNS, Factors, Term
from shallownet.fitting.rows import Dataset, row_groups
from shallownet.functions import Affine, Input, Model, Uncertainty
from shallownet.functions.mixtures import Mixture, mixtures_in
from shallownet.functions.uncertainty import squared_norm, t_quantile

LEVEL = 0.95
_MOST_ALIASES = 6  # listed for one term
_WIDTH = 96  # of the text


@dataclass(frozen=True, eq=False)
class Analysis:
    """The least-squares fit of one target to some terms.

    Attributes:
        target: its name.
        blocks: the position of the factor that holds the blocks, if one does.
        method: how the terms were chosen, or "" if they were given.
    """

    data: Dataset
    factors: Factors
    target: str
    blocks: int | None
    method: str
    fit: Regression

    @classmethod
    def of(
        cls,
        data: Dataset,
        inputs: Sequence[Input],
        target: str,
        terms: str | Sequence[str] = (),
        blocks: int | None = None,
    ) -> "Analysis":
        """For rows with categories as codes, and one target. Without `terms`, they are chosen."""
        factors = Factors(tuple(inputs), tuple(len(np.unique(column)) for column in data.X.T))
        among, first = _roles(len(inputs), blocks)
        if terms:
            chosen, method = list(dict.fromkeys([*first, *factors.parse(terms, among)])), ""
        else:
            chosen, method = chosen_terms(data, factors, among, first)
        fit = Regression(Experiment(data, factors, chosen), chosen)
        return cls(data, factors, target, blocks, method, fit)

    def model(self) -> Model:
        """With the textbook's t intervals, if there is an estimate of the noise."""
        fit, inputs = self.fit, self.factors.inputs
        features = self.factors.columns(fit.terms, fit.kept)
        function = features.then(Affine(fit.coefficients[:, None], np.array([fit.experiment.mean])))
        uncertainty = None
        if fit.error is not None:
            noise, leverage = np.sqrt([fit.error.variance]), features.then(*squared_norm(fit.root))
            uncertainty = Uncertainty.of_least_squares(len(inputs), noise, fit.error.dof, leverage)
        names = ", ".join(map(self.factors.name, fit.terms)) or "none but the mean"
        text = f"Least squares on {'chosen' if self.method else 'given'} terms: {names}"
        return Model(function, inputs, (self.target,), uncertainty=uncertainty, description=text)

    def effects(self) -> pd.DataFrame:
        """A row for each term. One with a single coefficient has its `estimate` in coded units,
        which is half the change from the low to the high level, with 95% limits."""
        fit, aliases = self.fit, self._aliases()
        rows = []
        for term, places in fit.places.items():
            estimate = (
                self._estimate(places[0]) if len(places) == self.factors.width(term) == 1 else {}
            )
            ratio, p = fit.test(term, fit.error)
            tested = {"df": len(places), "sum_sq": fit.sum_of_squares(term), "F": ratio, "p": p}
            rows.append(estimate | tested | {"aliases": aliases[term]})
        columns = ["estimate", "stderr", "lower", "upper", "df", "sum_sq", "F", "p", "aliases"]
        return pd.DataFrame(rows, pd.Index(map(self.factors.name, fit.terms), name="term"), columns)

    def levels(self) -> pd.DataFrame:
        """For each level of a category that is a term: its distance from the mean of the levels."""
        rows = {}
        for (j, *others), places in self.fit.places.items():
            factor = self.factors.inputs[j]
            if not others and j != self.blocks and len(places) == len(factor.categories) - 1 > 0:
                for level, weights in zip(
                    factor.categories, self.factors.contrasts(j).T, strict=True
                ):
                    rows[f"{factor.name} = {level}"] = self._estimate(places, weights)
        return pd.DataFrame.from_dict(rows, "index")

    def lack_of_fit(self) -> dict[str, float] | None:
        """F, df, pure_error_df and p: the residuals beyond the scatter of repeated runs, against
        that scatter. None without repeats, or if the terms fit every mean."""
        data, setting = self.data, row_groups(self.data.X)
        y, weights = data.y[:, 0] - self.fit.experiment.mean, data.weights / data.weights.mean()
        means = np.bincount(setting, weights * y) / np.bincount(setting, weights)
        pure, pure_df = float(weights @ (y - means[setting]) ** 2), len(data) - len(means)
        df = self.fit.dof - pure_df
        if not (df and pure_df and pure > pure_df * self.fit.experiment.least_variance):
            return None
        ratio = max(self.fit.rss - pure, 0.0) / df / (pure / pure_df)
        return {
            "F": ratio,
            "df": df,
            "pure_error_df": pure_df,
            "p": float(fdtrc(df, pure_df, ratio)),
        }

    def contrasts(self) -> pd.Series | None:
        """Every effect that an unreplicated two-level design can estimate, or None for another."""
        fit = saturated_fit(self.data, self.factors, *_roles(len(self.factors.inputs), self.blocks))
        if fit is None:
            return None
        names = [self.factors.name(term) for term, places in fit.places.items() if len(places)]
        return pd.Series(fit.coefficients[1:], names)

    def text(self) -> str:
        parts = [f"Effects on {self.target}, in coded units: each number runs from -1 to 1"]
        if self.fit.terms:
            table = self.effects().drop(columns=["stderr", "sum_sq"]).dropna(axis=1, how="all")
            parts.append(_table_text(table if table["aliases"].any() else table.iloc[:, :-1]))
        if len(levels := self.levels()):
            parts += ["", "Each level's distance from the mean of the levels"]
            parts.append(_table_text(levels.drop(columns="stderr")))
        return "\n".join([*parts, "", textwrap.fill(" ".join(self.remarks()), _WIDTH)])

    def factors_that_matter(self) -> list[str]:
        """Sentences that name the factors in the terms, and the others."""
        inputs = self.factors.inputs
        among = _roles(len(inputs), self.blocks)[0]
        used = {j for term in self.fit.terms for j in term}
        shares = {j for mixture in self._mixtures() for j in mixture.columns}
        if used & shares:  # the share that has no estimate is what the others are measured against
            used |= shares
        sentences = []
        if active := ", ".join(inputs[j].name for j in among if j in used):
            sentences.append(f"The factors that matter: {active}.")
        if idle := ", ".join(inputs[j].name for j in among if j not in used):
            sentences.append(f"No effect of {idle} stands out from the noise.")
        return sentences

    def _mixtures(self) -> tuple[Mixture, ...]:
        numeric = np.array([not factor.categories for factor in self.factors.inputs])
        return mixtures_in(self.data.X, numeric)

    def remarks(self) -> list[str]:
        """The sentences that go below the table."""
        fit, remarks = self.fit, []
        for mixture in self._mixtures():
            parts = " + ".join(self.factors.inputs[j].name for j in mixture.columns)
            remarks.append(
                f"{parts} is always {mixture.total:g}, so a share's effect is that of raising it "
                "at the expense of the shares that have no estimate."
            )
        if self.method:
            remarks += self.factors_that_matter()
            remarks.append(
                f"The terms were chosen by {self.method} on these same runs, so their p-values "
                "are optimistic."
            )
        if fit.error is None:
            remarks.append("The terms use up every run, so none can be tested. Leave some out.")
        elif not fit.dof:
            remarks.append("The terms use up every run, so the tests are by Lenth's method.")
        else:
            deviation = np.sqrt(fit.rss / fit.dof)
            remarks.append(f"The residual SD is {deviation:.4g}, on {fit.dof} degrees of freedom.")
        if (test := self.lack_of_fit()) is not None:
            remarks.append(
                "Lack of fit against pure error: F = {F:.3g} on {df} and {pure_error_df} degrees "
                "of freedom, p = {p:.2g}.".format(**test)
            )
        return remarks

    def _estimate(self, places: Array, weights: Array | float = 1.0) -> dict[str, float]:
        """A weighted sum of coefficients, with its standard error and limits."""
        fit, weights, places = self.fit, np.atleast_1d(weights), np.atleast_1d(places)
        value, stderr, margin = float(weights @ fit.coefficients[places]), np.nan, np.nan
        if fit.error is not None:
            stderr = float(np.sqrt(fit.error.variance) * np.linalg.norm(weights @ fit.root[places]))
            margin = stderr * t_quantile(LEVEL, fit.error.dof)
        return {
            "estimate": value,
            "stderr": stderr,
            "lower": value - margin,
            "upper": value + margin,
        }

    def _aliases(self) -> dict[Term, str]:
        """For each term, those that these runs can't tell it from.

        A term that lost columns is named with the terms that took them. A term of up to second
        order outside the model is named where it repeats just one of the model's.
        """
        factors, terms = self.factors, self.fit.terms
        second_order = factors.standard_terms(
            "quadratic", _roles(len(factors.inputs), self.blocks)[0]
        )
        outside = [term for term in second_order if term not in terms]
        if sum(map(factors.width, [*terms, *outside])) > MAX_COLUMNS:
            outside = []
        fit = Regression(Experiment(self.data, factors, [*terms, *outside]), terms)
        found: dict[Term, list[str]] = {term: [] for term in terms}
        for term in [*terms, *outside]:
            columns = fit.experiment.columns[term]
            left = np.linalg.norm(fit.unexplained(columns), axis=0).max()
            if (
                len(fit.places.get(term, ())) == columns.shape[1]
                or left > ALIASED * len(self.data) ** 0.5
            ):
                continue
            shares = np.abs(fit.root @ (fit.basis.T @ columns)).max(axis=1) > 1e-6
            partners = [t for t in terms if t != term and shares[fit.places[t]].any()]
            if term in found:
                found[term] += map(factors.name, partners) if partners else ["the mean"]
            for partner in partners if term in found or len(partners) == 1 else ():
                found[partner].append(factors.name(term))
        return {term: _some(list(dict.fromkeys(names))) for term, names in found.items()}


def _roles(n_inputs: int, blocks: int | None) -> tuple[list[int], list[Term]]:
    """The positions of the factors that were studied, and the term of the blocks, if any."""
    return [j for j in range(n_inputs) if j != blocks], [] if blocks is None else [(blocks,)]


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_ALIASES
    return ", ".join(names[:_MOST_ALIASES]) + (f" and {more} more" if more > 0 else "")


def _table_text(table: pd.DataFrame) -> str:
    formats = {"p": "{:.2g}".format}
    text = table.to_string(
        float_format="{:.4g}".format, formatters=formats, na_rep="", index_names=False
    )
    return "\n".join(line.rstrip() for line in text.splitlines())
