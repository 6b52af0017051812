"""A dynamic model as code with a state that the caller owns: `init`, `step` and `observe`.

In every language the state is the last few samples, the newest first, each [inputs, outputs].
"""

import textwrap
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.formats.export import c, m_file
from shallownet.formats.export.accuracy import Rounding, allowed_errors, spreads_of
from shallownet.formats.export.c_code import CFile, block, loop
from shallownet.formats.export.definitions import in_terms_of
from shallownet.formats.export.interface import HEADLINE
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import Value, evaluate, join, take, variable
from shallownet.formats.export.python import PythonListing
from shallownet.formats.export.single import LIBRARY
from shallownet.functions import Input, Model
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.simulation import dynamics_of, run
from shallownet.tables.units import labelled

# Rounding is measured on so many runs of so many steps, with inputs that change at this pace.
_RUNS, _STEPS, _HOLD = 8, 1_000, 25
_MEANINGS = {
    "init": "Start as if the inputs u and the outputs y had stood still until now.",
    "step": "Take the next sample's inputs, and give its outputs.",
    "observe": "Take the next sample's inputs and its measured outputs, in place of a step.",
}


@dataclass(frozen=True)
class _Layout:
    model: Model
    dynamics: Dynamics
    d: int
    k: int
    depth: int

    @property
    def size(self) -> int:
        return self.depth * (self.d + self.k)

    def outputs(self, x: Value) -> Value:
        """y(t), from x = [u(t), state]."""
        signals, lags = np.array(self.dynamics.signals), np.array(self.dynamics.lags)
        places = np.where(lags > 0, self.d + (lags - 1) * (self.d + self.k), 0) + signals
        return lowered(self.model.function, x=take(x, places))[0]

    def described(self, u: str, y: str, first: int) -> list[str]:
        """Lines for a comment. Users' text is quoted by `repr`, so it holds no line break."""

        def listed(place: str, signals: tuple[Input, ...]) -> list[str]:
            return [
                f"  {place.format(j + first)}  {labelled(s.name, s.unit)!r}"
                + ("" if None in (s.low, s.high) else f", trained from {s.low:.6g} to {s.high:.6g}")
                for j, s in enumerate(signals)
            ]

        dynamics = self.dynamics
        pace = "at the rate of the training data"
        if dynamics.interval is not None:
            pace = f"every {dynamics.interval:.6g} in the units of {dynamics.time or 'time'!r}"
            pace += " (seconds, for dates)"
        text = (
            f"The model has memory. Step it once for each sample, {pace}. To start from "
            f"measurements, call init with the first sample, and observe with each sample from the "
            f"first: the state holds the last {self.depth}. A NaN spoils the state until init."
        )
        return [
            *(HEADLINE, "", "Inputs:", *(listed(u, dynamics.inputs) or ["  none"])),
            *("Outputs:", *listed(y, dynamics.outputs), "", *textwrap.wrap(text, 90)),
        ]


def stateful_contents(model: Model, suffix: str, name: str, single: bool) -> list[str | bytes]:
    """The file's content, and for C its header's too."""
    dynamics = dynamics_of(model)
    counts = len(dynamics.inputs), len(dynamics.outputs), max(dynamics.memory, 1)
    layout = _Layout(model, dynamics, *counts)
    remark = ["", *textwrap.wrap(_rounding_report(layout), 90)] if single else []
    match suffix:
        case ".c":
            return [*_c_sources(layout, name, remark)]
        case ".py":
            return [_python_source(layout)]
        case ".m":
            return [_m_source(layout, name)]
        case ".onnx":
            return [_onnx_bytes(layout, remark)]
    raise InputError(
        "A dynamic model exports to .c, .py, .m and .onnx. For a workbook of its results, use "
        "`shallownet simulate MODEL DATA --out run.xlsx`."
    )


def _c_sources(layout: _Layout, name: str, rounding: list[str]) -> tuple[str, str]:
    file, d, k = CFile(c.identifier(name), single=bool(rounding)), layout.d, layout.k
    headers = {
        "init": "void $P_init($P_state *state, const $T *u, const $T *y)",
        "step": "void $P_step($P_state *state, const $T *u, $T *y)",
        "observe": "void $P_observe($P_state *state, const $T *u, const $T *y)",
    }
    shift = (
        f"for (int i = {layout.size - 1}; i >= {d + k}; --i) state->x[i + {d}] = state->x[i - {k}];"
    )
    bodies = {
        "init": [f"{loop('i', d)} state->x[i] = u[i];"] * (d > 0)
        + [f"{loop('i', layout.size)} state->x[i + {d}] = 0;"]
        + [f"{loop('i', layout.depth)} $P_observe(state, u, y);"],
        "step": [
            f"$T next[{k}];",
            *[f"{loop('i', d)} state->x[i] = u[i];"] * (d > 0),
            "$P_next(state->x, next);",
            "$P_observe(state, u, next);",
            f"{loop('i', k)} y[i] = next[i];",
        ],
        "observe": [
            shift,
            f"{loop('i', d)} state->x[i + {d}] = u[i];" if d else "(void)u;",
            f"{loop('i', k)} state->x[i + {2 * d}] = y[i];",
        ],
    }
    one_step = file.body({"y": layout.outputs(variable(d + layout.size))})
    functions = [
        block("static void $P_next(const $T *x, $T *y)", *one_step),
        *(block(headers[key], *body) for key, body in bodies.items()),
    ]
    struct = (
        "#ifndef SHALLOWNET_$P_STATE\n#define SHALLOWNET_$P_STATE\n"
        "/* The present inputs, and then the last samples, the newest first. */\n"
        f"typedef struct {{ $T x[{d + layout.size}]; }} $P_state;\n#endif"
    )
    lines = [*layout.described("u[{}]", "y[{}]", 0), ""]
    lines += [
        file.resolved(s) for key, head in headers.items() for s in (head, f"  {_MEANINGS[key]}")
    ]
    lines += ["", "The caller owns the state. Nothing else is kept or allocated. Link with -lm."]
    lines += ["With no inputs, u may be NULL."] * (d == 0) + rounding
    public = list(headers.values())
    source = file.source([struct, c.prototypes(public), *map("\n".join, functions)])
    header = c.header(file, lines, public, {"N_INPUTS": d, "N_OUTPUTS": k, "MEMORY": layout.depth})
    before, mark, after = header.rpartition("#ifdef __cplusplus\nextern")
    return f"{c.comment(lines)}\n\n{source}", f"{before}{file.resolved(struct)}\n\n{mark}{after}"


_PYTHON = '''\
def init(u, y):
    """{init} Returns the state."""
    return np.tile(_sample(u, y), (MEMORY, 1))


def step(state, u=()):
    """{step} Changes the state."""
    u = _sample(u, np.zeros(N_OUTPUTS))[:N_INPUTS]
    y = _next(np.concatenate([u, state.ravel()])[None])[0]
    observe(state, u, y)
    return y


def observe(state, u, y):
    """{observe}"""
    state[:] = np.vstack([_sample(u, y), state[:-1]])


def simulate(u, y_start):
    """(len(u), outputs) values, the first of which are y_start. With no inputs, u is a count."""
    u = np.reshape(u, (len(u), N_INPUTS)) if N_INPUTS else np.empty((u, 0))
    y = list(np.reshape(y_start, (-1, N_OUTPUTS)))
    state = init(u[0], y[0])
    for t, inputs in enumerate(u):
        if t < len(y):
            observe(state, inputs, y[t])
        else:
            y.append(step(state, inputs))
    return np.array(y, dtype=float)


def _sample(u, y):
    u, y = np.ravel(u if N_INPUTS else ()), np.ravel(y)
    if (u.size, y.size) != (N_INPUTS, N_OUTPUTS):
        raise ValueError(f"A sample has {{N_INPUTS}} inputs and {{N_OUTPUTS}} outputs.")
    return np.concatenate([u, y]).astype(float)'''


def _python_source(layout: _Layout) -> str:
    listing = PythonListing()
    one_step = listing.function("_next", {"y": layout.outputs(variable(layout.d + layout.size))})
    # A file's first two lines can name an encoding, so no user's text may stand there.
    comment = "\n".join(f"# {line}".rstrip() for line in layout.described("u[{}]", "y[{}]", 0))
    counts = f"N_INPUTS, N_OUTPUTS, MEMORY = {layout.d}, {layout.k}, {layout.depth}"
    parts = [f"{comment}\n\nimport numpy as np\n\n{counts}", _PYTHON.format(**_MEANINGS), one_step]
    return "\n\n\n".join([*parts, *listing.used_helpers(), listing.tables()]) + "\n"


_MATLAB = """\
  switch action
    case 'init'
      first = repmat(sample_(varargin{{1}}, varargin{{2}}), 1, {depth});
    case 'observe'
      first = [sample_(varargin{{2}}, varargin{{3}}), varargin{{1}}(1:{kept})];
    case 'step'
      state = varargin{{1}};
      row = sample_(varargin{{2}}, zeros(1, {k}));
      first = next_([row(1:{d}), state]);
      state = [row(1:{d}), first, state(1:{kept})];
    otherwise
      error('The action must be init, step or observe.');
  end
end

function row = sample_(u, y)
  if numel(u) ~= {d} || numel(y) ~= {k}
    error('A sample has {d} inputs and {k} outputs.');
  end
  row = [double(u(:)); double(y(:))].';
end

function y = next_(x)
  c = constants_();"""


def _m_source(layout: _Layout, name: str) -> str:
    listing, d, k = m_file.MatlabListing(), layout.d, layout.k
    statements = listing.statements({"y": layout.outputs(variable(d + layout.size))})
    body = [_MATLAB.format(d=d, k=k, depth=layout.depth, kept=layout.size - d - k)]
    body += [*(f"  {each};" for each in statements), "end"]
    code = "\n\n".join(["\n".join(body), *listing.used_helpers()])
    m_file.require_callable(name, code)
    calls = {
        "init": f"state = {name}('init', u, y)",
        "step": f"[y, state] = {name}('step', state, u)",
        "observe": f"state = {name}('observe', state, u, y)",
    }
    comment = [line for key, call in calls.items() for line in (call, f"  {_MEANINGS[key]}")]
    comment += ["With no inputs, u is []."] * (d == 0) + [
        "",
        *layout.described("u({})", "y({})", 1),
    ]
    lines = [f"function [first, state] = {name}(action, varargin)"]
    lines += [f"% {line}".rstrip() for line in comment]
    return "\n".join([*lines, code, "", listing.tables()]) + "\n"


def _onnx_bytes(layout: _Layout, rounding: list[str]) -> bytes:
    from shallownet.formats.export.onnx_graph import declared, document  # onnx is slow to import
    from shallownet.formats.export.onnx_nodes import Graph

    graph, d, k = Graph(single=bool(rounding)), layout.d, layout.k
    state, u = variable(layout.size, "state"), [variable(d, "u")] * (d > 0)
    y = layout.outputs(join([*u, state], state))
    kept = [take(state, range(layout.size - d - k))] if layout.depth > 1 else []
    results = {"y": y, "next_state": join([*u, y, *kept], state)}
    tensors = zip(results.items(), graph.tensors(list(results.values())), strict=True)
    outputs = [
        declared(graph.op("Identity", tensor, name=name), graph.type, value.width)
        for (name, value), tensor in tensors
    ]
    inputs = [declared(each.data, graph.type, each.width) for each in (*u, state)]
    usage = (
        "The graph is step: pass next_state back as state. The state is the last "
        f"{layout.depth} samples [u, y], the newest first. So init is [u, y] repeated "
        f"{layout.depth} times, and observe puts [u, y] in front and drops the last sample."
    )
    lines = [*layout.described("u[:, {}]", "y[:, {}]", 0), "", *textwrap.wrap(usage, 90), *rounding]
    facts = {
        "inputs": [each.name for each in layout.dynamics.inputs],
        "outputs": layout.model.targets,
        "memory": layout.depth,
        "interval": layout.dynamics.interval,
    }
    return document(graph, inputs, outputs, lines, facts)


def _rounding_report(layout: _Layout) -> str:
    """Feedback piles rounding errors up, so they are measured over whole runs. Raises InputError
    if they are too large."""
    dynamics, function, d = layout.dynamics, layout.model.function, layout.d
    signals = (*dynamics.inputs, *dynamics.outputs)
    low, high = np.array(
        [(-1, 1) if None in (s.low, s.high) else (s.low, s.high) for s in signals]
    ).T
    levels = np.random.default_rng(0).uniform(low, high, (_RUNS, _STEPS // _HOLD, len(low)))
    history = np.repeat(levels, [_HOLD + layout.depth] + [_HOLD] * (_STEPS // _HOLD - 1), axis=1)
    (y,) = in_terms_of(LIBRARY, lowered(function))

    def in_floats(x: Array) -> Array:
        return evaluate([y], x.astype(np.float32))[y]

    exact, rounded = (
        run(each, dynamics, history.copy(), layout.depth)[:, layout.depth :, d:]
        for each in (function, in_floats)
    )
    names, claim = list(layout.model.targets), layout.model.assessment
    with np.errstate(all="ignore"):
        defined = np.isfinite(exact).all(axis=2)
        errors = np.nan_to_num(np.abs(rounded - exact)[defined], nan=np.inf, posinf=np.inf)
        spreads = spreads_of(exact[defined])
    own_errors = np.array(claim.errors or claim.error) if claim else np.zeros(layout.k)
    rounding = Rounding(errors, allowed_errors(own_errors, spreads), spreads)
    if rounding.too_large:
        raise InputError(
            f"In a free run in single precision, {rounding.excess(names)} Export it without "
            "--single."
        )
    report = rounding.report(names, f"{_RUNS} free runs of {_STEPS:,} steps")
    notice(report)
    return report
