"""A model as one C99 file, which compiles as C++ too, and a header for its callers."""

import re
import textwrap
import unicodedata

from shallownet.errors import InputError
from shallownet.formats.export import interface
from shallownet.formats.export.c_code import CFile, block, loop
from shallownet.formats.export.gradient import pullback
from shallownet.formats.export.guard import FLAGS, Guard
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import variable
from shallownet.functions import Model
from shallownet.functions.trees import NO_GRADIENT

_PREDICT = "void $P_predict(const $T *x, $T *y)"
_INTERVAL = "int $P_predict_interval(const $T *x, $T *y, $T *lower, $T *upper)"
_FLAGS = "int $P_flags(const $T *x)"
_GRADIENT = "void $P_gradient(const $T *x, $T *g)"
_PULLBACK = "static void $P_pullback(const $T *x, const $T *seed, $T *g)"
_CLASSIFY = "int $P_classify(const $T *x)"
_LABEL = "const char *$P_label(int index)"
_USAGE = {
    _PREDICT: "Fills y. An input that the model can't take makes every output NaN.",
    _INTERVAL: "Fills y and its limits, and returns the flags.",
    _FLAGS: "The flags of these inputs. Unless they are 0, don't trust the result.",
    _GRADIENT: "With d inputs, sets g[i * d + j] to d y[i] / d x[j].",
    _CLASSIFY: "The index of the label, from 0; or -1 where the outputs are NaN.",
    _LABEL: "The label at that index, in UTF-8.",
}


def c_sources(
    model: Model, name: str, gradient: bool, level: float | None, flags: bool, rounding: str | None
) -> tuple[str, str, str]:
    """The source, the header and a sentence on their memory. They are in single precision if
    `rounding`, the report on its error, is given."""
    file = CFile(identifier(name), single=rounding is not None)
    functions = _functions(file, model, gradient, level, flags)
    public = [each for each in functions if each in _USAGE]
    memory = (
        f"The tables take {file.table_bytes:,} bytes of flash, beside the code, and a call's "
        f"variables take {file.stack_bytes:,} bytes of stack."
    )
    lines = [*interface.describe(model, "x[{}]", "y[{}]", 0, level, flags), ""]
    lines += [file.resolved(line) for each in public for line in (each, f"  {_USAGE[each]}")]
    lines += ["", *textwrap.wrap(f"There is no state and no allocation. {memory}", 90)]
    lines += ["Link with -lm. -ffast-math would remove the checks for NaN."]
    lines += ["", *textwrap.wrap(rounding, 90)] if rounding else []
    definitions = ["\n".join(block(each, *body)) for each, body in functions.items()]
    source = file.source([prototypes(public), *definitions])
    numbers = {"N_INPUTS": len(model.inputs), "N_OUTPUTS": model.function.n_outputs}
    numbers |= {flag: bit for flag, bit, _ in FLAGS} if flags else {}
    return f"{comment(lines)}\n\n{source}", header(file, lines, public, numbers), memory


def header(file: CFile, lines: list[str], public: list[str], numbers: dict[str, int]) -> str:
    """The .h file, with a comment, macros for the numbers, and the functions' prototypes."""
    stem = file.prefix.upper()
    macros = "\n".join(f"#define {stem}_{name} {number}" for name, number in numbers.items())
    guard = f"SHALLOWNET_{file.prefix}_H"
    parts = [f"#ifndef {guard}\n#define {guard}", macros, prototypes(public), "#endif\n"]
    return "\n\n".join([comment(lines), *map(file.resolved, parts)])


def prototypes(headers: list[str]) -> str:
    lines = "".join(f"{each};\n" for each in headers)
    return f'#ifdef __cplusplus\nextern "C" {{\n#endif\n{lines}#ifdef __cplusplus\n}}\n#endif'


def identifier(name: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", plain).lstrip("_")
    return plain if plain[:1].isalpha() else f"model_{plain}".rstrip("_")


def _functions(
    file: CFile, model: Model, gradient: bool, level: float | None, flags: bool
) -> dict[str, list[str]]:
    d, k, guard = len(model.inputs), model.function.n_outputs, Guard(model)
    functions = {_PREDICT: file.body(guard.outputs())}
    if level is not None:
        body = file.body(guard.outputs(level))
        functions[_INTERVAL] = ["$T flags[1];", *body, "return (int)flags[0];"]
    elif flags:
        body = file.body({"flags": guard.flags})
        functions[_FLAGS] = ["$T flags[1];", *body, "return (int)flags[0];"]
    if gradient:
        if not model.function.smooth:
            raise InputError(NO_GRADIENT)
        (y,) = lowered(model.function, x=guard.clean)
        slopes = pullback(y, guard.x, variable(k, "seed"))
        functions[_PULLBACK] = ["(void)seed;", *file.body({"g": guard.checked(slopes)})]
        row = [f"$T seed[{k}] = {{0}};", "seed[i] = 1;", f"$P_pullback(x, seed, g + i * {d});"]
        functions[_GRADIENT] = block(loop("i", k), *row)
    if labels := interface.labels(model):
        outputs = ["$P_predict(x, y);"]
        if (costs := interface.cost_factors(model)) is not None:
            outputs += [f"y[{i}] *= ($T){cost!r};" for i, cost in enumerate(costs.tolist())]
        functions[_CLASSIFY] = [
            f"$T y[{k}];",
            "int best = 0;",
            *outputs,
            f"for (int i = 0; i < {k}; ++i) {{",
            "    if (isnan(y[i])) return -1;",
            "    if (y[i] > y[best]) best = i;",
            "}",
            f"return {'y[0] >= 0' if interface.by_sign(model) else 'best'};",
        ]
        functions[_LABEL] = [
            f"static const char *const labels[] = {{{', '.join(map(_string, labels))}}};",
            f'return index >= 0 && index < {len(labels)} ? labels[index] : "";',
        ]
    return functions


def comment(lines: list[str]) -> str:
    """A space goes inside every */, /* and ??, which would close, nest or form a trigraph."""
    text = "\n".join(f" * {line}".rstrip() for line in lines)
    return "/*\n" + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text) + "\n */"


def _string(text: str) -> str:
    plain = re.compile(rb"[\w .,:;=+<>()-]")
    parts = (chr(b) if plain.fullmatch(bytes([b])) else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(parts)}"'
