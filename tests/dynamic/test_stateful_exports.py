"""Each export with state, run in its own language, against the difference equation itself."""

import runpy
import subprocess

import numpy as np
import pytest

import shallownet as sn
from shallownet.functions import Activation, Affine, Function, Input, Model, Scale
from shallownet.functions.dynamics import Dynamics
from tests.formats.export.zoo import state_nets

N_MEASURED, N_STEPS = 5, 30
LAGS = {
    "two_by_two": (2, [[0, 3], [2], [1, 2], [1, 4]]),
    "series": (0, [[1, 2, 3]]),
    "no_feedback": (1, [[0, 1, 5], []]),
    "no_memory": (1, [[0], []]),
}


# Nets and units of state-space models with 2 inputs, 2 outputs and 3 states.
STATES = {"median_of_three": (3, 4), "median_of_two": (2, 1), "linear_states": (1, 0)}


def state_space_case(name):
    """The outputs are the model's own, whose filter test_state_space.py checks."""
    rng, (m, h) = np.random.default_rng(0), STATES[name]
    signals = [Input(f"s{j}", 9.0, 11.0, 10.0) for j in range(4)]
    taps = (0, 1, *range(4, 4 + 3 * m)), (0, 2, *[1] * 3 * m)
    dynamics = Dynamics(signals[:2], signals[2:], *taps, warm_up=3)
    function = Function(2 + 3 * m, (state_nets(rng, m, 3, 2, 2, h),))
    model = Model(function, dynamics.columns(), ("s2", "s3"), flat=False, dynamics=dynamics)
    u = rng.uniform(9, 11, (N_STEPS, 2))
    return model, u, model.simulate(u, rng.uniform(9, 11, (N_MEASURED, 2)))


def case(name):
    """A model, a record of inputs, and the outputs from a loop written out here."""
    if name in STATES:
        return state_space_case(name)
    d, lags = LAGS[name]
    rng, k, p = np.random.default_rng(0), len(lags) - d, sum(map(len, lags))
    signals = [Input(f'"s{j}" */\n', 9.0, 11.0) for j in range(len(lags))]
    dynamics = Dynamics.of_lags(signals[:d], signals[d:], lags)
    W, V = rng.normal(size=(p, 3)), rng.normal(size=(3, k)) / 3
    scale = Scale(np.full(p, 10.0), np.ones(p), np.zeros(p))
    stages = scale, Affine(W, np.ones(3)), Activation("tanh"), Affine(V, np.full(k, 10.0))
    targets = tuple(each.name for each in signals[d:])
    model = Model(Function(p, stages), dynamics.columns(), targets, flat=False, dynamics=dynamics)
    record = rng.uniform(9, 11, (N_STEPS, d + k))
    for t in range(N_MEASURED, N_STEPS):
        x = np.array([record[t - lag, s] for s, own in enumerate(lags) for lag in own])
        record[t, d:] = np.tanh((x - 10) @ W + 1) @ V + 10
    return model, record[:, :d], record[:, d:]


def run_c(model, u, y, folder, program, single=False):
    sn.export(model, folder / "plant.c", single=single)
    kind, (d, k) = "float" if single else "double", (u.shape[1], y.shape[1])
    numbers = ", ".join(map(repr, np.hstack([u, y]).ravel().tolist()))
    (folder / "main.c").write_text(
        f"""#include <stdio.h>
        #include "plant.h"
        static {kind} rows[] = {{{numbers}}};
        int main(void) {{
            plant_state state;
            plant_init(&state, rows, rows + {d});
            for (int t = 0; t < {N_STEPS}; ++t) {{
                {kind} *u = rows + t * {d + k}, y[PLANT_N_OUTPUTS];
                if (t < {N_MEASURED}) {{ plant_observe(&state, u, u + {d}); continue; }}
                plant_step(&state, u, y);
                for (int i = 0; i < {k}; ++i) printf("%.17g ", (double)y[i]);
            }}
        }}"""
    )
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([program("gcc"), *flags, "main.c", "plant.c", "-lm"], cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"], text=True).split()


def run_python(model, u, y, folder, program):
    sn.export(model, folder / "plant.py")
    simulate = runpy.run_path(folder / "plant.py")["simulate"]
    return simulate(u if u.size else N_STEPS, y[:N_MEASURED])[N_MEASURED:]


def run_octave(model, u, y, folder, program):
    sn.export(model, folder / "plant.m")
    np.savetxt(folder / "rows.txt", np.hstack([u, y]))
    script = f"""r = load('rows.txt'); u = r(:, 1:{u.shape[1]}); y = r(:, {u.shape[1] + 1}:end);
        s = plant('init', u(1, :), y(1, :));
        for t = 1:{N_MEASURED}, s = plant('observe', s, u(t, :), y(t, :)); end
        for t = {N_MEASURED + 1}:{N_STEPS}, [v, s] = plant('step', s, u(t, :));
        printf('%.17g ', v); end"""
    command = [program("octave"), "--norc", "--no-history", "--quiet", "--eval", script]
    return subprocess.check_output(command, cwd=folder, text=True).split()


def run_onnx(model, u, y, folder, program):
    runtime = pytest.importorskip("onnxruntime")
    sn.export(model, folder / "plant.onnx")
    session = runtime.InferenceSession(folder / "plant.onnx")
    newest_first = np.hstack([u, y])[N_MEASURED - 1 :: -1].reshape(1, -1)
    state, results = newest_first[:, : session.get_inputs()[-1].shape[1]], []
    if model.dynamics.n_states:
        observer = runtime.InferenceSession(folder / "plant_observe.onnx")
        state = np.zeros((1, session.get_inputs()[-1].shape[1]))
        for t, wanted in [(0, "first_state"), *((t, "next_state") for t in range(N_MEASURED))]:
            (state,) = observer.run([wanted], {"u": u[[t]], "y": y[[t]], "state": state})
    for inputs in u[N_MEASURED:]:
        fed = {"state": state} | ({"u": inputs[None]} if inputs.size else {})
        result, state = session.run(["y", "next_state"], fed)
        results.append(result)
    return results


@pytest.mark.parametrize("name", [*LAGS, *STATES])
@pytest.mark.parametrize("runner", [run_c, run_python, run_octave, run_onnx])
def test_an_export_follows_the_difference_equation(runner, name, tmp_path, program):
    model, u, y = case(name)
    found = np.array(runner(model, u, y, tmp_path, program), dtype=float)
    np.testing.assert_allclose(found.ravel(), y[N_MEASURED:].ravel(), rtol=1e-10)


@pytest.mark.parametrize("name", [*LAGS, *STATES])
def test_a_loaded_model_follows_it_too(name, tmp_path):
    model, u, y = case(name)
    sn.save(model, tmp_path / "m.json")
    np.testing.assert_allclose(sn.load(tmp_path / "m.json").simulate(u, y[:N_MEASURED]), y)


def test_single_precision_states_an_error_that_the_run_keeps_to(tmp_path, program):
    model, u, y = case("no_feedback")
    with pytest.warns(sn.ShallownetWarning, match="free runs") as caught:
        found = np.array(run_c(model, u, y, tmp_path, program, single=True), dtype=float)
    stated = float(str(caught[0].message).split(" is ")[1].split(",")[0])
    assert 0 < np.abs(found - y[N_MEASURED:, 0]).max() < 3 * stated < 1e-4


@pytest.mark.parametrize("name", ["two_by_two", "median_of_three"])
def test_every_language_starts_at_rest_as_the_model_does(name, tmp_path, program):
    model, u, _ = case(name)
    for suffix in ".c", ".py", ".m":
        sn.export(model, tmp_path / f"plant{suffix}")
    first, second = (", ".join(map(repr, row)) for row in u[:2].tolist())
    (tmp_path / "main.c").write_text(
        f"""#include <stdio.h>
        #include "plant.h"
        int main(void) {{
            plant_state state;
            double first[] = {{{first}}}, second[] = {{{second}}}, y[2];
            plant_rest(&state, first);
            plant_step(&state, second, y);
            printf("%.17g %.17g", y[0], y[1]);
        }}"""
    )
    subprocess.run([program("gcc"), "main.c", "plant.c", "-lm"], cwd=tmp_path, check=True)
    script = f"printf('%.17g ', plant('step', plant('rest', [{first}]), [{second}]))"
    octave = [program("octave"), "--norc", "--no-history", "--quiet", "--eval", script]
    found = [
        subprocess.check_output(command, cwd=tmp_path, text=True).split()
        for command in ([tmp_path / "a.out"], octave)
    ]
    found.append(runpy.run_path(tmp_path / "plant.py")["simulate"](u[:2])[1])
    np.testing.assert_allclose(np.array(found, float), [model.simulate(u[:2])[1]] * 3, rtol=1e-8)


def test_a_filter_in_single_precision_follows_the_model(tmp_path, program):
    model, u, y = case("linear_states")
    with pytest.warns(sn.ShallownetWarning, match="free runs"):
        found = np.array(run_c(model, u, y, tmp_path, program, single=True), dtype=float)
    np.testing.assert_allclose(found, y[N_MEASURED:].ravel(), atol=1e-4)


def test_what_has_no_state_is_refused_before_anything_is_written(tmp_path):
    model = case("series")[0]
    with pytest.raises(sn.InputError, match="shallownet simulate"):
        sn.export(model, tmp_path / "plant.xlsx")
    with pytest.raises(sn.InputError, match="without intervals"):
        sn.export(model, tmp_path / "plant.c", interval=0.95)
    assert not list(tmp_path.iterdir())
