"""Write the table of docs/equation.md: simulated heat transfer in pipes, with 1% noise."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
N_RUNS = 120

table = pd.DataFrame(
    {
        "Re": (10 ** rng.uniform(4, 5, N_RUNS)).round(-1),
        "Pr": (10 ** rng.uniform(0, 2, N_RUNS)).round(2),
        "length_m": rng.uniform(1, 4, N_RUNS).round(2),
    }
)
table["Nu"] = (0.027 * table.Re**0.8 * table.Pr ** (1 / 3) * rng.normal(1, 0.01, N_RUNS)).round(1)
table.to_csv(Path(__file__).parent / "convection_simulated.csv", index=False, lineterminator="\n")
