"""The terms of an experiment's model, such as `A`, `A:B` and `temp^2`, and their columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product
from math import prod

import numpy as np
from scipy.linalg import block_diag

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean
from shallownet.functions import Affine, Encode, Function, Input, Polynomial, Scale
from shallownet.tables.names import columns_named, find_column
from shallownet.tables.options import as_strings

#: The positions of the factors that are multiplied, in rising order: (0, 2) is A:C, (1, 1) is B^2.
Term = tuple[int, ...]

STANDARD_MODELS = ("linear", "interactions", "quadratic")
MAX_COLUMNS = 2000  # beyond this, nobody reads the table, and its matrices fill the memory
_MOST_CROSSED = 10  # factors in one A*B*C, which doubles the terms with each
_POWER = re.compile(r"(?P<name>.+?)\s*(?:\^\s*(?P<power>[1-9])|(?P<square>²))")


@dataclass(frozen=True)
class Factors:
    """The inputs of an experiment, and how many different values each one takes."""

    inputs: tuple[Input, ...]
    n_values: tuple[float, ...]

    def standard_terms(self, model: str, among: Sequence[int]) -> list[Term]:
        """The terms of one of the STANDARD_MODELS in these factors. A square needs three values."""
        varied = [j for j in among if self.n_values[j] > 1]
        terms: list[Term] = [(j,) for j in varied]
        if model != "linear":
            terms += combinations(varied, 2)
        if model == "quadratic":
            numeric = [j for j in varied if not self.inputs[j].categories]
            terms += [(j, j) for j in numeric if self.n_values[j] > 2]
        return terms

    def parse(self, texts: str | Sequence[str], among: Sequence[int]) -> list[Term]:
        """The terms that the user wrote, those of lower order first.

        A text is a term, several joined by `+` or commas, `A*B` for `A + B + A:B`, or one of the
        STANDARD_MODELS, which then takes the factors `among`.
        """
        terms: list[Term] = []
        for text in as_strings(texts):
            for part in self._split(text, r"[+,]"):
                if part.lower() in STANDARD_MODELS and not self._is_name(part):
                    terms += self.standard_terms(part.lower(), among)
                else:
                    terms += self._crossed(part)
        if not terms:
            raise InputError(f"Name at least one term, or one of {', '.join(STANDARD_MODELS)}.")
        return sorted(dict.fromkeys(terms), key=len)

    def name(self, term: Term) -> str:
        powers = {self.inputs[j].name: term.count(j) for j in term}
        return ":".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())

    def width(self, term: Term) -> int:
        """The number of the term's columns."""
        return prod(len(self.contrasts(j)) for j in term)

    def columns(self, terms: Sequence[Term], kept: Array | slice = slice(None)) -> Function:
        """x -> a column of ones, and then each term's columns, in coded units: those `kept`.

        A number runs from −1 to 1 over its range. A category has a column for each level but the
        first, which is −1 in all of them. So every column is 0 at the center of the experiment,
        which is where an unknown level is put.
        """
        if (n_columns := sum(map(self.width, terms))) > MAX_COLUMNS:
            raise InputError(
                f"These terms have {n_columns:,} coefficients, and the limit is {MAX_COLUMNS:,}."
            )
        coding = self._coding()
        sizes = [len(self.contrasts(j)) for j in range(len(self.inputs))]
        places = np.split(np.arange(coding.n_outputs), np.cumsum(sizes)[:-1])
        powers: list[Array] = [np.zeros(coding.n_outputs)]
        for term in terms:
            for multiplied in product(*(places[j] for j in term)):
                powers.append(np.bincount(multiplied, minlength=coding.n_outputs))
        return coding.then(Polynomial(np.array(powers)[kept]))

    def _coding(self) -> Function:
        fill, centers, gains = [], [], []
        for factor in self.inputs:
            low, high = factor.low or 0.0, factor.high or 0.0
            if factor.categories:
                fill.append(-1.0)
                centers += [0.0] * len(factor.categories)
                gains += [1.0] * len(factor.categories)
            else:
                fill.append((low + high) / 2 if factor.typical is None else factor.typical)
                centers.append((low + high) / 2)
                gains.append(2 / (high - low) if high > low else 0.0)
        contrasts = block_diag(*(self.contrasts(j).T for j in range(len(self.inputs))))
        stages = (
            Encode(np.array(fill), np.array([len(factor.categories) for factor in self.inputs])),
            Scale(np.array(centers), np.array(gains), np.zeros(len(gains))),
            Affine(contrasts, np.zeros(contrasts.shape[1])),
        )
        return Function(len(self.inputs), stages)

    def contrasts(self, j: int) -> Array:
        """A row for each coded column of factor j, with its value at each level."""
        n_levels = len(self.inputs[j].categories)
        if n_levels < 2:
            return np.ones((1, 1))
        return np.column_stack([-np.ones(n_levels - 1), np.eye(n_levels - 1)])

    def _crossed(self, text: str) -> list[Term]:
        parts = [self._term(part) for part in self._split(text.replace("**", "^"), r"\*")]
        if len(parts) > _MOST_CROSSED:
            raise InputError(f"At most {_MOST_CROSSED} factors can be crossed with *.")
        sizes = range(1, len(parts) + 1)
        terms = [tuple(sorted(sum(some, ()))) for k in sizes for some in combinations(parts, k)]
        for term in terms:
            for j in term:
                if self.inputs[j].categories and term.count(j) > 1:
                    raise InputError(
                        f"In the term {text!r}: {self.inputs[j].name!r} is a category, "
                        "so it has no square."
                    )
        return terms

    def _term(self, text: str) -> Term:
        names = [factor.name for factor in self.inputs]
        positions: list[int] = []
        for part in self._split(text, ":"):
            name, power = part, 1
            if not self._is_name(part) and (raised := _POWER.fullmatch(part)):
                name, power = raised["name"], int(raised["power"] or 2)
            if not self._is_name(name):
                hint = did_you_mean(name, [*names, *STANDARD_MODELS])
                raise InputError(f"In the term {text!r}: there is no input {name!r}. {hint}")
            positions += [names.index(find_column(name, names))] * power
        return tuple(positions)

    def _split(self, text: str, separator: str) -> list[str]:
        """The parts of the text. A separator within an input's name doesn't count."""
        names = sorted((factor.name for factor in self.inputs), key=len, reverse=True)
        odd = [re.escape(name) for name in names if re.search(separator, name)]
        found = re.finditer("|".join([*odd, f"({separator})"]), text, re.IGNORECASE)
        cuts = [-1, *(match.start() for match in found if match[1]), len(text)]
        return [text[start + 1 : end].strip() for start, end in pairwise(cuts)]

    def _is_name(self, text: str) -> bool:
        return bool(columns_named(text, [factor.name for factor in self.inputs]))


def parents(term: Term) -> list[Term]:
    """The terms that this one contains: A, B and A:B for A:B:C, among others."""
    found = (some for size in range(1, len(term)) for some in combinations(term, size))
    return list(dict.fromkeys(found))
