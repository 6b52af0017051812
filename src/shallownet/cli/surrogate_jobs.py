"""From those commands' options to a call of `shallownet.surrogate`, and from its result to text."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import shallownet as sn
from shallownet.cli.console import note, reading_options, show, show_json, tell
from shallownet.cli.figures import check_figure_path, write_figure
from shallownet.errors import InputError, notices_to
from shallownet.files import check_distinct


def design(options: Namespace) -> None:
    if not (bounds := _bounds(options.bounds)):
        raise InputError("Give the inputs, as in --bounds gap=1.5:6 alloy=Al,Cu.")
    _check_files(options, [], "plan", _is_unfilled(options.out, [*bounds], options.outputs))
    plan = sn.design(
        bounds,
        options.runs,
        terms=options.terms,
        outputs=options.outputs,
        subject_to=options.subject_to,
        whole=options.whole or (),
        log=options.log,
        replicates=options.replicates,
        center_points=options.center_points,
        random_state=options.seed,
    )
    _write(plan, options.out)


def suggest(options: Namespace) -> None:
    from shallownet.surrogate.sheet import append_runs, read_runs
    from shallownet.surrogate.suggestion import with_expectations

    if options.append and options.out:
        raise InputError("Choose either --append or --out.")
    runs = read_runs(options.data, **reading_options(options))
    _check_files(options, [options.data], "plan", _is_unfilled(options.out, [*runs], None))
    new = sn.suggest(
        runs,
        options.runs,
        minimize=options.minimize,
        maximize=options.maximize,
        subject_to=options.subject_to,
        targets=options.target,
        inputs=options.inputs,
        log=options.log,
        **_space(options),
    )
    explained = with_expectations(new).to_string(index=False)
    if options.append:
        append_runs(options.data, new, **reading_options(options))
        show(f"{explained}\nAdded to {options.data}.")
    else:
        _write(new.reindex(columns=runs.columns), options.out)
        # Without --out, stdout is the table itself.
        (show if options.out else tell)(explained)
    note(new.attrs["summary"])


def optimize(options: Namespace) -> None:
    from shallownet.surrogate import Front

    if options.plot and len(options.minimize + options.maximize) != 2:
        raise InputError("--plot draws a Pareto front, which needs two objectives.")
    inputs = [options.model, *filter(None, [options.data])]
    _check_files(options, inputs, "optimum", lambda names: names[-1] == "binding")
    result = sn.optimize(
        options.model,
        options.minimize,
        options.maximize,
        hit=_pairs(options.hit),
        subject_to=options.subject_to,
        confidence=options.confidence,
        extrapolate=options.extrapolate,
        n_points=options.points,
        log=options.log,
        data=options.data,
        **_space(options),
    )
    if options.out:
        _write((result if isinstance(result, Front) else Front([result])).table, options.out)
    _draw(options.plot, "front", result)
    _show(options, str(result), asdict(result))


def sensitivity(options: Namespace) -> None:
    from shallownet.surrogate.results import spaced

    inputs = [options.model, *filter(None, [options.data])]
    _check_files(options, inputs, "table of indices", lambda names: names[-1] == "total_error")
    indices = sn.sensitivity(
        options.model,
        target=options.target,
        independent=options.independent,
        data=options.data,
        **_space(options),
    )
    if options.out:
        _write(indices.reset_index(), options.out)
    targets = list(indices.index.unique("target")) if indices.index.nlevels > 1 else []
    is_curve = bool(targets) and "positions" in indices.attrs
    _draw(options.plot, "sensitivity", indices, [] if is_curve else targets)
    shown = indices.loc[list(spaced(targets))] if is_curve else indices
    text = (
        "Shares of the variance: `first` is an input alone, and `total` with its interactions.\n"
        + shown.to_string(float_format="{:.3f}".format)
    )
    _show(options, text, {"indices": indices.reset_index()})


def propagate(options: Namespace) -> None:
    _check_files(options, [options.model])
    result = sn.propagate(
        options.model,
        _pairs(options.at),
        _pairs(options.sd),
        uniform=_pairs(options.uniform),
        spec=options.spec,
        random_state=options.seed,
    )
    _draw(options.plot, "propagation", result, result.shown)
    document = {name: getattr(result, name) for name in ("share", "share_range", "shares")}
    document["summary"] = result.summary.to_dict("index")
    _show(options, str(result), document | {"contributions": result.contributions.to_dict()})


def invert(options: Namespace) -> None:
    from shallownet.surrogate.arguments import numeric_model
    from shallownet.surrogate.readings import read_readings

    if bool(options.data) == bool(options.reading):
        raise InputError("Give either a table of readings, or --reading with their values.")
    inputs = [options.model, *filter(None, [options.data])]
    _check_files(options, inputs, "inversion", lambda names: names[-2:] == ["solutions", "note"])
    model = numeric_model(options.model)
    table = sn.invert(
        model,
        options.reading or read_readings(options.data, model, **reading_options(options)),
        options.solve_for,
        target=options.target,
        fixed=_pairs(options.fixed),
        bounds=_bounds(options.bounds),
        level=options.interval,
        by=options.by,
    )
    _write(table, options.out)


def detection_limits(options: Namespace) -> None:
    limits = sn.detection_limits(
        options.model,
        options.solve_for,
        target=options.target,
        fixed=_pairs(options.fixed),
        blank=options.blank,
    )
    _show(options, str(limits), asdict(limits))


def _pairs(texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise InputError(f"Expected NAME=VALUE with no spaces around =, but got {text!r}.")
        if name in pairs:
            raise InputError(f"{name!r} is given twice.")
        pairs[name] = value
    return pairs


def _bounds(texts: Sequence[str]) -> dict[str, Any]:
    """LOW:HIGH becomes a pair, and a,b,c a set of numbers or a list of categories."""
    bounds: dict[str, Any] = {}
    for name, text in _pairs(texts).items():
        parts = [part.strip() for part in text.split(":" if ":" in text else ",")]
        numbers = None
        with suppress(ValueError):
            numbers = [float(part) for part in parts]
        meant_as_range = ":" in text or (len(parts) == 1 and not text[0].isalpha())
        if meant_as_range and len(numbers or ()) != 2:
            raise InputError(f"Write the range of {name!r} as LOW:HIGH, not {text!r}.")
        bounds[name] = parts if not numbers else tuple(numbers) if ":" in text else set(numbers)
    return bounds


def _space(options: Namespace) -> dict[str, Any]:
    limits = {"bounds": _bounds(options.bounds), "fixed": _pairs(options.fixed)}
    return limits | {"whole": options.whole, "random_state": options.seed}


def _is_unfilled(
    path: str, columns: list[str], outputs: list[str] | None
) -> Callable[[list[str]], bool]:
    """A plan with results in it is the user's work, and no longer just an earlier output."""

    def is_earlier(names: list[str]) -> bool:
        if names != [*columns, *(outputs or ())]:
            return False
        with notices_to(None), suppress(InputError):
            cells = sn.read_table(path, text=names)
            empty = cells.isna().all()
            if outputs is not None:
                return bool(empty[outputs].all())
            return bool(empty.iloc[-1] and cells.loc[:, ~empty].notna().all(axis=None))
        return False

    return is_earlier


def _check_files(
    options: Namespace, inputs: list[str], kind: str = "", is_earlier: Any = None
) -> None:
    from shallownet.workflow.outputs import check_table_path

    out, plot = getattr(options, "out", None), getattr(options, "plot", None)
    check_distinct([out, plot], inputs)
    if out:
        check_table_path(out, kind, is_earlier, options.force)
    if plot:
        check_figure_path(plot, options.force)


def _write(table: Any, path: str | None) -> None:
    from shallownet.workflow.outputs import write_csv, write_table

    if path:
        write_table([table], path)
    else:
        sys.stdout.flush()
        write_csv([table], sys.stdout.buffer)


def _draw(path: str | None, kind: str, result: Any, targets: Sequence[str] = ()) -> None:
    """One panel, or one for each target."""
    if not path:
        return
    from matplotlib.figure import Figure

    from shallownet.plots import surrogate as plots

    across = min(len(targets), 3) or 1
    down = -(-len(targets) // across) or 1
    figure = Figure(figsize=(1.5 + 3.5 * across, 3.4 * down), layout="constrained")
    for i, named in enumerate([[each] for each in targets] or [[]]):
        getattr(plots, kind)(result, *named, ax=figure.add_subplot(down, across, i + 1))
    write_figure(figure, path)


def _show(options: Namespace, text: str, document: dict[str, Any]) -> None:
    from shallownet.workflow.wording import plain

    if options.json:
        show_json(plain(document))
    else:
        show(text)
