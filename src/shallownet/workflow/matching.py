"""Which columns of a table an imported model means, since it came without names."""

from typing import Any

import pandas as pd

from shallownet.errors import InputError, notice
from shallownet.formats.naming import named
from shallownet.functions import Model
from shallownet.functions.inputs import default_names
from shallownet.tables.cells import counted, listed
from shallownet.tables.names import columns_named


def matched(model: Model, table: pd.DataFrame) -> Model:
    """The model, with the table's names in place of any placeholders that the table lacks.

    Its inputs are then the first columns and its targets the last. A network that gives class
    probabilities becomes a classifier, if the table has one column of labels for them.
    """
    if model.recipe is not None:
        return model
    columns = [str(name) for name in table.columns]
    inputs = [each.name for each in (model.dynamics.inputs if model.dynamics else model.inputs)]
    d, k = len(inputs), len(model.targets)
    may_label = model.classes is None and model.probabilities
    found = {name: columns_named(name, columns) for name in (*inputs, *model.targets)}
    has_targets = all(found[name] for name in model.targets)
    if not all(found[name] for name in inputs):
        if model.by_name:
            return model  # whoever reads the rows names the missing column
        taken = [found[name][0] for name in model.targets] if has_targets else []
        inputs = [name for name in columns if name not in taken]
        if len(columns) != d + k and not (may_label and len(columns) == d + 1):
            raise InputError(
                f"The model has no names for its columns, so the table must hold exactly its "
                f"{counted(d, 'input')} and then its {counted(k, 'target')}, but it has "
                f"{counted(len(columns), 'column')}. Name them: import with --inputs and --target."
            )
        inputs = inputs[:d]
        notice(f"The model's inputs have no names, so they are taken to be {listed(inputs)}.")
    else:
        inputs = [found[name][0] for name in inputs] if not model.by_name else inputs
    if has_targets or model.targets not in (("y",), default_names(k, "y")):
        return named(model, inputs)
    used = {own for name in inputs for own in columns_named(name, columns)}
    rest = [name for name in columns if name not in used]
    has_labels = may_label and bool(rest) and not _are_indicators(table[rest[-k:]], k)
    targets = rest[-1:] if has_labels else rest[-k:]
    if len(targets) < k and not has_labels:
        raise InputError(f"Beside the inputs, the table needs {counted(k, 'column')} of targets.")
    notice(f"The model's output has no name, so it is taken to be {listed(targets)}.")
    return named(model, inputs, targets, _classes(table[targets[0]], k) if has_labels else None)


def _are_indicators(columns: pd.DataFrame, k: int) -> bool:
    numbers = columns.select_dtypes(["number", "bool"]).dropna().astype(float)
    return bool(numbers.shape[1] == k and (numbers.sum(axis=1) - 1).abs().max() < 0.01)


def _classes(column: pd.Series, k: int) -> list[Any]:
    """In sorted order, as MATLAB's ind2vec, dummyvar and categorical have them."""
    labels: list[Any] = sorted(column.dropna().unique().tolist())
    fitting = [list(each) for each in (range(k), range(1, k + 1)) if set(labels) <= set(each)]
    if len(fitting) == 1 and column.dtype.kind != "b":
        labels = fitting[0]
    if len(labels) != k:
        raise InputError(
            f"The network has {k} outputs, but {column.name!r} has {len(labels):,} different "
            "labels. Name the class of each output: import with --classes."
        )
    notice(
        f"The outputs are taken to be the classes {listed(labels)}, in that order. If MATLAB had "
        "another, import with --classes."
    )
    return labels
