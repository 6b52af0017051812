"""Networks from the .m files that MATLAB's genFunction writes. They are parsed, never run."""

import re

from shallownet.errors import InputError, notice
from shallownet.formats.matlab.delay_lines import has_delays, one_step
from shallownet.formats.matlab.signal import MatlabNetwork, SignalSource, require_small
from shallownet.formats.matlab.syntax import Definition, definitions
from shallownet.formats.matlab.trace import Tracer

# The help text's "x = 8xQ matrix, input #1", or "Qx8" for samples in rows.
_DECLARED_SIZE = r"= (?:(\d{1,9})x(?:Q|TS)|(?:Q|TS)x(\d{1,9})) matrix, input #%d\b"


def generated_network(text: str) -> MatlabNetwork:
    functions = definitions(text)
    main = next(iter(functions.values()))
    if "y2" in main.results:
        raise InputError("a network with several output arguments is not supported")
    if delayed := has_delays(main):
        main = one_step(main)
    else:
        _require_one_input(main)
    numbers = range(1, 1 + (len(main.parameters) if delayed else 1))
    inputs = [SignalSource(declared_size=_declared_size(text, main, i)) for i in numbers]
    tracer, output = Tracer(functions), SignalSource()
    try:
        result = tracer.network(main, inputs, output, delayed)
    except RecursionError:
        raise InputError(f"on line {tracer.line}, the nesting is too deep") from None
    except (ValueError, IndexError, OverflowError, TypeError) as error:
        raise InputError(f"on line {tracer.line}, {error}") from error
    if any(each in tracer.shortened and not each.declared_size for each in inputs):
        notice(
            "The file drops constant inputs, and has lost the help text that gives their number. "
            f"The model takes {sum(each.size for each in inputs)} inputs: leave out any later, "
            "constant ones."
        )
    return MatlabNetwork(inputs, result, output)


def _require_one_input(main: Definition) -> None:
    """Refuse by name what the tracer would only stumble over."""
    statements = main.body + [each for statement in main.body for each in statement.body]
    names = {token.text for each in statements for token in each.tokens if token.kind == "name"}
    if names.intersection(main.parameters[1:]):
        raise InputError("several input arguments are supported only with genFunction's own delays")


def _declared_size(text: str, main: Definition, number: int) -> int:
    """The rows of an input, which the code doesn't show if it drops the last ones. 0: unknown."""
    if found := re.search(_DECLARED_SIZE % number, text):
        require_small(size := int(found[1] or found[2]))
        return size
    lists = {each.keyword.replace(".", "_"): each.tokens[2:] for each in main.body}
    if f"x{number}_step1_remove" not in lists:
        return 0
    tokens = lists[f"x{number}_step1_remove"] + lists.get(f"x{number}_step1_keep", [])
    return sum(len(re.findall(r"\d+", token.text)) for token in tokens)
