"""The library's messages name the command's options. Here they name the app's controls."""

import re
from dataclasses import fields

from shallownet.workflow.options import Options, flag

#: The label of each option of a fit, where its name would not do.
_LABELS = {
    "target": "Use as: target",
    "inputs": "Use as: input",
    "ignore": "Use as: unused",
    "group": "Use as: group",
    "order": "Use as: order",
    "weights": "Use as: weight",
    "text": "Type: category",
    "units": "Unit",
    "skip": "Lines to skip",
    "decimal": "Decimal mark",
    "missing": "Also means missing",
    "exclude_rows": "Leave out",
    "task": "The target is",
    "curve": "Each run is one curve",
    "split": "Test on",
    "time_ordered": "The rows are in order of time",
    "transform": "The target's scale",
    "keep_outliers": "Keep gross errors in the fit",
    "smooth": "Only smooth models",
    "increasing": "Never falls with",
    "decreasing": "Never rises with",
    "max_bytes": "Budget in bytes",
    "costs": "Cost of a miss",
    "hidden": "Hidden units",
    "nets": "Networks",
    "sigma": "Noise",
    "by": "Fit once for each",
    "profile": "Profile-likelihood limits",
    "level": "Confidence level",
    "max_size": "Largest size",
    "dynamic": "Dynamic system",
    "input_lags": "Past inputs",
    "output_lags": "Past outputs",
    "max_time": "Time limit",
    "random_state": "Seed",
    "n_jobs": "Cores",
}
#: The same for the values of options.
_VALUES = {
    "auto": "detect",
    "regression": "a quantity",
    "classification": "a class",
    "rows": "rows like these",
    "groups": "new groups",
    "later": "later rows",
    "none": "as it is",
    "sqrt": "square root",
    "squared_error": "squared error",
    "huber": "resist outliers",
    "poly": "polynomial",
}
#: Controls that are no option of a fit, or stand for an option with one value.
_CONTROLS = {
    "--model effects": "Effects of an experiment",
    "--model equation": "Find an equation",
    "--header": "Header: a row of names",
    "--no-header": "Header: no names",
    "--single": "In single precision",
    "--interval": "With 95% intervals",
    "--extend": "Steps to forecast",
    "--extrapolate": "Allow inputs unlike the data",
    "--whole": "Whole numbers",
    "--log": "On a log scale",
    "--solve-for": "Solve for",
    "--classes": "Classes",
    "--net": "Variable",
    "--feedback": "Last input: the network's own output",
    "--no-feedback": "Last input: another signal",
}
_CLASS_NAMES = {
    "SVR": "Support vector machine",
    "SVC": "Support vector machine",
    "LogisticRegression": "Logistic regression",
    "GaussianNB": "Naive Bayes",
}
_NOT_HERE = r"(?<![\w'-])--[a-z]|`shallownet |\bsn\.[a-z]"


def label_of(option: str) -> str:
    return _LABELS.get(option, option.replace("_", " ").capitalize())


def words_for(value: str) -> str:
    return _VALUES.get(value, value)


_BY_FLAG = {flag(option.name): label_of(option.name) for option in fields(Options)} | _CONTROLS


def in_app_terms(message: str) -> str:
    """A sentence of advice that only the command line or Python can follow is left out."""
    message = re.sub(r" \(\w+=\w*( in Python)?\)|, or \w+=\w* in Python(,(?= to))?", "", message)
    message = re.sub(r"`[^`]*`|(?<![\w'-])(--[a-z-]+)(?:([ =])(\w+)|=)?", _control, message)
    names = "|".join(_CLASS_NAMES)
    message = re.sub(rf"\b({names})(?= with| on| takes)", lambda m: _CLASS_NAMES[m[1]], message)
    first, *others = re.split(r"(?<=\.) ", message)
    return " ".join([first, *(text for text in others if not re.search(_NOT_HERE, text))])


def _control(found: re.Match[str]) -> str:
    name, value = found[1], found[3]
    if f"{name} {value}" in _CONTROLS:
        return f"“{_CONTROLS[f'{name} {value}']}”"
    if name not in _BY_FLAG:
        return found[0]
    if name in ("--split", "--task", "--transform") and value in _VALUES:
        return f"“{_BY_FLAG[name]}: {_VALUES[value]}”"
    rest = found[0].removeprefix(name).replace("=", " to ", 1)
    return f"“{_BY_FLAG[name]}”{rest}"
