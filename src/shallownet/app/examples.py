"""Simulated tables to try the app on."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shallownet.datasets import make_double_moon, make_pipe_flow

_LEVELS = tuple(f"level {hour}" for hour in range(16))


class Example(NamedTuple):
    """`form` holds the choices that the fitting step starts with. Without `targets`, it is the
    last column."""

    title: str
    file: str
    table: Callable[[], pd.DataFrame]
    form: dict[str, Any]
    targets: tuple[str, ...] = ()


def _pipes() -> pd.DataFrame:
    inputs = "diameter (mm)", "velocity (m/s)", "temperature (°C)", "material"
    return make_pipe_flow(random_state=0).set_axis([*inputs, "pressure drop (kPa)"], axis=1)


def _moons() -> pd.DataFrame:
    points, labels = make_double_moon(400, distance=-4, random_state=0)
    table = pd.DataFrame(points.round(2), columns=["x", "y"])
    return table.assign(moon=np.where(labels > 0, "upper", "lower"))


def _enzyme() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    conc = rng.permutation(np.geomspace(0.02, 1.5, 24)).round(3)
    rate = 210 * conc / (0.07 + conc) + rng.normal(0, 6, len(conc))
    return pd.DataFrame({"conc (mM)": conc, "rate (nmol/min)": rate.round(1)})


def _assay() -> pd.DataFrame:
    rng, conc = np.random.default_rng(0), np.repeat([0, 1, 3, 10, 30, 100, 300, 1000], 3)
    density = 2.8 - 2.75 / (1 + (conc / 120) ** 1.1)
    noise = rng.normal(0, np.hypot(0.003, 0.04 * density))
    return pd.DataFrame({"conc (ng/mL)": conc, "od": (density + noise).round(3)})


def _pendulum() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    length, gravity = rng.uniform(0.2, 3, 60).round(3), rng.uniform(1.6, 25, 60).round(2)
    period = 2 * np.pi * np.sqrt(length / gravity) * rng.normal(1, 0.005, 60)
    return pd.DataFrame({"length": length, "gravity": gravity, "period": period.round(4)})


def _factorial() -> pd.DataFrame:
    """Two replicates of eight runs. Stirring has no effect, and the other two interact."""
    rng = np.random.default_rng(0)
    heat, time, stir = rng.permutation(list(product([-1, 1], repeat=3)) * 2).T
    result = 70 + 6 * heat + 3 * time - 2.5 * heat * time + rng.normal(0, 1, len(heat))
    settings = {"temp": 170 + 10 * heat, "minutes": 30 + 10 * time, "rpm": 300 + 100 * stir}
    return pd.DataFrame(settings | {"yield (%)": result.round(1)})


def _doses() -> pd.DataFrame:
    """A drug's level in the blood, hour by hour, as it is absorbed and cleared."""
    rng, hours = np.random.default_rng(0), np.arange(len(_LEVELS))
    dose, clearance = rng.uniform(50, 200, 30).round(), rng.uniform(0.1, 0.4, 30).round(2)
    levels = np.exp(-np.outer(clearance, hours)) - np.exp(-0.8 * hours)
    levels *= (dose / 20 * 0.8 / (0.8 - clearance))[:, None]
    measured = pd.DataFrame((levels + rng.normal(0, 0.03, levels.shape)).round(2), columns=_LEVELS)
    return pd.DataFrame({"dose (mg)": dose, "clearance (1/h)": clearance}).join(measured)


def _heater() -> pd.DataFrame:
    """Heat is lost faster than in proportion to the temperature, so the system is nonlinear."""
    rng = np.random.default_rng(0)
    power, rise = np.repeat(rng.uniform(0, 8, 30), 20).round(2), np.zeros(600)
    for t in range(1, len(rise)):
        rise[t] = rise[t - 1] + 0.6 * power[t - 1] - 0.04 * rise[t - 1] ** 1.3
    measured = (20 + rise + rng.normal(0, 0.2, len(rise))).round(2)
    columns = {"time (s)": 10 * np.arange(600), "power (kW)": power, "temperature (°C)": measured}
    return pd.DataFrame(columns)


EXAMPLES = (
    Example("Pipe flow", "pipes_simulated.csv", _pipes, {}),
    Example("Two classes", "double_moon_simulated.csv", _moons, {}),
    Example(
        "Enzyme formula",
        "enzyme_simulated.csv",
        _enzyme,
        {"kind": "formula", "formula": "`rate (nmol/min)` ~ michaelis_menten(`conc (mM)`)"},
    ),
    Example(
        "Standard curve",
        "assay_simulated.csv",
        _assay,
        {"kind": "formula", "formula": "od ~ logistic4(`conc (ng/mL)`)"},
    ),
    Example("Pendulum's law", "pendulum_simulated.csv", _pendulum, {"kind": "equation"}),
    Example("Factorial experiment", "factorial_simulated.csv", _factorial, {"kind": "effects"}),
    Example("A curve for each run", "doses_simulated.csv", _doses, {}, _LEVELS),
    Example("Heater in time", "heater_simulated.csv", _heater, {"kind": "dynamic"}),
)
