"""The candidates of the families that suit what the user asked for."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from shallownet.errors import InputError
from shallownet.families.candidate import Candidate, Family, TableSize
from shallownet.families.registry import FAMILIES
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.checks import check_choice
from shallownet.validation import plan


@dataclass(frozen=True)
class RaceRules:
    """What narrows the choice. With `families` of None, all that suit take part. An `only`
    candidate, such as a formula or the user's estimator, takes the place of all families."""

    families: tuple[str, ...] | None
    settings: dict[str, dict[str, Any]]
    transform: str
    smooth: bool
    monotonic: bool
    streamed: bool
    max_bytes: int | None
    seed: int
    n_jobs: int | None
    only: Candidate | None = None
    sigma: str = "constant"

    @property
    def form_is_given(self) -> bool:
        """Whether the user chose the kind of model, and so vouches for it between the rows."""
        return self.only is not None or (self.families is not None and len(self.families) == 1)

    @property
    def splits_targets(self) -> bool:
        """Whether each target may have its own race, so that a noisy one can't spoil an exact one.
        A line gains nothing by that, and a budget or a given size is for one model."""
        if self.only is not None:
            return not self.only.whole_first and bool(self.only.estimator.splits_targets)
        sizes = [given for family, given in self.settings.items() if family != "effects"]
        fixes_size = self.form_is_given and any(sizes)
        return not (self.streamed or self.max_bytes or fixes_size or self.families == ("linear",))

    def objection(self, family: Family, classify: bool) -> str | None:
        if not (family.regression or classify):
            return (
                "is for classes, but the target is being treated as a quantity. "
                "Choose another model, or set the task to classification"
            )
        if self.smooth and not family.smooth:
            return "moves in steps, but a smooth model was asked for"
        if self.monotonic and not family.monotonic:
            return "can't be made to rise or fall with an input. Choose mlp or trees"
        if self.streamed and not family.streams:
            return "needs its rows in memory"
        return None


def candidates_for(rules: RaceRules, size: TableSize) -> list[Candidate]:
    """Settings are checked now, for in the race a bad one would only look like a failure."""
    if rules.only is not None:
        return [rules.only]
    if rules.families == ():
        raise InputError("families is empty. Name at least one, or pass None for all.")
    for name in *(rules.families or ()), *rules.settings:
        check_choice(name, "family", FAMILIES)
    for name, given in rules.settings.items():
        if given and not FAMILIES[name].settings:
            raise InputError(f"The {name} family takes no settings.")
        for key in given:
            check_choice(key, f"{name} setting", FAMILIES[name].settings)
    for name in rules.families or ():
        if objection := rules.objection(FAMILIES[name], size.classify):
            raise InputError(f"{name} {objection}.")
    families = [
        family
        for family in FAMILIES.values()
        if (family.name in rules.families if rules.families else family.automatic)
        and not rules.objection(family, size.classify)
    ]
    most = rules.max_bytes and rules.max_bytes // 4
    size = replace(size, alone=len(families) == 1, most_numbers=most)
    found = [c for f in families for c in f.candidates(size, rules.settings.get(f.name, {}))]
    if rules.streamed or rules.max_bytes:
        kept = [c for c in found if not (c.blends and not c.costly)]
        found = [replace(c, inputs="plain", blends=False) for c in kept]
    return [_seeded(candidate, rules) for candidate in found]


def baseline(rules: RaceRules, size: TableSize) -> Candidate:
    """Least squares, or logistic regression."""
    family = FAMILIES["logistic" if size.classify else "linear"]
    return _seeded(family.candidates(size, {})[0], rules)


def size_of(table: CodedTable) -> TableSize:
    """Copies of a row count once, and so do the replicates of one setting."""
    data = table.data
    width = sum(len(column.categories) or 1 for column in table.inputs)
    distinct = int(plan.units(replace(data, groups=None)).max()) + 1
    return TableSize(min(distinct, len(plan.pooled(data))), width, data.y.shape[1], table.classify)


def on_scale(candidate: Candidate, transform: str) -> Candidate:
    if transform == "none":
        return candidate
    stem, _, details = candidate.name.partition(" (")
    name = f"{stem} ({details[:-1] + ', ' if details else ''}{transform})"
    return replace(candidate, name=name, transform=transform)


def _seeded(candidate: Candidate, rules: RaceRules) -> Candidate:
    shared = {"random_state": rules.seed, "n_jobs": rules.n_jobs}
    known = candidate.estimator.get_params(deep=False)
    settings = {key: value for key, value in shared.items() if key in known}
    return replace(candidate, estimator=clone(candidate.estimator).set_params(**settings))
