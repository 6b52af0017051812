"""How a classifier picks a class: by costs, a threshold or a recall."""

from typing import Any

from nicegui import ui

from shallownet.app import grids, store, typed
from shallownet.app import widgets as w
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.records import Claim, Upload
from shallownet.app.steps.fit import again
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.functions import Model
from shallownet.functions.classes import COSTS, RECALL, RULE_OPTIONS, THRESHOLD, class_of_interest
from shallownet.summary import class_labels

_MOST_CLASSES = 40
_ANY = {"": "the likeliest class", COSTS: "the cost of a miss"}
_OF_TWO = {THRESHOLD: "a threshold", RECALL: "the recall that is needed"}
_PERCENTAGES = {THRESHOLD: "Threshold, in %", RECALL: "Recall, in %"}


def rule_card(space: Workspace, fit: KeptFit, model: Model) -> None:
    form, labels = fit.form, class_labels(model)
    if "rule" not in form:
        form.update(_form_of(model))

    def boxes() -> None:
        with w.fields().classes("wide"):
            if form["rule"] == COSTS:
                for label in labels[:_MOST_CLASSES]:
                    w.box(f"Cost of missing {label}", form, f"cost {label}", "1")
            elif form["rule"]:
                w.menu("For the class", {label: label for label in labels}, form, "class")
                w.box(_PERCENTAGES[form["rule"]], form, form["rule"])

    def question() -> tuple[Any, ...] | None:
        rule = _rule(form, labels)
        return (
            None if rule is None or rule == _rule(_form_of(model), labels) else (fit.folder, rule)
        )

    def show(claim: Claim) -> None:
        w.scores(claim.scores)
        for table in claim.tables:
            grids.text_table(table)
        w.notes(claim.remarks[:1] or [claim.explanation])
        text = "Keep this rule" if fit.request is None else "Refit with this rule"
        w.button(text, keep, main=True).classes("alone")

    async def keep() -> None:
        rule = _rule(form, labels) or {}
        if fit.request is not None:
            again(space, fit, dict.fromkeys(RULE_OPTIONS) | rule)
            return
        name = f"{fit.record.file.rpartition('.')[0]}_decided.json"
        await space.open_model(Upload(fit.folder / store.MODEL, name), {}, rule).wait()
        ui.navigate.reload()

    about = "If one mistake costs more than another, the likeliest class is not the best answer."
    with w.card("Costs and the threshold", about):
        menu = w.menu("Pick by", _ANY | (_OF_TWO if len(labels) == 2 else {}), form, "rule")
        menu.classes("which").on_value_change(w.when(lambda: form["rule"], boxes))
        ask(space.quick, "using.decide", fit.uses, question, show)


def _form_of(model: Model) -> dict[str, Any]:
    """The form as it stands for the model's own rule."""
    rule, claim = model.rule, model.assessment
    sizes = claim.classes.rows if claim and claim.classes else None
    form = {"rule": "", "class": class_labels(model)[class_of_interest(model.classes, rule, sizes)]}
    if rule is None:
        return form
    for label, value in rule.given.items():
        if rule.option == COSTS:
            form[f"cost {label}"] = grids.cell(value)
        else:
            form[rule.option] = grids.cell(100 * value)
    return form | {"rule": rule.option}


def _rule(form: w.Form, labels: list[str]) -> dict[str, Any] | None:
    """The arguments of `decide`, or None while a number is lacking."""
    option = form["rule"]
    if not option:
        return {}
    if option == COSTS:
        costs = {c: typed.optional(form.get(f"cost {c}"), f"Cost of missing {c}") for c in labels}
        given = {label: cost for label, cost in costs.items() if cost is not None}
        return {COSTS: given} if given else None
    if (percent := typed.optional(form.get(option), _PERCENTAGES[option])) is None:
        return None
    if not 0 < percent <= 100:
        raise InputError(f"{_PERCENTAGES[option]}: Type a number above 0, and up to 100.")
    return {option: {form["class"]: float(f"{percent / 100:.12g}")}}
