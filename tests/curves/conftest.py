import pytest

import shallownet as sn
from benchmarks.simulators import resonance


@pytest.fixture(scope="session")
def filters():
    """Training and fresh runs, at every third frequency."""
    tables = resonance(40, 0), resonance(200, 1)
    return [table[[*table.columns[:3], *table.columns[3::3]]] for table in tables]


@pytest.fixture(scope="session")
def study(filters):
    return sn.fit(filters[0], target="y*")
