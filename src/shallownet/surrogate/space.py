"""The values that the inputs may take, and the map onto them from the unit cube."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Input
from shallownet.functions.inputs import category_text
from shallownet.surrogate.arguments import by_name, finite, resolve
from shallownet.surrogate.equalities import Equalities
from shallownet.tables.options import as_strings

MAX_INPUTS = 1000
_MAX_LEVELS = 10_000
_FEW_VALUES = 10  # within a range, so few whole numbers may not be what the user meant
_DECADES = 999  # high over low, from which a range is searched on a log scale
_CROWDED = 0.2  # of a range: data that spans decades has its typical value below this
_AS_WRITTEN = 2e-3  # of a range: what a table's rounding may move a value or a total by
_DIGITS = 12  # of a range: those of a value that was worked out, less its rounding error


def between(low: Any, high: Any, u: Array, log: Any) -> Array:
    """The values a share u of the way from low to high, in equal ratios where `log` is set."""
    if not np.any(log):
        return np.asarray((1 - u) * low + u * high)
    with np.errstate(all="ignore"):
        in_ratios = np.power(low, 1 - u) * np.power(high, u)
    return np.asarray(np.where(log, in_ratios, (1 - u) * low + u * high))


@dataclass(frozen=True)
class Variable:
    """One input: any number from `low` to `high`, any whole one, or one of some `levels`.

    The levels of a category are codes: positions in `categories`. With `log`, values are spread
    and distances are measured on a log scale.
    """

    name: str
    low: float
    high: float
    whole: bool = False
    levels: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    log: bool = False

    @classmethod
    def of(cls, known: Input, allowed: Any) -> "Variable":
        """From a tuple (low, high), a `range`, a list of values, or None for what was seen."""
        name = known.name
        if allowed is None:
            if known.low is None and not known.categories:
                raise InputError(f"The range of {name!r} is not known. Give it in the bounds.")
            allowed = known.categories or (known.low, known.high)
        if isinstance(allowed, range) and abs(allowed.step) == 1 and not known.categories:
            ends = tuple(sorted([allowed[0], allowed[-1]])) if allowed else ()
            return cls.of(replace(known, whole=True), ends)
        listed = isinstance(allowed, Iterable) and not isinstance(allowed, str | Mapping)
        if not listed or not hasattr(allowed, "__len__") or not 0 < len(allowed) <= _MAX_LEVELS:
            raise InputError(
                f"The bounds of {name!r} must be (low, high) or a list of 1 to {_MAX_LEVELS:,} "
                f"values, not {str(allowed)[:40]}."
            )
        if len(allowed) != 2 or known.categories or not isinstance(allowed, tuple):
            levels = tuple(sorted({code(known, value) for value in allowed}))
            if len(levels) == 2 and not known.categories and not isinstance(allowed, Set | range):
                notice(
                    f"{name!r} takes only the two values in its list. For the range between "
                    f"them, write the tuple ({levels[0]:g}, {levels[1]:g})."
                )
            whole = not any(level % 1 for level in levels)
            return cls(name, levels[0], levels[-1], whole, levels, known.categories)
        low, high = (finite(end, f"Each bound of {name!r}") for end in allowed)
        if not 0 <= high - low < math.inf:
            raise InputError(f"The bounds of {name!r} must rise, but are {low:g} to {high:g}.")
        return cls(name, low, high, known.whole and not (low % 1 or high % 1))

    @property
    def n_values(self) -> float:
        if self.levels:
            return len(self.levels)
        return self.high - self.low + 1 if self.whole or self.high == self.low else math.inf

    def at(self, u: Array) -> Array:
        """The values at quantiles u of an even spread over those allowed."""
        if self.log:
            return self.nearest(between(self.low, self.high, np.clip(u, 0, 1), log=True))
        if self.n_values == math.inf:
            return np.clip(self.low + u * (self.high - self.low), self.low, self.high)
        rank = np.clip(np.floor(u * self.n_values), 0, self.n_values - 1)
        return np.asarray(
            np.take(self.levels, rank.astype(int)) if self.levels else self.low + rank
        )

    def quantile(self, x: Array) -> Array:
        """The inverse of `at`. Other values go to the nearest allowed one."""
        x = self.nearest(x)
        if self.log or self.n_values == math.inf:
            return self.position(x)
        rank = np.searchsorted(self.levels, x) if self.levels else x - self.low
        return np.asarray((rank + 0.5) / self.n_values)

    def nearest(self, x: Array) -> Array:
        """The allowed values that are nearest to these."""
        if self.levels:
            middles = np.add(self.levels[1:], self.levels[:-1]) / 2
            return np.asarray(np.take(self.levels, np.searchsorted(middles, x)))
        return np.asarray(np.clip(np.round(x) if self.whole else x, self.low, self.high))

    def scaled(self, x: Array) -> Array:
        """The values, or their logarithms. An earlier run at 0 counts as a decade below `low`."""
        return np.log(np.maximum(x, self.low / 10)) if self.log else x

    def position(self, x: Array) -> Array:
        """The values on a scale from 0 at `low` to 1 at `high`."""
        low, high = self.scaled(np.array([self.low, self.high]))
        return np.asarray((self.scaled(x) - low) / (high - low or abs(high) or 1.0))

    def next_to(self, value: float) -> Array:
        """For a discrete input: the allowed values on either side, or all other categories."""
        if self.categories:
            near = np.array(self.levels)
        elif self.levels:
            near = self.at(self.quantile(np.array([value])) + np.array([-1, 1]) / self.n_values)
        else:
            near = self.nearest(value + np.array([-1, 1]))
        return np.asarray(near[near != value])

    def rounded(self, x: Array, steps: float) -> Array:
        """The values with the fewest decimals that leave this many steps in the range."""
        spans = x * math.log(self.high / self.low) if self.log else self.high - self.low + 0 * x
        decimals = np.ceil(math.log10(steps) - np.log10(spans)).astype(int)
        short = list(map(round, x.tolist(), decimals.tolist()))
        return np.where((x == self.low) | (x == self.high), x, self.nearest(np.array(short)))

    def shown(self, x: Array) -> Array:
        """The values as a user writes them."""
        if self.categories:
            labels = np.array(self.categories, dtype=object)[x.astype(int)]
            flags = set(self.categories) == {"False", "True"}
            return np.asarray(labels == "True" if flags else labels)
        return x.astype(np.int64) if self.whole and max(self.high, -self.low) < 2**53 else x


def code(known: Input, value: Any) -> float:
    """The number that stands for one value of an input."""
    if known.categories:
        label = resolve(
            category_text(value), known.categories, f"category of {known.name!r} called"
        )
        return float(known.categories.index(label))
    return finite(value, f"The value of {known.name!r}")


def declared(name: str, allowed: Any) -> Input:
    """An input that is known only by its bounds. Text among them makes it a category."""
    listed = isinstance(allowed, Iterable) and not isinstance(allowed, str | Mapping | range)
    labels = list(allowed) if listed else []
    if any(isinstance(each, str | bool) for each in labels):
        labels = sorted(labels, key=str) if isinstance(allowed, set | frozenset) else labels
        return Input(name, categories=tuple(dict.fromkeys(map(category_text, labels))))
    return Input(name)


def _spans_decades(variable: Variable, known: Input, bounded: bool) -> bool:
    """Evenly spread data may come close to 0 by chance, so without bounds from the user the data
    must also crowd at the low end."""
    if variable.levels or not 0 < _DECADES * variable.low <= variable.high:
        return False
    return bounded or (known.typical or variable.high) < _CROWDED * variable.high


@dataclass(frozen=True)
class Space:
    """All the inputs. A row holds their numbers, with codes for categories.

    Every row that it makes keeps its `equalities`, unless the bounds of a dependent input stand in
    the way: `misfit` tells.
    """

    variables: tuple[Variable, ...]
    equalities: Equalities | None = None

    @classmethod
    def of(
        cls,
        inputs: Sequence[Input],
        bounds: Any = None,
        fixed: Any = None,
        whole: Any = None,
        log: Any = (),
    ) -> "Space":
        """`whole` names the whole-number inputs, in place of those that were seen to be. `log`
        names those on a log scale, and with None they are those that span decades."""
        if not 0 < len(inputs) <= MAX_INPUTS:
            raise InputError(f"There must be 1 to {MAX_INPUTS:,} inputs, not {len(inputs):,}.")
        names = [each.name for each in inputs]
        allowed = by_name(bounds, names, "bounds")
        allowed |= {name: [value] for name, value in by_name(fixed, names, "fixed").items()}
        named = {
            resolve(name, names, "input") for name in as_strings(() if whole is None else whole)
        }
        if whole is not None:
            inputs = [replace(each, whole=each.name in named) for each in inputs]
        variables = [Variable.of(each, allowed.get(each.name)) for each in inputs]
        for j, each in enumerate(variables):
            if each.name in named and not each.whole:
                low, high = math.ceil(each.low), math.floor(each.high)
                if each.levels or low > high:
                    raise InputError(f"{each.name!r} can't be both whole and as its bounds say.")
                variables[j] = Variable(each.name, low, high, whole=True)
            assumed = whole is None and not isinstance(allowed.get(each.name, range(0)), range)
            if assumed and not each.levels and 1 < each.n_values <= _FEW_VALUES:
                notice(
                    f"{each.name!r} takes only whole numbers, as in the data. To allow fractions, "
                    "list the whole inputs without it (--whole, or whole= in Python)."
                )
        if log is None:
            pairs = zip(variables, inputs, strict=True)
            log = [v.name for v, known in pairs if _spans_decades(v, known, v.name in allowed)]
        for name in as_strings(log):
            j = names.index(resolve(name, names, "input"))
            if variables[j].low <= 0 or variables[j].categories:
                raise InputError(f"For a log scale, the bounds of {name!r} must be above 0.")
            is_range = not variables[j].levels and variables[j].n_values > 1
            variables[j] = replace(variables[j], log=is_range)
        return cls(tuple(variables))

    def tied(self, texts: tuple[str, ...], weights: Array, totals: Array) -> "Space":
        """The space in which weights·x = totals. The inputs in those are on a linear scale."""
        variables = tuple(
            replace(variable, log=False) if is_tied else variable
            for variable, is_tied in zip(self.variables, np.abs(weights).sum(axis=0), strict=True)
        )
        spans = self.high - self.low
        return Space(variables, Equalities.of(texts, weights, totals, spans, self.continuous))

    def tell_of_log_scales(self) -> None:
        if names := [variable.name for variable in self.variables if variable.log]:
            notice(
                f"Took a log scale for {', '.join(names)}, for the range spans decades. For a "
                "linear one, list the log inputs without it (--log, or log= in Python)."
            )

    def __len__(self) -> int:
        return len(self.variables)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.variables]

    @cached_property
    def low(self) -> Array:
        return np.array([each.low for each in self.variables], dtype=float)

    @cached_property
    def high(self) -> Array:
        return np.array([each.high for each in self.variables], dtype=float)

    @cached_property
    def continuous(self) -> Array:
        return np.array([each.n_values == math.inf for each in self.variables])

    @cached_property
    def discrete(self) -> Array:
        """Flags of the inputs with several values, and none between them."""
        return np.asarray(~self.continuous & (self.high > self.low))

    @cached_property
    def log(self) -> Array:
        return np.array([variable.log for variable in self.variables])

    @property
    def equality_texts(self) -> tuple[str, ...]:
        return () if self.equalities is None else self.equalities.texts

    def misfit(self, x: Array) -> Array:
        """(n,) how far the rows are from keeping the equalities: 0 if they do."""
        return np.zeros(len(x)) if self.equalities is None else self.equalities.misfit(x)

    def completed(self, x: Array) -> Array:
        """The rows with each dependent input as near as it can be to what the equalities need."""
        if self.equalities is None:
            return x
        x = x.copy()
        for j, needed in zip(self.equalities.dependent, self.equalities.solved(x).T, strict=True):
            decimals = _DIGITS - math.ceil(math.log10(self.high[j] - self.low[j]))
            x[:, j] = self.variables[j].nearest(np.round(needed, decimals) + 0.0)  # no −0
        return x

    def rows(self, u: Array) -> Array:
        return self.completed(
            np.column_stack([v.at(u[:, j]) for j, v in enumerate(self.variables)])
        )

    def quantiles(self, x: Array) -> Array:
        return np.column_stack([each.quantile(x[:, j]) for j, each in enumerate(self.variables)])

    def nearest(self, x: Array) -> Array:
        """The allowed rows that are nearest to these."""
        columns = [variable.nearest(x[:, j]) for j, variable in enumerate(self.variables)]
        return self.completed(np.column_stack(columns))

    def allows(self, x: Array) -> Array:
        """(n,) flags of the measured runs that are allowed rows, but for their rounding."""
        nearest = self.nearest(x)
        gaps = np.abs(self.coordinates(nearest) - self.coordinates(x)).max(axis=1, initial=0)
        return np.asarray((gaps <= _AS_WRITTEN) & (self.misfit(nearest) <= _AS_WRITTEN))

    def sample(self, log2_rows: int, rng: np.random.Generator) -> Array:
        return self.rows(qmc.Sobol(len(self), seed=rng).random_base2(log2_rows))

    def coordinates(self, x: Array) -> Array:
        """Rows for measuring distance: each range is 1 long, and two categories are 1 apart."""
        parts = [
            (x[:, [j]] == np.arange(len(each.categories))) / np.sqrt(2)
            if each.categories
            else each.position(x[:, [j]])
            for j, each in enumerate(self.variables)
        ]
        return np.hstack(parts)

    def rounded(self, x: Array, steps: float) -> Array:
        """Rows with the fewest decimals that leave this many steps in each range."""
        x = x.copy()
        for j in np.flatnonzero(self.continuous):
            x[:, j] = self.variables[j].rounded(x[:, j], steps)
        return self.completed(x)

    def table(self, x: Array) -> pd.DataFrame:
        return pd.DataFrame({v.name: v.shown(x[:, j]) for j, v in enumerate(self.variables)})

    def values(self, row: Array) -> dict[str, Any]:
        return {v.name: v.shown(row[[j]]).tolist()[0] for j, v in enumerate(self.variables)}
