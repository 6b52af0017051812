"""A dynamic model as code with a state that the caller owns: `init`, `step`, `observe`, `rest`."""

import textwrap
from pathlib import Path

from shallownet.errors import InputError
from shallownet.formats.export import c, m_file
from shallownet.formats.export.c_code import CFile, block, loop
from shallownet.formats.export.program import Value, join, take, variable
from shallownet.formats.export.python import PythonListing
from shallownet.formats.export.state_programs import StatePrograms
from shallownet.functions import Model

_MEANINGS = {
    "init": "Start from one sample's inputs u and outputs y, with no earlier ones known.",
    "step": "Take the next sample's inputs, and give its outputs.",
    "observe": "Take the next sample's inputs and its measured outputs, in place of a step.",
    "rest": "Start at rest under the inputs u, in place of init. This takes many steps.",
}


def stateful_paths(model: Model, path: Path) -> list[Path]:
    """An ONNX file holds one function, so the filter of hidden states gets a second file."""
    has_filter = model.dynamics is not None and model.dynamics.n_states
    if has_filter and path.suffix.lower() == ".onnx":
        return [path, path.with_stem(f"{path.stem}_observe")]
    return [path]


def stateful_contents(model: Model, suffix: str, name: str, single: bool) -> list[str | bytes]:
    """The file's content, and that of any header or second file."""
    programs = StatePrograms.of(model)
    remark = ["", *textwrap.wrap(programs.rounding_report(), 90)] if single else []
    match suffix:
        case ".c":
            return [*_c_sources(programs, name, remark)]
        case ".py":
            return [_python_source(programs)]
        case ".m":
            return [_m_source(programs, name)]
        case ".onnx":
            return [*_onnx_files(programs, remark)]
    raise InputError(
        "A dynamic model exports to .c, .py, .m and .onnx. For a workbook of its results, use "
        "`shallownet simulate MODEL DATA --out run.xlsx`."
    )


def _c_sources(programs: StatePrograms, name: str, rounding: list[str]) -> tuple[str, str]:
    file, d, k = CFile(c.identifier(name), single=bool(rounding)), programs.d, programs.k
    headers = {
        "init": "void $P_init($P_state *state, const $T *u, const $T *y)",
        "step": "void $P_step($P_state *state, const $T *u, $T *y)",
        "observe": "void $P_observe($P_state *state, const $T *u, const $T *y)",
    }
    functions = []
    for key, program in programs.of_one_row.items():
        computed = file.body({"y": program})
        functions.append(block(f"static void $P_after_{key}(const $T *x, $T *y)", *computed))
        body = [f"$T next[{programs.size}];"]
        body.append(f"{loop('i', d)} state->x[i] = u[i];" if d else "(void)u;")
        if key != "step":
            body.append(f"{loop('i', k)} state->x[i + {d}] = y[i];")
        body.append(f"$P_after_{key}(state->x, next);")
        body.append(f"{loop('i', programs.size)} state->x[i + {d + k}] = next[i];")
        if key == "step":
            body.append(f"{loop('i', k)} y[i] = next[i + {d}];")
        functions.append(block(headers[key], *body))
    if programs.resting_steps:
        headers["rest"] = "void $P_rest($P_state *state, const $T *u)"
        body = [
            f"$T y[{k}] = {{{', '.join(map(file.number, programs.typical_outputs))}}};",
            "$P_init(state, u, y);",
            f"for (long t = 0; t < {programs.resting_steps}; ++t) $P_step(state, u, y);",
        ]
        functions.append(block(headers["rest"], *body))
    struct = (
        "#ifndef SHALLOWNET_$P_STATE\n#define SHALLOWNET_$P_STATE\n"
        "/* The present sample, the last ones from the newest on, and any hidden states. */\n"
        f"typedef struct {{ $T x[{d + k + programs.size}]; }} $P_state;\n#endif"
    )
    lines = [*programs.described("u[{}]", "y[{}]", 0), ""]
    lines += [
        file.resolved(s) for key, head in headers.items() for s in (head, f"  {_MEANINGS[key]}")
    ]
    lines += ["", "The caller owns the state. Nothing else is kept or allocated. Link with -lm."]
    lines += ["With no inputs, u may be NULL."] * (d == 0) + rounding
    public = list(headers.values())
    source = file.source([struct, c.prototypes(public), *map("\n".join, functions)])
    counts = {"N_INPUTS": d, "N_OUTPUTS": k, "MEMORY": max(programs.dynamics.memory, 1)}
    header = c.header(file, lines, public, counts)
    before, mark, after = header.rpartition("#ifdef __cplusplus\nextern")
    return f"{c.comment(lines)}\n\n{source}", f"{before}{file.resolved(struct)}\n\n{mark}{after}"


_PYTHON = '''\
def init(u, y):
    """{init} Returns the state."""
    return np.array(_init(_row(u, y, np.zeros(STATE_SIZE)))[0])


def step(state, u=()):
    """{step} Changes the state."""
    state[:] = _step(_row(u, np.zeros(N_OUTPUTS), state))[0]
    return state[N_INPUTS : N_INPUTS + N_OUTPUTS].copy()


def observe(state, u, y):
    """{observe}"""
    state[:] = _observe(_row(u, y, state))[0]


def rest(u=()):
    """{rest}"""
    if not RESTING_STEPS:
        raise ValueError("The model has no steady state. Start it from measurements.")
    state = init(u, TYPICAL_OUTPUTS)
    for _ in range(RESTING_STEPS):
        step(state, u)
    return state


def simulate(u, y_start=()):
    """(len(u), outputs) values: y_start first, or else from rest. With no inputs, u is a count."""
    u = np.reshape(u, (len(u), N_INPUTS)) if N_INPUTS else np.empty((u, 0))
    y = list(np.reshape(y_start, (-1, N_OUTPUTS)))
    state = init(u[0], y[0]) if y else rest(u[0])
    for t, inputs in enumerate(u):
        if t < len(y):
            observe(state, inputs, y[t])
        else:
            y.append(step(state, inputs))
    return np.array(y, dtype=float)


def _row(u, y, state):
    u, y = np.ravel(u if N_INPUTS else ()), np.ravel(y)
    if (u.size, y.size) != (N_INPUTS, N_OUTPUTS):
        raise ValueError(f"A sample has {{N_INPUTS}} inputs and {{N_OUTPUTS}} outputs.")
    return np.concatenate([u, y, state]).astype(float)[None]'''


def _python_source(programs: StatePrograms) -> str:
    listing = PythonListing()
    functions = [listing.function(f"_{key}", {"y": y}) for key, y in programs.of_one_row.items()]
    # A file's first two lines can name an encoding, so no user's text may stand there.
    comment = "\n".join(f"# {line}".rstrip() for line in programs.described("u[{}]", "y[{}]", 0))
    constants = {
        "N_INPUTS": programs.d,
        "N_OUTPUTS": programs.k,
        "MEMORY": max(programs.dynamics.memory, 1),
        "STATE_SIZE": programs.size,
        "RESTING_STEPS": programs.resting_steps,
        "TYPICAL_OUTPUTS": programs.typical_outputs,
    }
    counts = "\n".join(f"{name} = {value}" for name, value in constants.items())
    parts = [
        f"{comment}\n\nimport numpy as np\n\n{counts}",
        _PYTHON.format(**_MEANINGS),
        *functions,
    ]
    return "\n\n\n".join([*parts, *listing.used_helpers(), listing.tables()]) + "\n"


_MATLAB = """\
  switch action
    case 'init'
      first = init_(row_(varargin{{1}}, varargin{{2}}, []));
    case 'observe'
      first = observe_(row_(varargin{{2}}, varargin{{3}}, varargin{{1}}));
    case 'step'
      state = step_(row_(varargin{{2}}, zeros(1, {k}), varargin{{1}}));
      first = state({d} + (1:{k}));
    case 'rest'
      steps = {resting};
      if steps == 0
        error('The model has no steady state. Start it from measurements.');
      end
      first = init_(row_(varargin{{1}}, {typical}, []));
      for t = 1:steps
        first = step_(row_(varargin{{1}}, zeros(1, {k}), first));
      end
    otherwise
      error('The action must be init, step, observe or rest.');
  end
end

function row = row_(u, y, state)
  if numel(u) ~= {d} || numel(y) ~= {k}
    error('A sample has {d} inputs and {k} outputs.');
  end
  row = [double(u(:)); double(y(:)); state(:)].';
end"""


def _m_source(programs: StatePrograms, name: str) -> str:
    listing, d, k = m_file.MatlabListing(), programs.d, programs.k
    resting, typical = programs.resting_steps, programs.typical_outputs
    functions = [_MATLAB.format(d=d, k=k, resting=resting, typical=typical)]
    for key, program in programs.of_one_row.items():
        body = [f"  {statement};" for statement in listing.statements({"y": program})]
        functions.append(
            "\n".join([f"function y = {key}_(x)", "  c = constants_();", *body, "end"])
        )
    code = "\n\n".join([*functions, *listing.used_helpers()])
    m_file.require_callable(name, code)
    calls = {
        "init": f"state = {name}('init', u, y)",
        "step": f"[y, state] = {name}('step', state, u)",
        "observe": f"state = {name}('observe', state, u, y)",
        "rest": f"state = {name}('rest', u)",
    }
    comment = [line for key, call in calls.items() for line in (call, f"  {_MEANINGS[key]}")]
    if not d:
        comment.append("With no inputs, u is [].")
    comment += ["", *programs.described("u({})", "y({})", 1)]
    lines = [f"function [first, state] = {name}(action, varargin)"]
    lines += [f"% {line}".rstrip() for line in comment]
    return "\n".join([*lines, code, "", listing.tables()]) + "\n"


def _onnx_files(programs: StatePrograms, rounding: list[str]) -> list[bytes]:
    d, k, depth = programs.d, programs.k, programs.depth
    state, u = variable(programs.size, "state"), [variable(d, "u")] if d else []
    after = programs.step(u, state)
    results = {"y": take(after, range(d, d + k)), "next_state": after}
    usage = "The graph is step: pass next_state back as state. "
    if programs.resting_steps:
        usage += f"To start at rest, hold u for {programs.resting_steps:,} steps from any start. "
    if not programs.n_hidden:
        usage += (
            f"The state is the last {depth} samples [u, y], the newest first. So init is [u, y] "
            f"repeated {depth} times, and observe puts [u, y] in front and drops the last sample."
        )
        return [_onnx_bytes(programs, [*u, state], results, usage, rounding)]
    usage += "The file whose name ends in _observe has init and observe."
    step = _onnx_bytes(programs, [*u, state], results, usage, rounding)
    y = variable(k, "y")
    sample = join([*u, y], y)
    results = {"first_state": programs.init(sample), "next_state": programs.observe(sample, state)}
    usage = "first_state is init, which doesn't depend on the state passed. next_state is observe."
    return [step, _onnx_bytes(programs, [*u, y, state], results, usage, rounding)]


def _onnx_bytes(
    programs: StatePrograms,
    arguments: list[Value],
    results: dict[str, Value],
    usage: str,
    rounding: list[str],
) -> bytes:
    from shallownet.formats.export.onnx_graph import declared, document  # onnx is slow to import
    from shallownet.formats.export.onnx_nodes import Graph

    graph, dynamics = Graph(single=bool(rounding)), programs.dynamics
    tensors = zip(results.items(), graph.tensors(list(results.values())), strict=True)
    outputs = [
        declared(graph.op("Identity", tensor, name=name), graph.type, value.width)
        for (name, value), tensor in tensors
    ]
    inputs = [declared(value.data, graph.type, value.width) for value in arguments]
    lines = [*programs.described("u[:, {}]", "y[:, {}]", 0), "", *textwrap.wrap(usage, 90)]
    facts = {
        "inputs": [signal.name for signal in dynamics.inputs],
        "outputs": programs.model.targets,
        "memory": max(dynamics.memory, 1),
        "interval": dynamics.interval,
    }
    return document(graph, inputs, outputs, lines + rounding, facts)
