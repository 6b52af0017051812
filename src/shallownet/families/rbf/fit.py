"""Fit an RBF network: search on a sample of the rows, then take the weights from them all."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from shallownet.families.linear.basis import MERGED_ROWS, distinct
from shallownet.families.rbf.network import RBFNetwork, Weigher
from shallownet.families.rbf.policy import EVIDENCE_ROWS, QUICK_EVIDENCE_ROWS, SEARCH_ROWS
from shallownet.families.rbf.refine import refined
from shallownet.families.rbf.scales import learned_gains
from shallownet.families.rbf.search import RBFSettings, SizeSearch, too_many_centers
from shallownet.fitting.monitor import Deadline, Monitor, Stop
from shallownet.fitting.rows import Dataset, Rows
from shallownet.fitting.scaling import Moments, moments
from shallownet.functions import Radial, Scale


@dataclass(frozen=True, eq=False)
class RBFFit:
    """A fitted network, and how it came about.

    Attributes:
        targets: the statistics that scaled y.
        sample: training rows of `network`.
        tuned: how many numbers besides the weights were fitted to the sample's targets.
    """

    network: RBFNetwork
    inputs: Scale
    targets: Moments
    sample: Dataset
    tuned: int
    monitor: Monitor
    stop: Stop

    @property
    def holds_rows(self) -> bool:
        """Whether some center is a training row's inputs."""
        distances = cdist(self.network.radial.centers, self.inputs.forward(self.sample.X))
        return bool(distances.min() < 1e-9)


def fit_rbf(
    rows: Rows, settings: RBFSettings, classes: bool, rng: np.random.Generator, deadline: Deadline
) -> RBFFit:
    """With `classes`, y holds indicators, which keep their common scale."""
    rows = distinct(rows)
    seen, targets = moments(rows)
    sample = rows.sample(_sample_size(rows, settings), rng).merged()
    coding = targets.standardizer()
    if classes:
        coding = replace(coding, gain=np.ones_like(coding.gain))
    inputs, width, n_scales = _metric(seen, coding, sample, settings, rng, deadline.share(0.4))
    goal = None
    if settings.error_goal is not None:
        goal = np.where(coding.gain > 0, settings.error_goal * coding.gain**2, np.inf)

    weigh = Weigher(inputs, coding, sample, settings.alpha, goal)
    search = SizeSearch(settings, weigh, width, rng, deadline)
    network, monitor = search.run(), search.monitor
    stop = monitor.stop or Stop("converged", "no other size or width was clearly better")
    radial = network.radial
    if settings.refine_steps and not deadline.check():
        monitor = Monitor(settings.refine_steps, tol=1e-3, patience=15, deadline=deadline)
        radial = refined(radial, network.alpha, search.scaled, monitor, rng)
        stop = monitor.finish()
    # Out of time, the network of the sample has to do: a pass over all rows may be long.
    late = deadline.check()
    complete = len(sample) == len(rows)
    if radial is not network.radial or not (complete or late):
        network = weigh(radial, sample if late else rows, like=network)
    if late and not complete:
        stop = Stop(late.reason, f"{late.message}, so only {len(sample):,} rows were used")
    tuned = n_scales + _count_tuned(settings, radial)
    return RBFFit(network, inputs, targets, sample, tuned, monitor, stop)


def _count_tuned(settings: RBFSettings, radial: Radial) -> int:
    size, d = len(radial.centers), len(radial.centers.T)
    count = (settings.n_centers is None) + (settings.alpha is None)
    if settings.refine_steps:
        return count + size * (d + 1) // 2
    return count + size * (isinstance(settings.centers, str) and settings.centers == "greedy")


def _sample_size(rows: Rows, settings: RBFSettings) -> int:
    if isinstance(settings.centers, str) and settings.centers == "all":
        if len(rows) > MERGED_ROWS:
            raise too_many_centers(len(rows))
        return len(rows)
    return max(SEARCH_ROWS, 4 * (settings.n_centers or 0))


def _metric(
    seen: Moments,
    coding: Scale,
    sample: Dataset,
    settings: RBFSettings,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Scale, float, int]:
    """The scaling in which distances are measured, a first width, and the scales learned."""
    inputs, scales = seen.standardizer(), settings.input_scales
    if not isinstance(scales, str):
        inputs = replace(inputs, gain=(inputs.gain > 0) / scales)
    if settings.width is not None:
        return inputs, 1.0, 0
    scaled = Dataset(inputs.forward(sample.X), coding.forward(sample.y), sample.weights)
    per_input = isinstance(scales, str) and scales == "auto"
    n_rows = QUICK_EVIDENCE_ROWS if settings.quick else EVIDENCE_ROWS
    gains, count = learned_gains(scaled, per_input, n_rows, rng, deadline)
    return replace(inputs, gain=inputs.gain * gains / gains.max()), float(1 / gains.max()), count
