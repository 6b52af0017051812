"""Models built from stages directly, which between them use every rule of every exporter."""

from itertools import pairwise

import numpy as np

from shallownet import functions as f
from shallownet.functions.activations import ACTIVATIONS
from shallownet.functions.combinators import constant
from shallownet.functions.formula import OPERATIONS
from shallownet.functions.formula.operations import SPECIAL
from shallownet.functions.inputs import BLANK, default_names
from shallownet.functions.uncertainty import disagreement, squared_norm

AWKWARD = (
    "=1+1",
    "*/",
    "température",
    "2nd stage",
    'it\'s "x" \\',
    "a\nb %} ??/ /* $T",
    "<r>&</r>",
)

rng = np.random.default_rng(0)


def affine(d, k):
    return f.Affine(rng.normal(size=(d, k)) / d**0.5, rng.normal(size=k))


def scale(d):
    return f.Scale(rng.normal(size=d), rng.uniform(0.5, 2, d), rng.normal(size=d))


def net(*sizes, kind="tanh"):
    layers = [affine(d, k) for d, k in pairwise(sizes)]
    return [stage for layer in layers for stage in (layer, f.Activation(kind))][:-1]


def radial(m, d, normalize=False):
    return f.Radial(rng.normal(size=(m, d)), rng.uniform(0.7, 1.5, m), normalize)


def state_nets(random, m, n, d, k, h):
    """m stable nets with n states and h units, for signals around 10."""
    return f.StateNets(
        np.full(d + k, 10.0),
        random.uniform(0.5, 2, d + k),
        0.2 * random.normal(size=(m, d + n + 1, k + n)),
        0.5 * random.normal(size=(m, d + n + 1, h)),
        0.2 * random.normal(size=(m, h, k + n)),
        0.3 * random.normal(size=(m, d + k + 1, n)),
        np.tile(np.eye(n) + 0.2, (m, 1, 1)),
        np.tile(0.1 * np.eye(k + n), (m, 1, 1)),
    )


def committee(d, *members):
    weights = rng.dirichlet(np.ones(len(members)))
    return f.Committee([f.Function(d, stages) for stages in members], weights)


def beside(d, *members):
    return f.SideBySide([f.Function(d, stages) for stages in members])


def trees(d, count, depth, k=1, lopsided=False):
    """Random trees. A lopsided one splits only its right-hand branches."""
    roots, left = [], []
    for _ in range(count):
        roots.append(len(left))
        left.append(0)
        level = roots[-1:]
        for _ in range(depth):
            chosen = level[-1:] if lopsided else [node for node in level if rng.random() < 0.9]
            level = list(range(len(left), len(left) + 2 * len(chosen)))
            for node in chosen:
                left[node] = len(left)
                left += [0, 0]
    values = rng.normal(size=len(left)) - 3 * lopsided * (np.array(left) > 0)
    return f.Trees(roots, np.arange(count) % k, rng.integers(d, size=len(left)), left, values)


def blend(n_trees):
    """Like a default fit: nets, an RBF network and trees behind encodings, with an interval."""
    encodings = beside(
        4,
        [f.Select([0, 3]), f.Encode([0.4, 2], [0, 0]), scale(2), f.Activation("asinh")],
        [f.Select([0]), f.Activation("missing")],
        [f.Select([1]), f.Lookup(rng.normal(size=(4, 2)))],
        [f.Select([2]), f.Encode([0], [2])],
    )
    nets, bumps = committee(7, *(net(7, 4, 1) for _ in range(3))), radial(9, 7)
    members = [nets], [bumps, affine(9, 1)], [trees(7, n_trees, 5), f.Scale([0], [0.1], [0])]
    center = f.Function(4, [encodings, committee(7, *members)])
    leverage = f.Function(4, [encodings, bumps, *squared_norm(rng.normal(size=(9, 9)) / 9)])
    balls = f.Function(4, [encodings, f.Balls(rng.normal(size=(3, 7)), [2, 3, 2.5])])
    curve = f.Committee([leverage, disagreement(center), balls.then(f.Power(2))], [1, 0.1, 0.1])
    uncertainty = f.Uncertainty(
        constant(4, [0.01]), f.Function(4, [curve]), dof=9, bounds=((0.3, None),), link_stages=1
    )
    inputs = (
        f.Input("size", 0, 1, unit="mm"),
        f.Input("maker", categories=("a", "b", "c"), open_ended=True),
        f.Input("finish", categories=("matt", BLANK)),
        f.Input("count", 1, 9, whole=True),
    )
    stages = *center.stages, f.Activation("exp")
    fields = {"uncertainty": uncertainty, "support": balls, "target_units": ("kg",)}
    return case(list(FLAGGED), *stages, inputs=inputs, missing=("-999", "n/a"), **fields)


def random_stages(d, random, depth=2):
    """A few stages of any kind, some of which hold more. They keep finite rows finite."""
    stages = []
    for _ in range(random.integers(1, 5)):
        d, k = f.Function(d, stages[-1:]).n_outputs, int(random.integers(1, 4))
        choices = [
            f.Affine(random.normal(size=(d, k)), random.normal(size=k)),
            f.Scale(*random.integers(-1, 3, (3, d))),
            f.Select(random.integers(d, size=k)),
            f.Activation(random.choice(["tanh", "logistic", "softplus", "gaussian", "asinh"])),
            f.Radial(random.normal(size=(k, d)), np.full(k, 2), bool(k % 2)),
            f.Polynomial(random.integers(2, size=(k, d))),
            f.Softmax(),
            formulas("p*sin(x1)", "p + 1", inputs=default_names(d), p=random.normal()),
            beside(d, [], constant(d, random.normal(size=k)).stages),
        ]
        if depth:
            members = [f.Function(d, random_stages(d, random, depth - 1)) for _ in range(2)]
            alike = [each.then(f.Select([each.n_outputs - 1] * k)) for each in members]
            choices += [
                f.SideBySide(members),
                f.Committee(alike, [0.5, 2]),
                f.Spread(alike, [0.3, 0.7]),
            ]
        stages.append(choices[random.integers(len(choices))])
    return stages


def formulas(*texts, inputs="uv", **parameters):
    return f.Expression(texts, tuple(inputs), tuple(parameters), list(parameters.values()))


def case(x, *stages, inputs=None, **fields):
    """A model and its rows. `x` is the rows, or the number of inputs for random ones."""
    x = rng.normal(size=(8, x)) if isinstance(x, int) else np.array(x, dtype=float)
    function = f.Function(x.shape[1], stages)
    if inputs is None:
        inputs = map(f.Input, default_names(x.shape[1]), x.min(axis=0), x.max(axis=0))
    k = 1 if "classes" in fields else function.n_outputs
    return f.Model(function, inputs, **{"targets": default_names(k, "y")} | fields), x


def side_by_side(kinds):
    """One output for each activation, so that one model tests them all."""
    d = len(kinds)
    members = [
        [*net(2, 3, 2, 1, kind=kind), f.Affine(np.eye(d)[[i]], np.zeros(d))]
        for i, kind in enumerate(kinds)
    ]
    return committee(2, *members)


def operation(op):
    if not op.isalnum():
        return f"u {op} v"
    special = {"neg": "-u", "acosh": "acosh(1 + u)", "if": "if(u < v, log(v - u), sqrt(u - v))"}
    return special.get(op, f"{op}(u, v)" if OPERATIONS[op].arity == 2 else f"{op}(u)")


WITHIN_0_1 = np.vstack([rng.uniform(0.05, 0.95, (7, 2)), [1e-7, 0.3]])
EXTREMES = [[-800], [-40], [-0.5], [0], [0.5], [40], [800]]
MIXED_INPUTS = (f.Input("size", 0, 1), f.Input("kind", categories=("a*", "ab", "4")))
MIXED_ROWS = [
    [0.1, 0],
    [0.5, 1],
    [0.9, 2],
    [np.nan, 1],
    [0.3, np.nan],
    [0.3, 3],
    [0.2, 0.5],
    [0, -1],
]
#: Rows for `blend`, and the flags that each must get.
FLAGGED = {
    (0.1, 0, 0, 2): 16,
    (1.0, 2, 1, 1): 0,
    (0.5, 1, np.nan, 9): 16,
    (1.5, 1, 0, 3): 1,
    (0.5, 7, 0, 3): 1,
    (np.nan, 0, 0, 4): 2,
    (0.2, np.nan, 0, -4): 3,
    (-999, 0, 1, 5): 4,
    (np.nan, 2, 0, -999): 6,
    (0.5, 0, 2, 3): 9,
}
LOGITS = [[800, 0, -800], [0, 1, 2], [-800, -801, -799], [1, 1, 0]]

CASES = {
    "no_stages": case(2),
    "two_outputs": case(3, scale(3), *net(3, 4, 2), scale(2)),
    "one_by_one": case(1, *net(1, 1, 1, 1)),
    "deep": case(2, *net(2, *[3] * 7, 1, kind="softplus")),
    "raw_units": case(
        rng.uniform(300, 900, (8, 1)),
        f.Scale([600], [1 / 170], [0]),
        *net(1, 5, 1),
        f.Scale([0], [3e4], [1.5e5]),
    ),
    "far_from_zero": case(
        1e6 + rng.random((8, 1)), f.Scale([1e6 + 0.4567891234], [3.4], [0]), *net(1, 5, 1)
    ),
    "tiny_units": case(
        1e-60 * rng.random((8, 1)), f.Scale([5e-61], [1e60], [0]), f.Scale([0], [1e-60], [1e-60])
    ),
    "gain_near_one": case(
        1, f.Scale([0], [1 + 2e-8], [0]), formulas("(1 + 1e-8)/u*u*u", inputs="u")
    ),
    "constant": case(2, f.Scale([7, 0], [0, 1], [0, 0]), *net(2, 2, 1), f.Scale([0], [0], [7])),
    "hidden_activations": case(2, side_by_side([k for k in ACTIVATIONS if k != "sqrt"])),
    **{f"extreme_{kind}": case(EXTREMES, f.Activation(kind)) for kind in ACTIVATIONS},
    "softmax_overflow": case(LOGITS, f.Softmax(), classes=[5, 7, 9], probabilities=True),
    "kernel_power": case(3, affine(3, 5), f.Power(3), affine(5, 2), f.Power(1)),
    "monomials": case(
        [[0, 0], [-1.5, 2], [0.3, -0.7], [2, 0]],
        f.Polynomial([[0, 0], [1, 0], [2, 1], [0, 11]]),
        affine(4, 1),
    ),
    "bumps": case(2, radial(3, 2)),
    "rbf": case(1, radial(6, 1), *net(6, 3, 2)),
    "normalized_rbf": case([[0, 1], [1, -1], [90, 90], [0.5, 0]], radial(5, 2, True), affine(5, 2)),
    "support_vectors": case(4, scale(4), radial(3000, 4), affine(3000, 1)),
    "nested_committee": case(
        3,
        scale(3),
        committee(3, net(3, 4, 4, 3), [committee(3, net(3, 2, 3), [])], [radial(3, 3)]),
        scale(3),
    ),
    "every_operation": case(WITHIN_0_1, formulas(*map(operation, OPERATIONS))),
    "precedence": case(
        WITHIN_0_1,
        formulas(
            *("-u^2", "(-u)^2", "2^-u", "u^v^2", "(u^v)^2", "u - (v - 1)", "u/(v*p)", "u - p"),
            *("p^2 * u", "-(-u)", "u*-v", "1/2*u", "pi*1e-20", "p", "-u - -v", "u^-2"),
            "+".join(f"sin({i}*u)*v" for i in range(150)),
            p=-1.25,
        ),
    ),
    "signed_operations": case(
        [[-0.9], [-1e-9], [0.2], [-30], [1e9]],
        formulas(
            *(f"{op}(u)" for op in ("atan", "asinh", "asin", "acos", "atanh", "sqrt", "log")),
            *("u^(1/3)", "u^3", "max(sqrt(u), 0)", "min(0, log(u))", "sign(sqrt(u))"),
            inputs="u",
        ),
    ),
    "vanishing_infinities": case(
        [[0], [0.5], [2], [900]],
        formulas(
            *("1/(1 + exp(u))", "exp(-exp(u))", "1/(1 + (K/u)^n)", "1/(1 + exp(n*log(u)))"),
            *("u^n", "u^(u - u)", "(1 + exp(u))^-2", "times(u, log(u))"),
            inputs="u",
            K=2.0,
            n=1.5,
        ),
    ),
    "special_functions": case(
        [[0.01], [0.7], [1.9], [2.5], [7.9], [8.1], [12], [-0.4], [-3.3]],
        formulas(*(f"{op}(u)" for op in SPECIAL), inputs="u"),
    ),
    "blend": blend(12),
    "encodings": case(
        MIXED_ROWS[:5],
        beside(
            2,
            [f.Select([0, 0]), f.Encode([0.5, 0.1], [0, 0]), f.Activation("asinh")],
            [f.Select([0]), f.Activation("missing")],
            [f.Select([1]), f.Lookup(rng.normal(size=(3, 2)))],
            constant(2, [1.5, -2]).stages,
        ),
        affine(7, 1),
        f.Activation("exp"),
        inputs=MIXED_INPUTS,
    ),
    "curve": case(3, f.Along(f.Function(4, net(4, 3, 1)), [0.0, 0.5, 2.0])),
    "limits": case(
        3,
        f.Select([2, 0, 1]),
        beside(
            3,
            [f.Spread([f.Function(3, net(3, 2, 2)) for _ in range(3)], [0.2, 0.3, 0.5])],
            [f.Balls(np.eye(3), [1, 1.5, 0.5])],
            [affine(3, 1)],
        ),
        f.Bracket(((0.1, None), (None, 0.4))),
    ),
    "trees_for_classes": case(3, trees(3, 9, 3, k=3), f.Softmax(), classes=[1, 2, 3]),
    "large_trees": case(2, beside(2, [trees(2, 2, 10)], [trees(2, 1, 70, lopsided=True)])),
    "stumps": case([[0.5], [1], [2]], f.Trees([0, 3], [0, 0], [0] * 4, [1, 0, 0, 0], [1, 5, 7, 2])),
    "two_intervals": case(
        2,
        *net(2, 3, 2),
        uncertainty=f.Uncertainty(constant(2, [0.1, 2]), constant(2, [0, 0])),
        missing=("0",),
    ),
    "filled": case(MIXED_ROWS, f.Encode([0.4, 2], [0, 3]), *net(4, 3, 1), inputs=MIXED_INPUTS),
    "partly_filled": case(
        [[1, 2], [np.nan, 1], [-1, np.nan], [-3, 0.5]],
        f.Encode([0, 0], [0, 0]),
        inputs=[f.Input("u"), f.Input("v", required=True)],
    ),
    "unfilled": case(
        [[1, 2], [np.nan, 1], [-1, np.nan], [-3, 0.5]],
        formulas("u"),
        f.Activation("sign"),
        inputs=[f.Input("u"), f.Input("v")],
        classes=["no", "yes"],
    ),
    "one_score": case([[-1], [0], [2]], classes=[False, True]),
    "awkward_names": case(
        np.column_stack([np.arange(8), rng.normal(size=(8, 6))]),
        f.Encode(np.zeros(7), [7, 0, 0, 0, 0, 0, 0]),
        f.Affine(5 * np.eye(13, 7) + 0.1 * rng.normal(size=(13, 7)), np.zeros(7)),
        inputs=[f.Input(AWKWARD[0], categories=AWKWARD), *map(f.Input, AWKWARD[1:])],
        targets=["=2+2"],
        classes=AWKWARD,
        description="=3+3",
    ),
    "state_nets": case(
        np.linspace(-2, 2, 21).reshape(3, 7), state_nets(np.random.default_rng(0), 3, 2, 1, 2, 3)
    ),
}
