"""Formula fits as a Study: their text, their table of parameters and their keys in JSON."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shallownet.families.equation.estimator import EquationRegressor
from shallownet.families.formula.estimator import FormulaRegressor
from shallownet.families.formula.summary import (
    cautions,
    heading_lines,
    interval_text,
    remark,
    significant_digits,
    summary,
)
from shallownet.files import PathLike
from shallownet.formats.export import equation
from shallownet.functions.inputs import category_text
from shallownet.tables.units import units_of
from shallownet.text import table_text
from shallownet.validation.uneven_noise import NoiseLaw
from shallownet.workflow.job import Job
from shallownet.workflow.options import Options
from shallownet.workflow.study import Study, check_report_path

Document = dict[str, Any]


class GroupedStudy(Study):
    """A formula that was fitted to each group on its own."""

    def report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a web page with each group's parameters, curve and profiler."""
        from shallownet.report import Findings
        from shallownet.report.groups import write_groups_report

        check_report_path(path, overwrite)
        job, data, groups = self.job, self.job.data, {}
        units = units_of(job.table) | job.given_units
        labels = data.kept.astype(object).map(category_text).agg(", ".join, axis=1)
        for label, fit in self.estimator.items():
            inputs = tuple(replace(e, unit=units.get(e.name, "")) for e in fit.model_.inputs)
            groups[label] = Findings(
                replace(fit.model_, inputs=inputs, target_units=(units.get(data.y.name, ""),)),
                data.X[labels == label],
                data.y[labels == label],
                source=Path(job.source or "").name,
                command=self.command if job.source else self.code,
                formula=self.details["formula"],
                residual_deviation=fit.residual_std_,
            )
        by = ", ".join(data.kept)
        write_groups_report(path, groups, self.parameters, by=by, notes=self.notes)


def of_one(study: Study, law: NoiseLaw | None = None) -> Study:
    """The study of a formula, with its parameters. `law` is what weighted its rows."""
    job, fit = study.job, study.estimator
    details = study.details | _shared(job, fit) | _document(fit, job.options)
    limits = np.array(list(details["intervals"].values()))
    text = summary(fit.result_, details["target"], limits, _interval_heading(job.options))
    return replace(
        study,
        summary=text if law is None else f"{text}\n{law.remark} The residuals are in units of σ.",
        leaderboard=None,
        parameters=_parameters(details, job.options),
        details=details,
        notes=details["notes"],
    )


def of_found(study: Study, found: EquationRegressor) -> Study:
    """The study of a formula that a search has found, led by its equation."""
    job, fit = study.job, found.estimator_
    details = study.details | _shared(job, fit) | _document(fit, job.options)
    shown = equation(fit)
    details |= {"formula": found.formula_, "equation": shown, "latex": equation(fit, latex=True)}
    return replace(
        study,
        summary=f"{shown}\n\n{study.summary}",
        parameters=_parameters(details, job.options),
        details=details,
        notes=[*details["notes"], *found.notes_],
    )


def of_groups(
    job: Job, fits: dict[tuple[str, ...], FormulaRegressor | str], sizes: list[int]
) -> Study:
    """One line for each group, and below the table whatever needs more words."""
    options, by = job.options, list(job.data.kept)
    first = next(fit for fit in fits.values() if not isinstance(fit, str))
    heading = [", ".join(by), "rows"]
    names = list(
        dict.fromkeys(name for fit in fits.values() for name in getattr(fit, "params_", ()))
    )
    for name in names:
        heading += [name, _interval_heading(options) if options.profile else "std. error"]
    rows, notes, documents, tables = [], [], [], {}
    for (labels, fit), n_rows in zip(fits.items(), sizes, strict=True):
        label = ", ".join(labels)
        document: Document = {"group": dict(zip(by, labels, strict=True))}
        if isinstance(fit, str):
            rows.append([label, str(n_rows), *[""] * len(heading), "failed"])
            notes.append(f"{label}: {fit}")
            document |= {"n_rows": n_rows, "error": fit}
        else:
            document |= _document(fit, options)
            tables[label] = _parameters(document, options)
            cells = _cells(fit, document, names, options)
            rows.append([label, *cells, "see note" if document["notes"] else ""])
            notes += [f"{label}: {note}" for note in document["notes"]]
        documents.append(document)
    parts = [
        "\n".join(heading_lines(first.result_.equation, str(job.data.y.name))),
        table_text([*heading, "residual sd", "R²", ""], rows),
        "\n".join(notes),
    ]
    return GroupedStudy(
        job,
        "formula",
        None,
        {", ".join(labels): fit for labels, fit in fits.items() if not isinstance(fit, str)},
        "\n\n".join(filter(None, parts)),
        len(job.data.X),
        parameters=pd.concat(tables, names=["group"]).reset_index(0).reset_index(drop=True),
        details=_shared(job, first) | {"by": by, "groups": documents},
        notes=notes,
    )


def _cells(
    fit: FormulaRegressor, document: Document, names: list[str], options: Options
) -> list[str]:
    """A group may lack a level, and so one of the parameters that are named."""
    pairs = dict.fromkeys(names, ("", ""))
    for j, (name, value) in enumerate(fit.params_.items()):
        error, (low, high) = fit.stderr_[name], document["intervals"][name]
        digits = significant_digits(value, error)
        spread = interval_text(low, high, digits) if options.profile else f"{error:.4g}"
        pairs[name] = f"{value:.{digits}g}", remark(fit.result_, j) or spread
    return [
        str(fit.result_.n_rows),
        *chain(*pairs.values()),
        f"{fit.residual_std_:.4g}",
        f"{fit.r2_:.6g}",
    ]


def _parameters(document: Document, options: Options) -> pd.DataFrame:
    rows = [
        (name, value, document["stderr"][name], *document["intervals"][name])
        for name, value in document["params"].items()
    ]
    columns = ["parameter", "estimate", "standard error", f"{100 * options.level:g}% from", "to"]
    return pd.DataFrame(rows, columns=columns)


def _interval_heading(options: Options) -> str:
    return f"{100 * options.level:g}% {'profile ' * options.profile}interval"


def _method(options: Options) -> str:
    return "profile" if options.profile else "wald"


def _shared(job: Job, fit: FormulaRegressor) -> Document:
    target = str(job.data.y.name)
    return {
        "formula": fit.result_.equation.text(target),
        "target": target,
        "loss": job.options.loss,
        "level": job.options.level,
        "interval_method": _method(job.options),
        "n_dropped": len(job.table) - len(job.data.X),
    }


def _document(fit: FormulaRegressor, options: Options) -> Document:
    return {
        "params": fit.params_,
        "stderr": fit.stderr_,
        "intervals": fit.confidence_intervals(options.level, _method(options)),
        "correlation": fit.correlation_.tolist(),
        "n_rows": fit.result_.n_rows,
        "dof": int(fit.dof_),
        "rss": fit.rss_,
        "residual_std": fit.residual_std_,
        "r2": fit.r2_,
        "aic": fit.aic_,
        "converged": fit.converged_,
        "fixed": fit.result_.named(fit.result_.fit.statistics.fixed),
        "at_bound": fit.at_bound_,
        "undetermined": fit.undetermined_,
        "notes": cautions(fit.result_),
    }
