"""Fitting a new table as a saved model was fitted."""

from typing import Any

from shallownet.errors import InputError, notice, notices_to
from shallownet.files import PathLike
from shallownet.functions.classes import RULE_OPTIONS
from shallownet.tables.blocks import is_path
from shallownet.tables.source import read_source
from shallownet.text import figure
from shallownet.workflow.fitting import fit, following, suffix_of
from shallownet.workflow.options import LAYOUT, NOT_IN_RECIPE, Options
from shallownet.workflow.reading import model_from
from shallownet.workflow.study import Study


def refit(model: Any, data: Any, **changes: Any) -> Study:
    """Fit a new table as this model was fitted: the same targets, inputs and options.

    Args:
        model: a model file's path, a Model or a Study. An imported network has no recipe,
            and is trained further from its weights.
        data: the new table, as for `fit`.
        **changes: arguments of `fit`, which take the place of the recipe's.
    """
    earlier = model_from(model)
    recipe = dict(earlier.recipe or {})
    if earlier.rule is not None and not changes.keys() & RULE_OPTIONS:
        changes[earlier.rule.option] = earlier.rule.given
    if not recipe:
        from shallownet.workflow import imported

        return imported.refit(earlier, data, **changes)
    suffix = recipe.pop("suffix", None)
    dropped = [*NOT_IN_RECIPE, *RULE_OPTIONS, *(LAYOUT if suffix != suffix_of(data) else ())]
    try:
        kept = Options.of({key: value for key, value in recipe.items() if key not in dropped}).given
    except InputError as error:
        raise InputError(f"The model's recipe is damaged: {error}") from None
    kept = {key: value for key, value in kept.items() if key not in dropped}  # under any name
    kept |= changes
    if earlier.decimal == "," and is_path(data) and "decimal" not in kept:
        kept["decimal"] = _decimal_mark(data, kept)
    study = fit(data, **kept)
    if (claim := earlier.assessment) is not None:
        with following(changes.get("watcher"), study.notes):
            name, shown = "error", figure(claim.error, claim.metric)
            if earlier.rule is not None and claim.classes is not None:
                name, shown = "cost", figure(claim.classes.cost)
            notice(f"The earlier model's held-out {name} was {shown}.")
    return study


def _decimal_mark(path: PathLike, options: dict[str, Any]) -> str | None:
    """A comma, if that settles numbers such as 1.500, which the file itself leaves open."""
    layout = {name: options.get(name) for name in LAYOUT}
    with notices_to(None):
        alone, told = (
            read_source(path, columns=[], usual_decimal=mark, **layout) for mark in (None, ",")
        )
    return None if alone.equals(told) else ","
