"""Simulated curves and spectra. Each function gives a table of so many runs, from a seed."""

import numpy as np
import pandas as pd
from scipy.special import erfc


def _runs(bounds: dict, n_runs: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*ends, n_runs) for name, ends in bounds.items()})


def _with_curves(runs: pd.DataFrame, values: np.ndarray, stem: str, axis: np.ndarray):
    return runs.join(pd.DataFrame(values, columns=[f"{stem}{place:.4g}" for place in axis]))


def ringing(n_runs: int, seed: int) -> pd.DataFrame:
    """The step response of a mass on a spring with a damper, at 120 times."""
    runs = _runs({"mass": (1, 3), "stiffness": (20, 60), "damping": (0.8, 3)}, n_runs, seed)
    (mass, stiffness, damping), time = runs.to_numpy().T[:, :, None], np.arange(120) * 0.04
    decay = damping / (2 * mass)
    pace = np.sqrt(stiffness / mass - decay**2)
    swing = np.exp(-decay * time) * (np.cos(pace * time) + decay / pace * np.sin(pace * time))
    return _with_curves(runs, 40 * (1 - swing) / stiffness, "y", time)


def breakthrough(n_runs: int, seed: int) -> pd.DataFrame:
    """A solute's concentration behind a column, at 80 times: a front that moves with the inputs."""
    bounds = {"speed": (0.6, 2), "dispersion": (0.002, 0.02), "retardation": (1, 2), "feed": (1, 2)}
    runs = _runs(bounds, n_runs, seed)
    (speed, dispersion, retardation, feed), time = (
        runs.to_numpy().T[:, :, None],
        np.arange(1, 81) / 20,
    )
    front = (retardation - speed * time) / (2 * np.sqrt(dispersion * retardation * time))
    return _with_curves(runs, feed * erfc(front) / 2, "y", time)


def resonance(n_runs: int, seed: int) -> pd.DataFrame:
    """The gain of an RLC low-pass filter in dB, at 60 frequencies over three decades."""
    runs = _runs({"R": (20, 100), "L": (0.005, 0.02), "C": (0.5e-6, 2e-6)}, n_runs, seed)
    (R, L, C), frequency = runs.to_numpy().T[:, :, None], np.geomspace(50, 9000, 60)
    s = 2j * np.pi * frequency
    return _with_curves(runs, -20 * np.log10(np.abs(1 + s * R * C + s**2 * L * C)), "y", frequency)


def spectra(n_rows: int, seed: int, n_channels: int = 2000) -> pd.DataFrame:
    """Absorbances of five substances with overlapping bands, under scatter, a sloping baseline
    and noise. The target is the first one's concentration."""
    bands, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    axis = np.linspace(0, 1, n_channels)
    centers, widths = bands.uniform(0, 1, (5, 4, 1)), bands.uniform(0.02, 0.08, (5, 4, 1))
    pure = np.exp(-0.5 * ((axis - centers) / widths) ** 2).sum(axis=1)
    amounts = rng.uniform(0, 1, (n_rows, 5))
    scatter, offset, slope = rng.normal([[1], [0], [0]], 0.05, (3, n_rows))[:, :, None]
    X = (
        scatter * (amounts @ pure)
        + offset
        + slope * axis
        + rng.normal(0, 0.02, (n_rows, n_channels))
    )
    table = pd.DataFrame(X, columns=[f"nm{400 + j}" for j in range(n_channels)])
    return table.join(pd.Series(amounts[:, 0], name="concentration"))


def unrelated(n_rows: int, seed: int, n_targets: int = 200) -> pd.DataFrame:
    """Targets that are different waves in two of four inputs. Every other one has noise."""
    laws, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    runs, targets = _runs(dict.fromkeys("abcd", (0, 1)), n_rows, seed), {}
    for j in range(n_targets):
        first, second = runs.to_numpy().T[laws.permutation(4)[:2]]
        wave = np.sin(laws.uniform(1, 5) * first + laws.uniform(0, 6)) * second
        targets[f"y{j}"] = wave + rng.normal(0, 0.1 * (j % 2), n_rows)
    return runs.join(pd.DataFrame(targets))
