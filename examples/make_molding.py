"""Write the simulated molding line's tables: python -m examples.make_molding"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def parts(n_rows, rng, hidden_risk=0.0):
    """Parts fail if the melt is too hot, the granules are damp, or the tool is worn."""
    table = pd.DataFrame(
        {
            "temperature": rng.normal(240, 5, n_rows).round(1),
            "moisture": rng.gamma(4, 0.02, n_rows).round(3),
            "wear": rng.integers(0, 200, n_rows),
            "machine": rng.choice(["A", "B", "C"], n_rows),
        }
    )
    log_odds = 0.22 * (table.temperature - 240) + 24 * table.moisture + 0.012 * table.wear
    log_odds += 0.8 * (table.machine == "C") + hidden_risk - 7.9
    return table.assign(result=np.where(rng.random(n_rows) < expit(log_odds), "fail", "pass"))


if __name__ == "__main__":
    rng, folder = np.random.default_rng(0), Path(__file__).parent
    first = parts(2000, rng)
    # The third lot of granules is bad, which no input shows.
    lots = np.repeat(["L1", "L2", "L3"], 700)
    later = parts(len(lots), rng, hidden_risk=1.8 * (lots == "L3"))
    later.insert(0, "lot", lots)
    for name, table in ("molding_simulated.csv", first), ("molding_later_simulated.csv", later):
        table.to_csv(folder / name, index=False, lineterminator="\n")
