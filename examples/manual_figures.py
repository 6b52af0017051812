"""Draw the manual's pictures: python -m examples.manual_figures [NAME ...]

`first_fit` and `calibration` read pipes.json and small.json, which those tutorials write.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import shallownet as sn
from shallownet.plots.style import BLUE, COLORS, GRAY, ORANGE, dots, label, legend

EXAMPLES = Path(__file__).resolve().parent
BAND = {"alpha": 0.2, "linewidth": 0}


def later_errors(ax, model, file, reference):
    """Each later row's error, divided by `reference(rows)`, beside what its interval allows."""
    rows = pd.read_csv(EXAMPLES / file, parse_dates=["date"])
    predicted, (lower, upper) = model.predict(rows), model.predict_interval(rows)
    measured, unit = rows[model.targets[0]], reference(predicted)
    ax.fill_between(rows.date, (predicted - upper) / unit, (predicted - lower) / unit, **BAND)
    colors = np.where(measured.between(lower, upper), BLUE, ORANGE)
    ax.scatter(rows.date, (predicted - measured) / unit, c=colors, s=10)
    ax.xaxis.set_major_formatter(DateFormatter("%b"))
    ax.set_title("Later rows, and their 95% intervals")
    return ax


def first_fit(figure):
    (left, right), model = figure.subplots(1, 2), sn.load("pipes.json")
    pipe = pd.DataFrame({"velocity_m_s": np.linspace(0.5, 3, 60)})
    for material, color in zip(("cast iron", "steel", "pvc"), COLORS, strict=False):
        rows = pipe.assign(diameter_mm=80, temperature_c=20, material=material)
        left.plot(pipe, model.predict(rows), color=color, label=material)
        left.fill_between(pipe.velocity_m_s, *model.predict_interval(rows), color=color, **BAND)
    label(left, "velocity, m/s", "pressure drop, kPa").set_title("The model, at 80 mm and 20 °C")
    legend(left)
    later_errors(right, model, "pipe_flow_later.csv", lambda predicted: predicted / 100)
    label(right, "", "predicted − measured, %")


def calibration(figure):
    (left, right), model = figure.subplots(1, 2), sn.load("small.json")
    bench = pd.read_csv(EXAMPLES / "sensor_simulated.csv")
    X, y = bench.iloc[:, :2], bench.iloc[:, 2]
    for name, fit, color in ("linear", sn.LeastSquares().fit(X, y), GRAY), ("network", model, BLUE):
        left.scatter(y, fit.predict(X) - y, color=color, s=10, label=name)
    label(left, "pressure, kPa", "predicted − measured, kPa").set_title("On the bench")
    legend(left)
    later_errors(right, model, "sensor_later_simulated.csv", np.ones_like)
    label(right, "", "predicted − measured, kPa")


def classes(figure):
    study = sn.fit(EXAMPLES / "molding_simulated.csv", costs={"fail": 20})
    rows, (left, right) = (study.held_out.result, study.held_out.iloc[:, 2:]), figure.subplots(1, 2)
    sn.plots.reliability(*rows, ax=left).set_title("The probabilities hold")
    sn.plots.cost_curve(*rows, costs={"fail": 20}, ax=right).set_title("What each threshold costs")


def waterfall(figure):
    study = sn.fit(EXAMPLES / "molding_simulated.csv", costs={"fail": 20})
    shares = sn.explain(study, EXAMPLES / "molding_later_simulated.csv", of="fail", row=95)
    sn.plots.waterfall(shares, ax=figure.subplots())
    figure.set_size_inches(6.4, 2.6)


def splits(figure):
    ax, row = figure.subplots(), np.arange(30)
    held_out = {
        "Like rows": np.isin(row, (1, 8, 10, 17, 21, 28)),
        "A new group": np.isin(row // 3, (2, 6)),
        "Later rows": row >= 24,
    }
    for i, (name, held) in enumerate(held_out.items()):
        x = row + 0.3 * (1 - row % 3) * (name == "A new group")
        ax.barh(name, 0.62, 0.6, x, color=np.where(held, ORANGE, BLUE))
        ax.text(31, i, ("at random", "whole batches", "the latest")[i], va="center", color=GRAY)
    label(ax, "the table's rows, in order →", "").set(xticks=[], xlim=(-0.5, 35), ylim=(2.5, -1.1))
    ax.tick_params(left=False)
    ax.spines[:].set_visible(False)
    entries = {"fitted": Patch(color=BLUE), "held out": Patch(color=ORANGE)}
    legend(ax, entries, ncols=2, loc="upper center", frameon=False)
    figure.set_figheight(2.4)


def intervals(figure):
    ax, rng = figure.subplots(), np.random.default_rng(0)
    X = rng.uniform(0, 1, (300, 1))
    y = np.sin(6 * X[:, 0]) + (0.03 + 0.3 * X[:, 0]) * rng.normal(size=300)
    fit, grid = sn.RBFRegressor(random_state=0).fit(X, y), np.linspace(-0.2, 1.3, 300)[:, None]
    ax.fill_between(grid[:, 0], *fit.predict_interval(grid), label="95% interval", **BAND)
    ax.plot(grid, fit.predict(grid), color=BLUE, label="prediction")
    ax.scatter(X, y, color=GRAY, label="data", **dots(len(y)))
    legend(label(ax, "x", "y"), loc="upper center", ncols=3)


def units_and_sum(figure, fit, title):
    """The hidden units of a network of one input, and the curve that they add up to."""
    (left, right), rng = figure.subplots(1, 2), np.random.default_rng(0)
    x, grid = rng.uniform(0, 10, (80, 1)), np.linspace(0, 10, 200)[:, None]
    y = np.sin(x[:, 0]) + 0.2 * x[:, 0] + rng.normal(0, 0.1, 80)
    left.set_prop_cycle(color=COLORS)
    left.plot(grid, fit.fit(x, y).hidden_activations(grid)[0])
    label(left, "x", "the unit's output").set_title(title)
    right.scatter(x, y, color=GRAY, **dots(len(y)))
    right.plot(grid, fit.predict(grid), color=BLUE, linewidth=2)
    label(right, "x", "y").set_title("Their weighted sum")


def mlp(figure):
    units_and_sum(figure, sn.MLPRegressor((4,), n_nets=1, random_state=0), "Four tanh units")


def rbf(figure):
    network = sn.RBFRegressor(7, width=1.3, input_scales=1, random_state=0)
    units_and_sum(figure, network, "Seven Gaussian units")


def curves(figure):
    left, right = figure.subplots(1, 2)
    study = sn.fit(EXAMPLES / "suspension_simulated.csv", target="z*")
    sn.plots.held_out_runs(study.curves, position="time (ms)", name="travel (mm)", ax=left)
    sn.plots.error_along(study.curves, position="time (ms)", ax=right)


def equation(figure):
    left, right = figure.subplots(1, 2)
    table = pd.read_csv(EXAMPLES / "convection_simulated.csv")
    study = sn.fit(table, model="equation")
    sn.plots.front(study, ax=left)
    network = sn.fit(table, model="rbf").model
    rows = pd.DataFrame({"Re": np.geomspace(1e4, 1e6, 60), "Pr": 8.0, "length_m": 2.0})
    right.axvspan(table.Re.min(), table.Re.max(), color=GRAY, label="measured range", **BAND)
    right.loglog(rows.Re, 0.027 * rows.Re**0.8 * 2, color=GRAY, linestyle=":", lw=4, label="truth")
    right.loglog(rows.Re, study.model.predict(rows), color=BLUE, label="equation")
    right.loglog(rows.Re, network.predict(rows), color=ORANGE, label="RBF network")
    label(right, "Re", "Nu at Pr = 8").set_title("Beyond the data", fontsize="medium")
    legend(right)


if __name__ == "__main__":
    tutorials = first_fit, calibration, classes, waterfall, equation, curves
    for draw in *tutorials, splits, intervals, mlp, rbf:
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            figure = Figure((9, 3.3), layout="constrained")
            draw(figure)
            figure.savefig(EXAMPLES.parent / "docs" / "images" / f"{draw.__name__}.png", dpi=90)
