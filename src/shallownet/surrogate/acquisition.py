"""Which run is worth the most: for finding an optimum, or for making the model accurate."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import erfcx, log_ndtr, logsumexp, ndtr

from shallownet.arrays import Array
from shallownet.functions.formula import Name, Node, names
from shallownet.surrogate.limits import Limit, evaluate, linear_form, slack_of
from shallownet.surrogate.process import Process, Warp
from shallownet.surrogate.region import Region
from shallownet.surrogate.runs import Runs
from shallownet.surrogate.search import Search, spreads
from shallownet.surrogate.space import Space

STEPS = 100_000  # in each range, after rounding
_STARTS = 4
_NEAR_BEST, _NEAR_ROWS = 4, 512  # the scan also looks closely around this many of the best runs
_BEYOND_FRONT = 0.2  # of each objective's spread: how far past the front's ends a gain counts
_LEAST_CHANCE = 0.85  # of success, for a run to be suggested
_HOPELESS = 2.0  # deviations past a limit: no run is spent there once some run keeps them all
_FROM_WAITING = 0.05  # of a range: two runs any nearer, made at once, would teach the same
_MOST_CANDIDATES = 1024
_EXPLORE = 0.15  # the weight that places with no sign of error keep, beside a mean of 1


def log_expected_improvement(gain: Array, deviation: Array) -> Array:
    """log E[max(0, N(gain, deviation²))], which keeps a slope where the value would underflow."""
    z = gain / deviation
    high, low = np.maximum(z, -1.0), np.clip(z, -1e4, -1.0)
    plain = np.log(high * ndtr(high) + np.exp(-(high**2) / 2) / np.sqrt(2 * np.pi))
    mills = np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))
    tail = -(z**2) / 2 - np.log(2 * np.pi) / 2 + np.log1p(low * mills)
    return np.asarray(np.log(deviation) + np.where(z > -1, plain, tail))


def undominated(costs: Array) -> Array:
    """(n,) flags of the (n, k) rows that no other beats in one cost without losing in another."""
    no_worse = (costs[:, None] <= costs).all(axis=2)
    return np.asarray(~(no_worse & ~no_worse.T).any(axis=0))


def open_boxes(front: Array, worst: Array) -> Array:
    """(m, 2, k) lower and upper corners of boxes that together hold all the costs below `worst`
    that no row of the front dominates. With one objective, that is all below its best."""
    boxes = [np.array([np.full(len(worst), -np.inf), worst])]
    for point in front[np.lexsort(front.T)]:
        pieces = []
        for box in boxes:
            if (point >= box[1]).any():
                pieces.append(box)
                continue
            for j in np.flatnonzero(point > box[0]):  # cut off what is better in cost j
                better = box.copy()
                better[1, j] = box[0, j] = point[j]
                pieces.append(better)
        boxes = pieces
    return np.array(boxes)


def log_expected_volume(boxes: Array, means: Array, deviations: Array) -> Array:
    """The log of the expected volume of the boxes that a run dominates, for (n, k) independent
    normal costs. With one objective it is the log of the expected improvement."""
    log_volumes = np.zeros((len(means), len(boxes)))
    for j in range(means.shape[1]):
        edges, which = np.unique(boxes[:, :, j].ravel(), return_inverse=True)  # the first is −∞
        gains = log_expected_improvement(edges[1:] - means[:, [j]], deviations[:, [j]])
        gains = np.column_stack([np.full(len(means), -np.inf), gains])
        lower, upper = gains[:, which[::2]], gains[:, which[1::2]]
        log_volumes += upper + np.log1p(-np.exp(np.minimum(lower - upper, -1e-12)))
    return np.asarray(logsumexp(log_volumes, axis=1) if len(boxes) > 1 else log_volumes[:, 0])


class _Chooser:
    def __init__(self, runs: Runs, region: Region, pool: Array) -> None:
        self.runs, self.region, self.space, self.pool = runs, region, region.space, pool
        self.points, self.taken = self.space.coordinates(runs.x), runs.x
        sizes = [len(each.categories) or 1 for each in self.space.variables]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)
        self.fits: dict[Node, tuple[Process, Warp]] = {}

    def fit(self, tree: Node, origin: float | None = None) -> Process:
        """The process for a formula's values, on the likeliest scale about `origin`, or else about
        their least. Runs without a value still take away the doubt where they are."""
        values = evaluate(tree, self.runs.columns)
        known = np.isfinite(values)
        origin = values[known].min() if origin is None else origin
        fits = [
            (Process.fitted(self.points[known], warp(values[known]), self.groups), warp)
            for warp in Warp.choices(origin, spreads(values[:, None])[0])
        ]
        self.fits[tree] = min(fits, key=lambda fit: fit[0].cost - fit[1].log_slope(values[known]))
        return self.fits[tree][0].believing(self.points[~known])

    def expected(self, rows: Array, outputs: Sequence[str]) -> dict[str, Array]:
        """Each output's median at these rows, by the runs that are done."""
        points = self.space.coordinates(rows)
        return {f"{name}_expected": self._median(name, points) for name in outputs}

    def _median(self, name: str, points: Array) -> Array:
        """From the process of an objective or a limit in this output alone, so that they agree."""
        for tree, (process, warp) in self.fits.items():
            if (form := linear_form(tree, [name])) is not None and form.weights[0]:
                values = warp.undo(process.predict(points)[0])
                return np.asarray((values - form.constant) / form.weights[0])
        self.fit(Name(name))
        return self._median(name, points)

    def chance(self, points: Array) -> Array:
        """That a run will give a result, by the vote of those tried near it."""
        tried = ~self.runs.waiting
        if not self.runs.failed.any():
            return np.ones(len(points))
        return _nearby(cdist(points, self.points[tried], "sqeuclidean"), ~self.runs.failed[tried])


class Improver(_Chooser):
    """Expected improvement on the best feasible runs, times the chance of keeping each limit.

    With several objectives, the improvement is the volume that a run adds to their Pareto front.
    """

    def __init__(
        self,
        runs: Runs,
        region: Region,
        pool: Array,
        costs: Sequence[Node],
        on_outputs: Sequence[Limit],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(runs, region, pool)
        self.costs, self.on_outputs, self.rng = costs, on_outputs, rng
        self.waiting = self.points[runs.waiting]
        self.limits = [self.fit(limit.slack, 0.0) for limit in on_outputs]
        inputs = set(self.space.names)
        self.objectives = [None if inputs >= set(names(c)) else self.fit(c) for c in costs]
        self.units = spreads(np.column_stack([evaluate(cost, runs.columns) for cost in costs]))
        feasible = region.holds(self.space.completed(runs.x)) & ~runs.failed
        feasible &= self.space.allows(runs.x)
        for limit, process in zip(on_outputs, self.limits, strict=True):
            measured = evaluate(slack_of(limit), runs.columns)
            feasible &= (
                np.where(np.isfinite(measured), measured, process.predict(self.points)[0]) >= 0
            )
        predicted = self._costs(runs.x, self.points)[0]
        feasible &= np.isfinite(predicted).all(axis=1)
        self.margins = _BEYOND_FRONT * spreads(predicted)
        self._set_front(predicted[feasible])
        on_front = feasible.copy()
        on_front[feasible] = undominated(predicted[feasible])
        order = np.lexsort([predicted.sum(axis=1), ~feasible, ~on_front])
        self.leaders = runs.x[order[: max(_NEAR_BEST, on_front.sum())]]

    def expected(self, rows: Array, outputs: Sequence[str]) -> dict[str, Array]:
        found, points = super().expected(rows, outputs), self.space.coordinates(rows)
        for limit in self.on_outputs:
            process = self.fits[limit.slack][0]
            mean, deviation = process.predict(points)
            chance = ndtr(mean / np.hypot(deviation, process.noise))
            found["chance"] = found.get("chance", 1.0) * chance
        return found

    def _set_front(self, costs: Array) -> None:
        self.front = costs[undominated(costs)]
        if len(costs):
            self.boxes = open_boxes(self.front, self.front.max(axis=0) + self.margins)

    def _costs(self, rows: Array, points: Array) -> tuple[Array, Array]:
        """(n, k) means and deviations. A formula in the inputs alone is all but certain."""
        columns = dict(zip(self.space.names, rows.T, strict=True))
        pairs = [
            (evaluate(cost, columns) / unit, np.full(len(rows), 1e-3))
            if process is None
            else process.predict(points)
            for cost, process, unit in zip(self.costs, self.objectives, self.units, strict=True)
        ]
        means, deviations = np.transpose(pairs, (1, 2, 0))
        return means, deviations

    def _values(self, rows: Array) -> Array:
        """Minus the log of each row's worth, then what must stay above 0."""
        points = self.space.coordinates(rows)
        chance = self.chance(points)
        worth = np.log(chance + 1e-300)
        margins = [np.divide(*process.predict(points)) for process in self.limits]
        for margin in margins:
            worth += log_ndtr(margin)
        if len(self.front):  # until a run keeps the limits, finding one is all that counts
            worth += log_expected_volume(self.boxes, *self._costs(rows, points))
        elif not self.limits:
            worth -= self._costs(rows, points)[0].sum(axis=1)
        slacks = [self.region.slacks(rows)]
        if len(self.front):
            slacks += [margin + _HOPELESS for margin in margins]
        if self.runs.failed.any():
            slacks.append(chance - _LEAST_CHANCE)
        if len(self.waiting):
            slacks.append(cdist(points, self.waiting).min(axis=1) - _FROM_WAITING)
        return np.column_stack([np.arcsinh(-worth), *slacks])

    def next_run(self) -> Array:
        space, region, rng = self.space, self.region, self.rng
        around = space.quantiles(self.leaders)[rng.integers(len(self.leaders), size=_NEAR_ROWS)]
        around += rng.normal(size=around.shape) * 10 ** rng.uniform(-3, -0.5, (_NEAR_ROWS, 1))
        near = space.rows(np.clip(around, 0, 1))
        scan = np.r_[self.pool, near[space.misfit(near) == 0]]
        scanned = self._values(scan)
        equal = np.zeros(scanned.shape[1] - 1, dtype=bool)
        search = Search(space, self._values, scan, equal, scanned=scanned)
        ranked = scan[np.argsort(search.merit(scanned), kind="stable")[:_NEAR_ROWS]]
        rows = np.r_[region.rounded(np.r_[search.best(_STARTS)[None], ranked], STEPS), self.pool]
        row = _first_new(space, rows[region.holds(rows)], self.taken)
        self._believe(row[None])
        return row

    def _believe(self, row: Array) -> None:
        point, self.taken = self.space.coordinates(row), np.r_[self.taken, row]
        self.waiting = np.r_[self.waiting, point]
        costs = self._costs(row, point)[0]
        if np.isfinite(costs).all() and all(limit.predict(point)[0] >= 0 for limit in self.limits):
            self._set_front(np.r_[self.front, costs])
        self.limits = [process.believing(point) for process in self.limits]
        self.objectives = [process and process.believing(point) for process in self.objectives]


class Explorer(_Chooser):
    """The run that most closes the gaps between runs, with gaps weighted by the errors near them.

    A process's own variance would spread runs evenly. Its leave-one-out errors, where they are
    larger than it expects, show a feature that it hasn't resolved.
    """

    def __init__(self, runs: Runs, region: Region, pool: Array, targets: Sequence[str]) -> None:
        super().__init__(runs, region, pool)
        likely = self.chance(self.space.coordinates(pool)) >= _LEAST_CHANCE
        self.pool = (pool[likely] if likely.any() else pool)[:_MOST_CANDIDATES]
        points = self.space.coordinates(self.pool)
        self.parts = []
        for name in targets:
            known = np.isfinite(runs.columns[name])
            process = Process.fitted(self.points[known], runs.columns[name][known], self.groups)
            self.fits[Name(name)] = process, Warp(0.0, 1.0, None)
            errors, expected = process.left_out()
            scaled = points * process.gains
            to_runs = cdist(scaled, self.points * process.gains, "sqeuclidean")
            surprise = _nearby(to_runs[:, known], errors**2 / expected) + 1e-100
            weights = surprise / surprise.mean() + _EXPLORE
            gaps = to_runs.min(axis=1) ** 2  # a smooth curve's squared error grows as distance⁴
            # Each target counts by the share of its variance that is still unexplained.
            unexplained = np.mean(errors**2) / (process.y.var() or 1.0) + 1e-100
            weights *= unexplained / (weights @ gaps or 1.0)
            self.parts.append((weights, gaps, cdist(scaled, scaled, "sqeuclidean") ** 2))

    def next_run(self) -> Array:
        gains = np.sum([np.maximum(gaps - to, 0) @ w for w, gaps, to in self.parts], axis=0)
        row = _first_new(self.space, self.pool[np.argsort(-gains, kind="stable")], self.taken)
        i = (self.pool == row).all(axis=1).argmax()
        self.parts = [(w, np.minimum(gaps, to[i]), to) for w, gaps, to in self.parts]
        self.taken = np.r_[self.taken, row[None]]
        return row


def _nearby(squared_distances: Array, values: Array) -> Array:
    """Shepard's interpolation: a mean of the runs' values in which the nearest count most."""
    votes = (squared_distances + 1e-20) ** -2.0
    return np.asarray(votes @ values / votes.sum(axis=1))


def _first_new(space: Space, ranked: Array, taken: Array) -> Array:
    """The first row that repeats no run, if there is one."""
    points = space.coordinates(taken)
    new = (r for r in ranked if cdist(space.coordinates(r[None]), points).min() > 10 / STEPS)
    return np.asarray(next(new, ranked[0]))
