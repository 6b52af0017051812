"""From the race's held-out predictions to a choice: the least risky model that is as good."""

from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.families.candidate import Risk
from shallownet.selection import policy
from shallownet.selection.race import Entry, Race
from shallownet.selection.scoring import Scorer
from shallownet.validation.drift import inputs_drift
from shallownet.validation.levels import erratic_part, few_levels


@dataclass(frozen=True, eq=False)
class Choice:
    """One entry, or a weighted mean of several, with its (n, k) held-out outputs."""

    members: dict[Entry, float]
    outputs: Array

    @property
    def name(self) -> str:
        return "blend" if len(self.members) > 1 else self.lead.name

    @property
    def lead(self) -> Entry:
        """The member with the most weight."""
        return next(iter(self.members))

    @property
    def risk(self) -> Risk:
        return max(entry.candidate.risk for entry in self.members)


class Chooser:
    """Weighs each contender and the blends of them. `best` has the least expected loss, and
    `choice` is the least risky option that is as good."""

    def __init__(self, race: Race) -> None:
        self.scorer = scorer = race.scorer()
        self.singles = {e: Choice({e: 1.0}, e.outputs(scorer.n_folds)) for e in race.contenders}
        self._erratic = _erratic_parts(race) if len(self.singles) > 1 else {}
        self._lead = policy.LEAD_UNDER_DRIFT if inputs_drift(race.table.data) else 1.0
        options = [*self.singles.values(), *_blends(self.singles, scorer)]
        self._loss = {option: self._expected_loss(option) for option in options}
        options = [option for option in options if not self._beats_its_blend_by_luck(option)]
        self.best = min(options, key=self._loss.__getitem__)
        as_good = [option for option in options if self._is_as_good(option)]
        least_risk = min(option.risk for option in as_good)
        safest = [option for option in as_good if option.risk == least_risk]
        # Polynomials come in order of their degree.
        in_order = least_risk not in (Risk.LEVELS_OFF, Risk.STEPS)
        self.choice = safest[0] if in_order else min(safest, key=self._loss.__getitem__)

    def substitute(self, entry: Entry) -> None:
        """Take another fit of the same form in place of the single choice."""
        earlier = self.choice.lead
        self.choice = self.singles[entry] = Choice({entry: 1.0}, entry.outputs(self.scorer.n_folds))
        if self._erratic:
            self._erratic[entry] = self._erratic[earlier]

    def why_not(self, entry: Entry) -> str:
        """Why a contender whose error is shown as lower was not chosen."""
        option, scorer = self.singles[entry], self.scorer
        if scorer.loss(option.outputs) > scorer.loss(self.choice.outputs):
            return "its probabilities are worse" if scorer.data.y.shape[1] > 1 else "worse overall"
        if self._between_levels(option) > self._between_levels(self.choice) + policy.EXACT:
            return "erratic between an input's levels"
        if option.risk == Risk.MANY_TERMS:
            return "too many terms for so small a lead"
        if scorer.data.order is not None and self.choice.risk <= Risk.LINEAR:
            return "its lead may not last on later rows"
        return "riskier, and its lead may be luck"

    def _expected_loss(self, option: Choice) -> float:
        loss = self.scorer.loss(option.outputs) + self._between_levels(option)
        return loss / policy.LEAD_OF_MANY_TERMS if option.risk == Risk.MANY_TERMS else loss

    def _between_levels(self, option: Choice) -> float:
        if not self._erratic:
            return 0.0
        parts = sum(share * self._erratic[entry] for entry, share in option.members.items())
        return policy.BETWEEN_LEVELS * float(np.mean(np.sum((parts / self.scorer.scale) ** 2, 1)))

    def _beats_its_blend_by_luck(self, option: Choice) -> bool:
        """The best of several members looks better than it is, and their mean does not."""
        if len(option.members) > 1 or not option.lead.candidate.blends:
            return False
        for blend, loss in self._loss.items():
            if len(blend.members) > 1 and blend.risk == option.risk:
                gap, error = self.scorer.gap(blend.outputs, option.outputs)
                if 0 < gap <= 2 * error and loss < policy.LUCKY_LEAD * self._loss[option]:
                    return True
        return False

    def _is_as_good(self, option: Choice) -> bool:
        gap, error = self.scorer.gap(option.outputs, self.best.outputs)
        loss, least = self._loss[option], self._loss[self.best]
        if loss - least < policy.EXACT:
            return True
        if self.scorer.data.order is not None and option.risk <= Risk.LINEAR:
            # On later rows doubt counts double, and a line's price has no cap.
            lead = self._lead if option.risk == Risk.LINEAR else 1.0
            return gap <= 2 * error or lead * loss <= least
        # An equation may have a pole just beyond the data, so it is worth no price.
        simple = option.risk <= Risk.FEW_TERMS and not option.lead.candidate.searched
        price = policy.PRICE_OF_SIMPLICITY if simple else policy.PRICE_OF_SMOOTHNESS
        return gap <= error and loss <= price**2 * least


def _erratic_parts(race: Race) -> dict[Entry, Array]:
    table = race.table
    if table.classify or not (levels := few_levels(table.inputs, table.data.X)):
        return {}
    return {
        entry: erratic_part(entry.fits[0].fitted.model.function, levels, table.data.X)
        for entry in race.contenders
    }


def _blends(singles: dict[Entry, Choice], scorer: Scorer) -> list[Choice]:
    """Of the smooth members, and of all."""
    if scorer.n_units < policy.FEWEST_TO_BLEND and len(scorer.rows) < 5 * policy.FEWEST_TO_BLEND:
        return []
    losses = {entry: scorer.loss(single.outputs) for entry, single in singles.items()}
    limit = policy.WORST_MEMBER * min(losses.values())
    members = [entry for entry in singles if entry.candidate.blends and losses[entry] <= limit]
    smooth = [entry for entry in members if entry.candidate.risk < Risk.STEPS]
    pools = [smooth, members] if len(smooth) < len(members) else [members]
    return [_blend(pool, scorer) for pool in pools if len(pool) > 1]


def _blend(pool: list[Entry], scorer: Scorer) -> Choice:
    """Each part of the held-out rows is blended with weights from the other parts, so that luck
    in the weights can't flatter the error."""
    outputs = np.array([entry.outputs(scorer.n_folds) for entry in pool])
    shares = _pruned(scorer.blend_weights(outputs))
    members = {pool[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable") if shares[i]}
    if len(members) == 1:
        return Choice(members, outputs[shares.argmax()])
    blended = np.empty(outputs.shape[1:])
    for held in scorer.parts:
        weights = _pruned(scorer.blend_weights(outputs, ~held))
        blended[held] = np.tensordot(weights, outputs[:, held], 1)
    return Choice(members, blended)


def _pruned(shares: Array) -> Array:
    kept = np.where(shares >= min(policy.LEAST_WEIGHT, shares.max()), shares, 0.0)
    return np.asarray(kept / kept.sum())
