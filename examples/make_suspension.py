"""Write the table of docs/curves.md: a simulated wheel's travel in mm after a load is put on."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
N_RUNS = 50
LOAD = 1000  # newtons
TIMES = np.arange(0, 1500, 50)  # milliseconds

runs = pd.DataFrame(
    {
        "mass": rng.uniform(250, 450, N_RUNS).round(),  # kg
        "spring": rng.uniform(15, 35, N_RUNS).round(1),  # kN/m
        "damper": rng.uniform(0.8, 2.5, N_RUNS).round(2),  # kN·s/m
    }
)
mass, spring, damper = (runs.to_numpy() * [1, 1000, 1000]).T[:, :, None]
decay, t = damper / (2 * mass), TIMES / 1000
pace = np.sqrt(spring / mass - decay**2)
swing = np.exp(-decay * t) * (np.cos(pace * t) + decay / pace * np.sin(pace * t))
travel = pd.DataFrame(1000 * LOAD / spring * (1 - swing), columns=[f"z{time}" for time in TIMES])
path = Path(__file__).parent / "suspension_simulated.csv"
runs.join(travel.round(2)).to_csv(path, index=False, lineterminator="\n")
