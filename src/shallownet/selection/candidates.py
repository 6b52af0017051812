"""The candidates of the families that suit what the user asked for."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from shallownet.errors import InputError
from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.curves.runs import Curves
from shallownet.families.registry import FAMILIES
from shallownet.families.scores.candidates import OnScores
from shallownet.families.scores.projection import Projection
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.checks import check_choice
from shallownet.validation import plan

_USUAL_SCORES = 10  # which the networks on them are sized for
_MOST_FOR_NETWORKS = 150  # inputs


@dataclass(frozen=True)
class RaceRules:
    """What narrows the choice. With `families` of None, all that suit take part. An `only`
    candidate, such as a formula or the user's estimator, takes the place of all families. With
    `curves`, the table is a sample of their points. A race `is_brief` if it is one of many."""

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
    curves: Curves | None = None
    is_brief: bool = False

    @property
    def form_is_given(self) -> bool:
        """Whether the user chose the kind of model, and so vouches for it between the rows."""
        return self.only is not None or (self.families is not None and len(self.families) == 1)

    @property
    def is_free(self) -> bool:
        """Whether any model will do."""
        is_bound = self.families or self.settings or self.streamed or self.max_bytes
        return not is_bound and self.only is None and self.curves is None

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
    if rules.curves is not None:
        offered = [_seeded(candidate, rules) for candidate in _for_curves(rules.curves)]
        return [c for c in offered if rules.families is None or c.family in rules.families]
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
    named = [FAMILIES[name] for name in FAMILIES if not rules.families or name in rules.families]
    families = [
        family
        for family in named
        if (rules.families or family.automatic) and not rules.objection(family, size.classify)
    ]
    most = rules.max_bytes and rules.max_bytes // 4
    size = replace(size, alone=len(families) == 1, named=bool(rules.families), most_numbers=most)
    found = [c for f in families for c in f.candidates(size, rules.settings.get(f.name, {}))]
    if rules.streamed or rules.max_bytes:
        kept = [c for c in found if not (c.blends and not c.costly)]
        found = [replace(c, inputs="plain", blends=False) for c in kept]
    return [_seeded(candidate, rules) for candidate in found]


def with_scores(candidates: list[Candidate], rules: RaceRules, size: TableSize) -> list[Candidate]:
    """For many inputs that move together: partial least squares, and networks on its scores.

    Among hundreds of such inputs, a flexible model of them all is hopeless as well as slow.
    """
    projections: dict[str, Projection] = {}
    on_scores = replace(size, n_inputs=_USUAL_SCORES)
    line = replace(baseline(rules, replace(on_scores, alone=True)), risk=Risk.LEVELS_OFF)
    found: list[Candidate] = [replace(OnScores.of(line, "pls", projections), blends=True)]
    for candidate in candidates_for(replace(rules, families=("rbf", "mlp")), on_scores):
        found.append(OnScores.of(candidate, f"{candidate.name} on pls", projections))
    if size.n_inputs > _MOST_FOR_NETWORKS:
        candidates = [c for c in candidates if c.risk <= Risk.LINEAR]
    return [*candidates, *found]


def baseline(rules: RaceRules, size: TableSize) -> Candidate:
    """Least squares, or logistic regression."""
    if rules.curves is not None:
        return _for_curves(rules.curves)[0]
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


def _for_curves(curves: Curves) -> list[Candidate]:
    from shallownet.families.curves.candidates import curve_candidates  # which loads the kernels

    return curve_candidates(curves)
