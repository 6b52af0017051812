"""Small tables that take the path of rows on disk."""

import pickle

import numpy as np

from shallownet.fitting.parts import PartRows
from shallownet.fitting.rows import add
from shallownet.tables import limits


def streamed(X, block_rows, folder, monkeypatch):
    """X as a mapped file that is read in blocks, and a list that gets each block's result size.

    All work on the blocks is pickled first, as a cluster would.
    """
    sizes, reduce = [], PartRows.reduce

    def watched(rows, work, combine=add):
        work, combine = pickle.loads(pickle.dumps((work, combine)))

        def measured(block):
            result = work(block)
            sizes.append(len(pickle.dumps(result)))
            return result

        return reduce(rows, measured, combine)

    monkeypatch.setattr(PartRows, "reduce", watched)
    monkeypatch.setattr(limits, "READ_ROWS", block_rows)
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r"), sizes
