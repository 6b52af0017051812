"""The whole fit: search, test on rows that the plan holds out, and train on everything."""

from collections.abc import Sequence
from dataclasses import replace

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError, InputError
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.committee import mean_net
from shallownet.families.dynamic.held_out import (
    DynamicFit,
    Folds,
    Tested,
    TrainedStructure,
    folds_of,
)
from shallownet.families.dynamic.lags import LagSettings, LagSpace
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.records import Records
from shallownet.families.dynamic.scoring import RunScore
from shallownet.families.dynamic.search import StructureSearch
from shallownet.families.dynamic.stability import StressTest
from shallownet.families.dynamic.state_net import Net
from shallownet.families.dynamic.trainer import Trainer
from shallownet.families.dynamic.training import Member
from shallownet.fitting.monitor import Deadline


def fit_narx(
    records: Records,
    groups: Array,
    settings: LagSettings,
    seed: int,
    deadline: Deadline,
    n_jobs: int | None,
) -> DynamicFit:
    """`groups` numbers each row's record."""
    space = LagSpace.of(settings, records)
    search = StructureSearch(records, space, seed, deadline.share(policy.SEARCH_SHARE), n_jobs)
    with progress.stage("", 0.0, policy.SEARCH_SHARE):
        search.run()
    if not any(c.structure.hidden or not settings.hidden for c in search.candidates):
        raise InputError(
            f"With these lags and sizes, a model has over {policy.MOST_WEIGHTS:,} weights or too "
            "few complete rows to train on. Use fewer lags, signals or hidden units."
        )
    question, folds = folds_of(records, groups, space.memory)
    linear = search.ranked(linear=True)
    stress = StressTest(records, space.memory, linear[0].tested[0].net if linear else None, seed)
    trainer = Trainer(space.memory, settings.n_nets, stress, seed, deadline, n_jobs)
    best: dict[Structure, TrainedStructure] = {}
    for candidate in search.ranked(linear=False if settings.hidden else None):
        best.setdefault(candidate.structure, candidate)
    choices = list(best.values())[: policy.MOST_ATTEMPTS]
    for chosen in dict.fromkeys(choices if settings.hidden else choices + linear):
        recipes = search.equals(chosen)
        with progress.stage("testing", policy.SEARCH_SHARE, 0.85):
            tested, latest = _tested(trainer, recipes, folds)
        if not tested:
            continue
        with progress.stage("final nets", 0.85, 1.0):
            if records.n_used > policy.TUNING_ROWS and latest:
                members = trainer.polished(latest, records)
            else:
                members = trainer.fresh(recipes, records)
        nets: list[Net] = [mean_net(members)] if members else []
        if stop := deadline.check():  # a net from before the cut may be the better one
            nets += [each.net for each in tested if stress.passes(each.net)]
        if not nets:
            continue
        baseline = tested
        if chosen.structure.hidden:
            tries = (_tested(trainer, [each], folds)[0] for each in linear)
            baseline = next(filter(None, tries), ())
        net, cut = min(nets, key=RunScore(records, space.memory)), stop.message if stop else None
        return DynamicFit(net, chosen, tested, baseline, question, search.candidates, cut)
    raise FitError(
        "Every model with these settings runs away on some inputs within their training range. "
        "Leave the lags and the size to be chosen, or use output_lags=0, which can't run away."
    )


def _tested(
    trainer: Trainer, recipes: list[TrainedStructure], folds: Folds
) -> tuple[Sequence[Tested], list[Member]]:
    """A committee for each fold, and the first one's members. Nothing, if one ran away.

    Once time is up, the search's own nets and stretches stand in for them.
    """
    # A fold's rows may cover less than the stress test's range, so failing that is no veto.
    if len(folds) > policy.LATER_FOLDS_KEPT:  # more folds, so fewer nets in each
        trainer = replace(trainer, n_nets=trainer.n_nets or policy.FEWEST_NETS)
    trainers = trainer, replace(trainer, stress=None)
    committees: list[list[Member]] = []
    for i, (train, _) in enumerate(folds):
        with progress.stage("", i / len(folds), (i + 1) / len(folds)):
            tries = (each.fresh(recipes, train) for each in trainers if not each.deadline.check())
            committees.append(next(filter(None, tries), []))
    if trainer.deadline.check():
        return recipes[0].tested, []
    if not all(committees):
        return (), []
    pairs = zip(committees, folds, strict=True)
    return [Tested(mean_net(members), test) for members, (_, test) in pairs], committees[0]
