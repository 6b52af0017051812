"""Write the simulated immunoassay's standards and samples: python -m examples.make_assay"""

from pathlib import Path

import numpy as np
import pandas as pd


def measured(conc, rng):
    """Optical densities on a logistic curve, with noise of 0.003 and 4% in quadrature."""
    od = 2.8 - 2.75 / (1 + (conc / 120) ** 1.1)
    return (od + rng.normal(0, np.hypot(0.003, 0.04 * od))).round(3)


if __name__ == "__main__":
    rng, folder = np.random.default_rng(0), Path(__file__).parent
    conc = np.repeat([0, 1, 3, 10, 30, 100, 300, 1000], 3)
    standards = pd.DataFrame({"conc": conc, "od": measured(conc, rng)})
    standards.to_csv(folder / "assay_standards.csv", index=False, lineterminator="\n")
    od = [*measured(np.repeat([2, 45, 400, 0], 2), rng), "<0.01", "<0.01"]
    samples = pd.DataFrame({"sample": np.repeat(list("ABCDE"), 2), "od": od})
    samples.to_csv(folder / "assay_samples.csv", index=False, lineterminator="\n")
