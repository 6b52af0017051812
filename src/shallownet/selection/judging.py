"""What a comparison knows about its model, as the record that the checks read."""

from dataclasses import replace

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.record import FitRecord, KnownForm, guesses
from shallownet.diagnostics.rivals import MAX_ROWS, Rivals, quick_rivals
from shallownet.diagnostics.samples import at_most
from shallownet.families.candidate import Risk
from shallownet.families.table.fit import Fitted
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Model
from shallownet.selection.comparison import Comparison, Result
from shallownet.validation.drift import aged
from shallownet.validation.probabilities import correction

_ONE_DEVIATION = 0.68


def as_used(comparison: Comparison, model: Model, outputs: Array) -> Array:
    """Held-out outputs, calibrated as the model's are, or with the drift that its use will add."""
    data = comparison.sample.data
    if model.classes is not None and model.probabilities:
        return np.clip(correction(outputs, data[comparison.held_out])(outputs), 0.0, 1.0)
    if model.classes is not None or data.order is None:
        return outputs
    return aged(outputs, data, comparison.folds, data.y - model.function(data.X))


def record_of(
    comparison: Comparison, fits: list[Fitted], model: Model, rivals: Rivals | None
) -> FitRecord:
    """`fits` are the comparison's final ones, and `model` is them, calibrated."""
    table, held_out, baseline = comparison.sample, comparison.held_out, comparison.baseline
    seen = at_most(MAX_ROWS, np.arange(len(table)), np.random.default_rng(0))
    forms = tuple(_form(fit, result) for fit, result in zip(fits, comparison.results, strict=True))
    record = FitRecord(
        table,
        held_out,
        as_used(comparison, model, comparison.final_outputs(fits)),
        guesses(table.data, comparison.folds),
        seen,
        Fitted(None, model).outputs(table, seen),
        rivals,
        baseline=None if baseline is None else as_used(comparison, model, baseline),
        forms=forms,
    )
    if (curves := comparison.rules.curves) is not None:
        record = record.about(curves.mean_at(table.data.X[:, curves.column])[:, None])
    if model.uncertainty is None:
        return record
    rows = np.union1d(seen, held_out)
    # Without a link, least squares takes the noise to be the same everywhere.
    assumed = np.ones(table.data.y.shape)
    if model.uncertainty.link_stages:
        assumed = _deviations(fits[0].model, table.data.X, rows)
    for j, fit in enumerate(fits):
        if fit.noise_law is not None:
            assumed[:, j] = fit.noise_law.deviations(fit.outputs(table)[:, 0])
    deviations = _deviations(model, table.data.X, rows)
    for j, form in enumerate(forms):
        if form is not None and form.searched:  # it has weighted its rows by their noise
            assumed[:, j] = deviations[:, j]
    return replace(record, deviations=deviations, assumed=assumed)


def rivals_of(comparison: Comparison, deadline: Deadline) -> Rivals | None:
    """If all families raced, the flexible ones are the rivals. Otherwise quick ones are fitted."""
    rules, n_folds = comparison.rules, len(comparison.folds)
    if rules.families is not None or rules.only is not None:
        return quick_rivals(comparison.sample, comparison.folds, deadline)
    best = []
    for result in comparison.results:
        race, solved = result.race, not any(e.candidate.costly for e in result.race.entries)
        if not (solved or any(entry.candidate.costly and entry.fits for entry in race.entries)):
            return None
        others = [e for e in race.contenders if e.candidate.risk < Risk.MANY_TERMS]
        rival = min(others or race.contenders, key=lambda entry: race.least_loss([entry]))
        best.append(rival.outputs(n_folds))
    return Rivals(comparison.held_out, [np.hstack(best)])


def _form(fitted: Fitted, result: Result) -> KnownForm | None:
    lead, rough = result.choice.lead.candidate, fitted.model.uncertainty
    if len(result.choice.members) > 1 or not lead.known_form or lead.transform != "none":
        return None
    if result.race.table.classify:
        return None
    estimator = fitted.estimator
    n_parameters = len(getattr(estimator, "params_", ())) or getattr(estimator, "rank_", 0)
    if rough is not None and rough.dof is not None and not n_parameters:
        n_parameters = max(len(result.race.table) - rough.dof, 0)
    # Terms that the race brought in, such as products of categories, are none of the user's.
    undetermined = (
        getattr(estimator, "undetermined_", ()) if result.race.rules.form_is_given else ()
    )
    named = tuple(name for name in undetermined if "=" not in name)
    claims_a_law = lead.searched and result.race.rules.form_is_given
    return KnownForm(n_parameters, named, lead.searched, claims_a_law)


def _deviations(model: Model, X: Array, rows: Array) -> Array:
    """(n, k) half widths of the limits, measured at these rows. Others have the median."""
    with np.errstate(all="ignore"):
        lower, upper = np.hsplit(np.nan_to_num(model.limits(_ONE_DEVIATION)(X[rows])), 2)
    deviations = np.tile(np.median(upper - lower, axis=0) / 2, (len(X), 1))
    deviations[rows] = (upper - lower) / 2
    return deviations
