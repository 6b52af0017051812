import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shallownet as sn


def parts(n_rows, seed, shift=0.0):
    """About 4% of parts fail. Gives the table and each row's true risk."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "temp": rng.normal(240, 5, n_rows),
            "wear": rng.uniform(0, 200, n_rows),
            "noise": rng.normal(size=n_rows),
            "machine": rng.choice(["M1", "M2", "M3"], n_rows),
        }
    )
    odds = 0.3 * (table.temp - 240) + 0.012 * table.wear + 0.7 * (table.machine == "M3") - 5.8
    risks = expit(odds + shift).to_numpy()
    return table.assign(result=np.where(rng.random(n_rows) < risks, "fail", "pass")), risks


@pytest.fixture(scope="session")
def make_parts():
    return parts


@pytest.fixture(scope="session")
def plain():
    return sn.fit(parts(3000, 0)[0], model="logistic")


@pytest.fixture(scope="session")
def costed():
    return sn.fit(parts(3000, 0)[0], model="logistic", costs={"fail": 20})


@pytest.fixture(scope="session")
def grades():
    """Three classes that overlap, with awkward labels and a cost for two of them."""
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 400, p=[0.6, 0.3, 0.1])
    table = pd.DataFrame(rng.normal(size=(400, 2)) + np.eye(3)[codes, :2] * 1.5, columns=["a", "b"])
    table["grade"] = np.array([">=50", "low, dry", "it's */ bad"])[codes]
    return sn.fit(table, model="logistic", costs={"it's */ bad": 6, ">=50": 0.5})
