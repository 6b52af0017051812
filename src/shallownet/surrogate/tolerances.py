"""From the scatter of the inputs to that of the outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Model
from shallownet.functions.formula import Name
from shallownet.surrogate import support
from shallownet.surrogate.aggregates import Aggregate
from shallownet.surrogate.arguments import by_name, finite, generator, numeric_model
from shallownet.surrogate.indices import sobol
from shallownet.surrogate.limits import Limit, Vocabulary, evaluate, slack_of
from shallownet.surrogate.population import affordable_log2, normal_draws
from shallownet.surrogate.problem import corners, outputs_of, with_limits
from shallownet.surrogate.results import Optimum, listed, spaced, table_text
from shallownet.surrogate.space import code

_LOG2_ROWS = 15
_LEVEL = 0.95
_NOTABLE_SHARE = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Propagation:
    """How the outputs scatter when the inputs do.

    Attributes:
        summary: a row an output: `nominal`, `mean`, `sd`, and the 2.5% and 97.5% quantiles
            `lower` and `upper`. `model_error` is half the width of the model's own 95% interval,
            which the other columns leave out.
        contributions: a row an input and a column an output: the share of the variance that
            would go if the input were exact. Interactions count for each input in them.
        share: the share of cases that keep all the limits, or None without limits.
        share_range: that share if the truth lies at the worse, or better, end of the model's
            95% interval. None if the model has no intervals.
        shares: the share that keeps each limit.
        thresholds: for each output, the numbers that limits hold it to.
        samples: the inputs and outputs of each case.
        shown: the outputs that are printed. Of many, those of the limits and a few others.
    """

    summary: pd.DataFrame
    contributions: pd.DataFrame
    share: float | None
    share_range: tuple[float, float] | None
    shares: dict[str, float]
    thresholds: dict[str, list[float]]
    samples: pd.DataFrame
    shown: list[str]

    def __repr__(self) -> str:
        percent = self.contributions[self.shown].map("{:.1%}".format)
        lines = [
            table_text(self.summary.loc[self.shown]),
            "",
            "Share of the variance",
            table_text(percent),
        ]
        if self.share is not None:
            lines += ["", f"Within specification: {self.share:.2%}"]
            if self.share_range is not None:
                lines[-1] += " ({:.2%} to {:.2%}, given the model's error)".format(
                    *self.share_range
                )
            if len(self.shares) > 1:
                lines += [f"  {text}: {share:.2%}" for text, share in self.shares.items()]
        return "\n".join(lines)


def propagate(
    model: Any,
    at: Mapping[str, Any] | Optimum | None = None,
    sd: Mapping[str, Any] | None = None,
    *,
    uniform: Mapping[str, Any] | None = None,
    spec: str | Sequence[str] = (),
    random_state: Any = 0,
) -> Propagation:
    """Carry independent tolerances of the inputs through the model, by quasi-random sampling.

    Args:
        model: a Model, a fitted estimator, a Study, or the path of a model file.
        at: {input: nominal value}, or an Optimum. Inputs left out take their typical value.
        sd: {input: standard deviation} for normal scatter. "2%" is relative to the nominal value.
        uniform: {input: half-width} for scatter that is even between two limits.
        spec: limits such as "Tj <= 50".
        random_state: seeds the sampling.
    """
    model, rng = numeric_model(model), generator(random_state)
    names = [each.name for each in model.inputs]
    nominal = _nominal(model, at.inputs if isinstance(at, Optimum) else at)
    sd, uniform = by_name(sd, names, "sd"), by_name(uniform, names, "uniform")
    if not (sd or uniform) or set(sd) & set(uniform):
        raise InputError("Give each input that scatters one tolerance: an sd, or a uniform one.")
    varied = [j for j, name in enumerate(names) if name in sd or name in uniform]
    sizes = np.array([_size(model, j, (sd | uniform)[names[j]], nominal[j]) for j in varied])
    is_normal = np.array([names[j] in sd for j in varied])
    categories = [each.name for each in model.inputs if each.categories]
    vocabulary = Vocabulary([*names, *model.targets], categories)
    limits, aggregates = vocabulary.limits(spec), vocabulary.aggregates
    outputs = [*model.targets, *aggregates]
    if any(each.equality for each in limits):
        raise InputError("A specification is a range, such as '49 <= y <= 51', not an equality.")

    def rows_at(normal: Array) -> Array:
        rows = np.tile(nominal, (len(normal), 1))
        rows[:, varied] += sizes * np.where(is_normal, normal, 2 * ndtr(normal) - 1)
        return rows

    independent = np.eye(len(varied))
    predicted = outputs_of(model, aggregates)
    totals = sobol(lambda normal: predicted(rows_at(normal)), independent, rng, model)[0][1]
    rows = rows_at(normal_draws(independent, affordable_log2(_LOG2_ROWS, model), rng)[0])
    _check_reach(model, rows)
    everything, labels = with_limits(
        model, _LEVEL if limits and model.uncertainty else None, aggregates
    )
    columns = dict(zip(labels, everything(rows).T, strict=True))
    if not all(np.isfinite(columns[name]).all() for name in model.targets):
        raise InputError("The model has no finite value for some of these inputs.")
    kept = {each.text: evaluate(slack_of(each), columns) >= 0 for each in limits}
    samples = pd.DataFrame({n: columns[n] for n in (*(names[j] for j in varied), *outputs)})
    return Propagation(
        summary=_summary(model, aggregates, nominal, samples[outputs]),
        contributions=pd.DataFrame(totals.T, [names[j] for j in varied], outputs),
        share=float(np.all(list(kept.values()), axis=0).mean()) if limits else None,
        share_range=_share_range(outputs, limits, columns)
        if limits and model.uncertainty
        else None,
        shares={text: float(flags.mean()) for text, flags in kept.items()},
        thresholds={name: _thresholds(name, limits) for name in outputs},
        samples=samples,
        shown=_shown(outputs, limits),
    )


def _nominal(model: Model, at: Any) -> Array:
    given = by_name(at, [*(each.name for each in model.inputs), *model.targets], "at")
    assumed: dict[str, Any] = {}
    for each in model.inputs:
        if each.name not in given:
            if each.typical is None:
                raise InputError(f"Give the nominal value of {each.name!r}.")
            typical = each.categories[int(each.typical)] if each.categories else each.typical
            assumed[each.name] = typical
    if assumed:
        notice(f"Took typical values for the inputs not given: {listed(assumed)}.")
    return np.array([code(each, (given | assumed)[each.name]) for each in model.inputs])


def _size(model: Model, j: int, tolerance: Any, nominal: float) -> float:
    name = model.inputs[j].name
    if model.inputs[j].categories:
        raise InputError(f"{name!r} is a category, so it can't have a tolerance.")
    relative = isinstance(tolerance, str) and tolerance.strip().endswith("%")
    size = finite(tolerance.strip()[:-1] if relative else tolerance, f"The tolerance of {name!r}")
    if size < 0:
        raise InputError(f"The tolerance of {name!r} can't be negative.")
    return size * abs(nominal) / 100 if relative else size


def _shown(outputs: list[str], limits: list[Limit]) -> list[str]:
    named = {name for limit in limits for name in limit.names}
    return [name for name in outputs if name in named or name in spaced(outputs)]


def _summary(
    model: Model, aggregates: Mapping[str, Aggregate], nominal: Array, outputs: pd.DataFrame
) -> pd.DataFrame:
    everything, labels = with_limits(model, _LEVEL if model.uncertainty else None, aggregates)
    at = dict(zip(labels, everything(nominal[None])[0], strict=True))
    table = pd.DataFrame(
        {
            "nominal": [at[name] for name in outputs],
            "mean": outputs.mean(),
            "sd": outputs.std(),
            "lower": outputs.quantile((1 - _LEVEL) / 2),
            "upper": outputs.quantile((1 + _LEVEL) / 2),
        }
    )
    if model.uncertainty is not None:
        ends = np.array([[evaluate(end, at) for end in corners(Name(n), [n])] for n in outputs])
        table["model_error"] = np.diff(ends)[:, 0] / 2
    return table


def _share_range(
    outputs: list[str], limits: list[Limit], columns: dict[str, Array]
) -> tuple[float, float]:
    kept = [
        np.array([evaluate(tree, columns) >= 0 for tree in [slack, *corners(slack, outputs)]])
        for slack in map(slack_of, limits)
    ]
    surely, possibly = ([rule(each, axis=0) for each in kept] for rule in (np.all, np.any))
    return float(np.all(surely, axis=0).mean()), float(np.all(possibly, axis=0).mean())


def _thresholds(name: str, limits: list[Limit]) -> list[float]:
    bounds = [each.bound.constant for each in limits if each.quantity == Name(name)]
    return [each for each in bounds if each is not None]


def _check_reach(model: Model, rows: Array) -> None:
    numeric = np.array([not each.categories for each in model.inputs])
    outside = (model.on_codes().outside(rows) & numeric).any(axis=1)
    if (share := (outside | support.unsupported(model, rows)).mean()) > _NOTABLE_SHARE:
        beyond = ", ".join(support.beyond_ranges(model, rows))
        where = f"beyond the training range of {beyond}" if outside.any() else "far from the data"
        notice(f"{share:.0%} of the cases are extrapolations, such as {where}.")
    if not model.function.smooth:
        notice(
            "This model holds trees, which move in steps, so its response to small tolerances is "
            "rough. A fit with --smooth suits this better."
        )
