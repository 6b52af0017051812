"""A simulated reaction: python -m examples.reaction RUNS.csv fills in the yield of each run.

The temperature and the time matter, each with a best value that depends on the other, and so does
the catalyst. The stirring and the solvent don't. An input that the table lacks is at its center.
"""

import sys

import numpy as np
import pandas as pd

NOISE = 1.0  # in points of yield


def simulate(runs, seed=0):
    """The runs with their `yield` in %, for `temp` in °C, `time` in minutes and `catalyst` in %."""
    temp, time = (runs["temp"] - 80) / 20, (runs["time"] - 40) / 20
    catalyst = runs.get("catalyst", 2) - 2
    mean = 78 + 5 * temp + 3 * time + 2.5 * catalyst - 4 * temp * time - 4 * temp**2 - 3 * time**2
    noise = np.random.default_rng(seed).normal(0, NOISE, len(runs))
    return runs.assign(**{"yield": (mean + noise).round(1)})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    simulate(pd.read_csv(sys.argv[1])).to_csv(sys.argv[1], index=False)
