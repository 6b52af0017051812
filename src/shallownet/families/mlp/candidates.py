"""MLP committees, and single networks within a budget of numbers, as candidates."""

from functools import partial
from typing import Any

from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.mlp import policy
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.mlp.estimator import MLPClassifier, MLPRegressor
from shallownet.families.mlp.settings import request_of


def _networks(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    kind: Any = MLPClassifier if size.classify else MLPRegressor
    request_of(kind(**settings))
    if size.most_numbers is not None and "hidden_layer_sizes" not in settings:
        return [
            Candidate(
                f"mlp ({'-'.join(map(str, hidden))})",
                "mlp",
                kind(
                    **{"hidden_layer_sizes": hidden, "n_nets": 1, "max_iter": policy.NOISY_STEPS}
                    | settings
                ),
                Risk.LEVELS_OFF,
                costly=True,
            )
            for hidden in _affordable(size, size.most_numbers)
        ]
    own_shape = {"hidden_layer_sizes", "solver", "init", "n_nets"} & set(settings)
    quick = {} if size.alone or own_shape else policy.quick_settings(_task(size)) | settings
    return [
        Candidate(
            "mlp",
            "mlp",
            kind(**settings),
            Risk.LEVELS_OFF,
            "plain" if "init" in settings else "compressed",
            costly=True,
            blends=True,
            quick=quick,
            thorough=partial(policy.thorough_settings, settings) if quick else None,
        )
    ]


def _task(size: TableSize) -> policy.Task:
    n_rows = min(int(0.8 * size.n_rows), policy.SAMPLE_ROWS)
    output = "softmax" if size.classify else "identity"
    return policy.Task(n_rows, min(size.n_inputs, 100), size.n_outputs, "tanh", output)


def _affordable(size: TableSize, most: int) -> list[tuple[int, ...]]:
    """The widest nets of one and two layers that fit, and narrower ones in case those don't."""
    room = most - 3 * (size.n_inputs + size.n_outputs)  # encoding and scaling
    shapes = []
    for depth in 1, 2:
        widths = [
            width
            for width in range(1, policy.WIDEST_LAYER + 1)
            if Architecture((size.n_inputs, *[width] * depth, size.n_outputs)).n_weights <= room
        ]
        shapes += [(width,) * depth for width in {*widths[-1:], *widths[len(widths) // 2 :][:1]}]
    return sorted(shapes, key=sum)


FAMILIES = [
    Family("mlp", _networks, tuple(MLPRegressor().get_params()), streams=True, monotonic=True)
]
