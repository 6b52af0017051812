"""The course of a race: cheap candidates first, which show what the costly ones must do."""

from collections.abc import Sequence
from dataclasses import replace

from shallownet import progress
from shallownet.errors import InputError
from shallownet.families.candidate import Candidate, Risk
from shallownet.families.scores.candidates import has_tied_inputs
from shallownet.families.table import transforms
from shallownet.families.trend import AboutALine
from shallownet.fitting.monitor import Deadline
from shallownet.selection import policy
from shallownet.selection.candidates import baseline, candidates_for, on_scale, size_of, with_scores
from shallownet.selection.leaderboard import leaderboard
from shallownet.selection.race import Entry, OverBudget, Race
from shallownet.validation.cross_validation import cross_validate


def run_race(race: Race, deadline: Deadline, extra: Sequence[Candidate] = ()) -> Entry:
    """Race the candidates that the rules allow, and the `extra` ones as they are.

    Returns the entry of the linear baseline, which meets every fold.
    """
    size = size_of(race.table)
    candidates = candidates_for(race.rules, size)
    if race.rules.is_free and has_tied_inputs(race.table):
        candidates = with_scores(candidates, race.rules, size)
    nominees = [candidate for candidate in candidates if candidate.nominated]
    candidates = [candidate for candidate in candidates if not candidate.nominated]
    scales = _scales(race, candidates)
    compares = len(candidates) + len(extra) > 1
    n_folds = race.folds_for(policy.ENOUGH_TO_CHOOSE if compares else policy.ENOUGH_TO_ESTIMATE)
    line = baseline(race.rules, size)
    twins = [c for c in candidates if c.name == line.name and "none" in scales]
    first = race.entry(twins[0] if twins else line, contends=False)
    cheap = [
        race.entry(on_scale(candidate, scale))
        for scale in scales
        for candidate in candidates
        if not candidate.costly and (scale == "none" or _suits_a_scale(candidate))
        if not (candidate is first.candidate and scale == "none")
    ]
    with progress.stage("", 0, 0.15):
        race.run([first], n_folds, deadline)
        first.contends = bool(twins)
        race.run(cheap, min(n_folds, race.folds_for(policy.ENOUGH_FOR_A_SCALE)), deadline)
    apart = _run_apart(race, nominees, n_folds, deadline) if "none" in scales else []
    if race.running and race.least_loss(apart) < policy.SOLVED:
        race.entries[:0], apart = apart, []
    if _solved(race):  # so far
        race.run([], n_folds, deadline)
    if not _solved(race):
        _post(race)
        scale = _best_scale(race, scales) if race.running else scales[0]
        costly = [on_scale(candidate, scale) for candidate in candidates if candidate.costly]
        if scale == "none" and _grows_with_the_tails(race, first):
            costly = [AboutALine.of(c) if c.blends and type(c) is Candidate else c for c in costly]
        if race.contenders and race.unexplained(race.contenders) > policy.ROUGH:
            costly = [candidate for candidate in costly if candidate.risk < Risk.MANY_TERMS]
        few = min(n_folds, race.folds_for(policy.ENOUGH_TO_ESTIMATE))
        with progress.stage("", 0.15, 0.55):
            race.run([race.entry(candidate) for candidate in (*costly, *extra)], few, deadline)
        _post(race)
        with progress.stage("", 0.55, 1):
            race.run([], _train_longer(race, n_folds, deadline), deadline)
    race.entries[:0] = apart
    if not race.contenders:
        failures = [entry.failure for entry in race.entries if entry.contends and entry.failure]
        if race.rules.max_bytes:
            raise OverBudget(f"No model of these inputs fits in {race.rules.max_bytes:,} bytes.")
        if not failures:
            raise InputError("None of these families suits a table of this size. Add another.")
        raise failures[0]
    return first


def _run_apart(
    race: Race, nominees: list[Candidate], n_folds: int, deadline: Deadline
) -> list[Entry]:
    """Those that pass their quick test and finish the folds. Kept out of the race until its end,
    they can't make another candidate drop out, or change its scale or its training."""
    if deadline.check() is not None:
        return []
    entries = [race.entry(c) for c in nominees if c.nominated and c.nominated(race.table)]
    cross_validate(entries, race.folds[:n_folds], deadline.share(policy.NOMINEES_SHARE))
    return [entry for entry in entries if len(entry.fits) == n_folds]


def _suits_a_scale(candidate: Candidate) -> bool:
    """Transformed back, a line grows without bound, and one far row would spoil its blend."""
    if candidate.searched:
        return False
    return candidate.risk > Risk.CONSTANT and not candidate.blends


def _post(race: Race) -> None:
    if race.contenders:
        progress.standings(leaderboard(race))


def _scales(race: Race, candidates: list[Candidate]) -> list[str]:
    """A line or polynomial that was asked for by name is fitted to the target as it is."""
    if race.rules.transform != "auto":
        return [race.rules.transform]
    flexible = any(c.costly and c.risk < Risk.MANY_TERMS for c in candidates)
    if race.table.classify or race.rules.streamed or not flexible:
        return ["none"]
    return ["none", *transforms.worth_trying(race.table.data.y)]


def _solved(race: Race) -> bool:
    return race.least_loss(race.contenders) < policy.SOLVED


def _best_scale(race: Race, scales: list[str]) -> str:
    """A transform must make the errors more even, without making the cheap fits much worse."""
    if len(scales) == 1:
        return scales[0]
    scorer, scale = race.scorer(), scales[1]
    # A search for terms is too unsteady on few rows to settle the scale of all the others.
    judges = [entry for entry in race.running if entry.candidate.known_form] or race.running
    outputs = min((entry.outputs(scorer.n_folds) for entry in judges), key=scorer.loss)
    before, after = (transforms.misfit(name, scorer.data.y, outputs) for name in scales)
    if (before - after) * scorer.n_units <= policy.EVIDENCE_FOR_TRANSFORM:
        return "none"
    if not any(entry.candidate.transform == scale for entry in race.entries):
        return scale
    plain, scaled = (
        race.least_loss([entry for entry in judges if entry.candidate.transform == name])
        for name in scales
    )
    return scale if scaled <= policy.PRICE_OF_TRANSFORM * plain else "none"


def _grows_with_the_tails(race: Race, line: Entry) -> bool:
    """Whether the plain `line` is far better than one on inputs whose long tails are drawn in."""
    for entry in race.entries if race.table.layouts["compressed"].tails else ():
        count = min(len(entry.fits), len(line.fits))
        if entry.candidate.inputs == "compressed" and count and not race.table.classify:
            plain, compressed = (race.scorer(count).loss(e.outputs(count)) for e in (line, entry))
            return compressed > policy.MISLED * plain
    return False


def _train_longer(race: Race, n_folds: int, deadline: Deadline) -> int:
    """With little noise, a few quick steps say little of what a network can reach.

    Returns the folds that are worth running: no further ones if they are slow, and the final fit
    will start afresh.
    """
    best = race.unexplained(race.contenders)
    if not policy.SOLVED < best < policy.LITTLE_NOISE:
        return n_folds
    for entry in list(race.entries):
        thorough = entry.candidate.thorough
        if thorough is None or not entry.fits or deadline.check() or _at_the_noise(race, entry):
            continue
        candidate = _on_the_better_inputs(race, entry, deadline)
        longer = race.entry(candidate, thorough(best < policy.NOISE_FREE))
        if best < policy.SLOW_TO_LEARN:
            longer.learns_slowly, n_folds = True, race.n_folds
        race.succeed(entry, longer, n_folds, deadline)
    return n_folds


def _on_the_better_inputs(race: Race, entry: Entry, deadline: Deadline) -> Candidate:
    """Drawing in an input's long tail is a guess. It is undone where a net does better without."""
    if entry.candidate.inputs != "compressed" or not race.table.layouts["compressed"].tails:
        return entry.candidate
    count = min(len(entry.fits), race.folds_for(policy.ENOUGH_TO_ESTIMATE))
    plain = race.entry(replace(entry.candidate, inputs="uncompressed"), entry.settings)
    cross_validate([plain], race.folds[:count], deadline.share(0.2), race.rules.n_jobs)
    if len(plain.fits) < count:
        return entry.candidate
    with_it, without = (race.scorer(count).loss(own.outputs(count)) for own in (entry, plain))
    return plain.candidate if policy.SAME_ERROR * without < with_it else entry.candidate


def _at_the_noise(race: Race, entry: Entry) -> bool:
    """Whether its training has stalled, at the error that the RBF network ends at too."""
    losses, count = (
        entry.fits[0].fitted.estimator.history_["loss"],
        min(len(entry.fits), race.n_folds),
    )
    stalled = losses[-1] > (1 - policy.STALLED) * losses[len(losses) // 2]
    own = race.scorer(count).loss(entry.outputs(count))
    rival = race.least_loss([other for other in race.running if other.candidate.knows_gaps])
    return bool(stalled and own / policy.SAME_ERROR < rival < own * policy.SAME_ERROR)
