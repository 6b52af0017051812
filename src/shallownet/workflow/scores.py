"""Predictions held against known answers: errors, bias and coverage, overall and by part."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shallownet.errors import notice
from shallownet.functions import Model
from shallownet.functions.classes import ClassFigures
from shallownet.functions.inputs import category_text
from shallownet.summary import class_labels
from shallownet.workflow.evaluated import Evaluation
from shallownet.workflow.prediction import probability_columns

if TYPE_CHECKING:
    from shallownet.validation.classes import ClassRows


# Bands of confidence in the predicted class, finer where most predictions fall.
_CONFIDENCE = (0.0, 0.6, 0.7, 0.8, 0.9, 0.97, 1.0)


def scored(
    model: Model,
    actual: pd.DataFrame,
    predicted: pd.DataFrame,
    level: float | None = None,
    parts: pd.Series | None = None,
    weights: pd.Series | None = None,
    flags: pd.DataFrame | None = None,
) -> Evaluation:
    """The figures for rows without gaps. All the tables share one index.

    Args:
        model: whose claims they are compared with.
        actual: a column for each target.
        predicted: TARGET_predicted, and with a `level` also TARGET_lower and TARGET_upper.
        level: that of the limits.
        parts: the part that each row belongs to, as `periods.parts_of` gives it.
        weights: how much each row counts, as in the fit. Without them, the claim is unweighted.
        flags: a column for each reason for a flag.
    """
    weighted = weights is not None
    weights = pd.Series(1.0, actual.index) if weights is None else weights
    flags = pd.DataFrame(index=actual.index) if flags is None else flags
    classify = model.classes is not None
    class_rows = _class_rows(model, actual.iloc[:, 0], predicted, weights) if classify else None
    by_target = {}
    for name, values in actual.items():
        guess = predicted[f"{name}_predicted"]
        if class_rows is not None:
            wrong = guess.map(category_text) != values
            by_target[name] = pd.DataFrame({"loss": wrong, "cost": class_rows.costs(model.rule)})
            continue
        by_target[name] = pd.DataFrame({"loss": (guess - values) ** 2, "bias": guess - values})
        if level is not None:
            limits = predicted[f"{name}_lower"], predicted[f"{name}_upper"]
            by_target[name]["coverage"] = values.between(*limits).where(values.notna())

    def figures(names: list[str], rows: Any) -> dict[str, Any]:
        # A curve may lack points.
        each = pd.concat([by_target[name].loc[rows].astype(float) for name in names])
        each = each.groupby(level=0, sort=False).mean().dropna(subset="loss")
        share = weights[each.index] / weights[each.index].sum()
        mean = each.mul(share, axis=0).sum()
        stderr = np.sqrt((each.sub(mean).mul(share, axis=0) ** 2).sum())
        error = mean["loss"] if classify else mean["loss"] ** 0.5
        # Biases in different units have no mean.
        signed = not classify and (len(names) == 1 or model.positions is not None)
        found = {
            "rows": len(each),
            "error": error,
            "error_stderr": stderr["loss"] / (1 if classify or not error else 2 * error),
            "bias": mean["bias"] if signed else None,
            "bias_stderr": stderr["bias"] if signed else None,
            "coverage": each["coverage"].mean() if "coverage" in each else None,
            "flagged": int(flags.loc[rows].any(axis=1).sum()),
        }
        if class_rows is not None:
            found["classes"] = class_rows[actual.index.get_indexer(rows)].figures(model.rule)
            found["cost_stderr"] = stderr["cost"]
        return found

    names, table, by_part = list(actual), None, {}
    if parts is not None:
        told = [[name] for name in names] if model.positions is None else [names]
        table = pd.DataFrame(
            {"part": str(part), **({"target": own[0]} if len(told) > 1 else {})}
            | figures(own, rows.index)
            for part, rows in parts.groupby(parts, observed=True)
            for own in told
        )
        if classify:
            by_part = dict(zip(table["part"], table.pop("classes"), strict=True))
            columns = pd.DataFrame(_class_columns(model, own) for own in by_part.values())
            table = pd.concat([table, columns], axis=1)
    whole = figures(names, actual.index)
    return Evaluation(
        model,
        **whole,
        level=level,
        flags={key: int(count) for key, count in flags.sum().items()},
        by_target={n: whole if len(names) == 1 else figures([n], actual.index) for n in names},
        by_name=None if parts is None else str(parts.name),
        by=table,
        weighted=weighted,
        classes_by_part=by_part,
        **(_classes(model, actual.iloc[:, 0], predicted, weights) if classify else {}),
    )


def _class_rows(
    model: Model, actual: pd.Series, predicted: pd.DataFrame, weights: pd.Series
) -> "ClassRows":
    from shallownet.validation.classes import ClassRows  # which loads scikit-learn

    labels = pd.Index(class_labels(model))
    if model.probabilities:
        outputs = predicted[probability_columns(model)].to_numpy(float)
    else:
        outputs = np.eye(len(labels))[labels.get_indexer(predicted.iloc[:, 0].map(category_text))]
    return ClassRows(outputs, labels.get_indexer(actual), weights.to_numpy(), model.probabilities)


def _class_columns(model: Model, figures: ClassFigures) -> dict[str, float | None]:
    columns: dict[str, float | None] = {"cost": figures.cost, "auc": figures.auc}
    for j, label in enumerate(class_labels(model)):
        columns |= {
            f"recall_{label}": figures.recall[j],
            f"precision_{label}": figures.precision[j],
        }
    return columns


def _classes(
    model: Model, actual: pd.Series, predicted: pd.DataFrame, weights: pd.Series
) -> dict[str, Any]:
    """The confusion matrix, and how often the model is right at each level of confidence."""
    labels = class_labels(model)
    guess = predicted.iloc[:, 0].map(category_text)
    if unseen := sorted(set(actual) - set(labels)):
        notice(f"The model doesn't know the class {', '.join(map(repr, unseen[:8]))}.")
    confusion = pd.crosstab(actual.rename("actual"), guess.rename("predicted"))
    found = {"confusion": confusion.reindex(index=labels + unseen, columns=labels, fill_value=0)}
    if model.probabilities:
        sure = predicted.iloc[:, 1:].max(axis=1).astype(float).clip(upper=1)
        likeliest = np.array(labels)[predicted.iloc[:, 1:].to_numpy(float).argmax(axis=1)]
        terms = pd.DataFrame({"confidence": sure, "accuracy": actual == likeliest, "mass": 1})
        bands = terms.astype(float).mul(weights, axis=0).assign(rows=1)
        sums = bands.groupby(pd.cut(sure, _CONFIDENCE), observed=True).sum()
        means = sums[["confidence", "accuracy"]].div(sums["mass"], axis=0)
        found["calibration"] = means.assign(rows=sums["rows"]).reset_index(drop=True)
    return found
