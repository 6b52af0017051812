"""`shallownet explain`."""

import argparse
from typing import Any

import shallownet as sn
from shallownet.cli.console import (
    Commands,
    add_force_option,
    add_reading_options,
    note,
    reading_options,
    show,
    show_json,
)
from shallownet.cli.figures import check_figure_path, write_figure
from shallownet.errors import InputError
from shallownet.files import check_distinct

_LEADING = ["data_row", "explained", "mean_over_background", "prediction"]


def add_commands(commands: Commands) -> None:
    command = commands.add_parser(
        "explain",
        help="each input's share in a prediction",
        description="Splits the difference between a row's prediction and the mean prediction "
        "among the inputs, as Shapley values.",
    )
    add = command.add_argument
    add("model", help="a model file")
    add("data", help="a table with the model's inputs")
    add("--row", type=int, metavar="N", help="the data row (default: 1, or with --out all)")
    add("--of", metavar="NAME", help="a target or a class (default: the predicted class)")
    add("--background", metavar="TABLE", help="rows to compare with (default: a few examples)")
    add("--evaluations", type=int, metavar="N", help="for each row; more give closer shares")
    add("--out", metavar="FILE", help="write the shares to a .csv, .xlsx or .parquet file")
    add("--plot", metavar="FILE", help="draw one row's waterfall, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print the results as JSON")
    add_force_option(command)
    add_reading_options(command)
    command.set_defaults(run=_explain)


def _explain(options: argparse.Namespace) -> None:
    from shallownet.workflow.outputs import check_table_path, write_table

    sources = filter(None, [options.model, options.data, options.background])
    check_distinct([options.out, options.plot], sources)
    if options.out:
        check_table_path(options.out, "explanation", _is_earlier, options.force)
    if options.plot:
        check_figure_path(options.plot, options.force)
    row = 1 if options.row is None and (options.plot or not options.out) else options.row
    settings = {"of": options.of, "row": row, "evaluations": options.evaluations}
    shares = sn.explain(
        options.model, options.data, options.background, **settings, **reading_options(options)
    )
    details = shares.attrs.pop("rows")
    if not details:
        raise InputError("The model gives no prediction to explain. Choose another --row.")
    if options.out:
        write_table([_with_totals(shares, details)], options.out)
        note(f"Wrote the shares to {options.out}.")
    if options.json:
        show_json({"rows": [_document(shares, label, own) for label, own in details.items()]})
    elif row is not None:
        show(_text(row, shares.iloc[0], details[shares.index[0]]))
    if options.plot:
        from matplotlib.figure import Figure

        shares.attrs["rows"] = details
        figure = Figure(figsize=(6.4, 4.0), layout="constrained")
        sn.plots.waterfall(shares, ax=figure.add_subplot())
        write_figure(figure, options.plot)


def _is_earlier(names: list[str]) -> bool:
    return names[: len(_LEADING)] == _LEADING


def _with_totals(shares: Any, details: dict[int, Any]) -> Any:
    import pandas as pd

    rows = [
        (label + 1, *map(details.get(label, {}).get, ("subject", "mean", "prediction")))
        for label in shares.index
    ]
    return pd.DataFrame(rows, shares.index, _LEADING).join(shares.add_suffix("_share"))


def _document(shares: Any, label: int, own: dict[str, Any]) -> dict[str, Any]:
    by_input = {key: dict(zip(shares, own[key], strict=True)) for key in ("values", "errors")}
    return {"row": int(label) + 1, **own, "shares": shares.loc[label].to_dict(), **by_input}


def _text(row: int, shares: Any, own: dict[str, Any]) -> str:
    from shallownet.text import cell, table_text, wrapped

    heading, rows = ["input", "value", "share"], []
    for j in (-shares.abs()).to_numpy().argsort(kind="stable"):
        rows.append([shares.index[j], own["values"][j], f"{shares.iloc[j]:+.4g}"])
        if any(own["errors"]):
            rows[-1].append(f"{own['errors'][j]:.1g}")
    if any(own["errors"]):
        heading.append("std. error")
    title = (
        f"Row {row:,}: the {own['subject']} is {cell(own['prediction'])}, and its mean over the "
        f"background is {cell(own['mean'])}. The shares add up to the difference."
    )
    return f"{wrapped(title)}\n\n{table_text(heading, rows, words=False)}"
