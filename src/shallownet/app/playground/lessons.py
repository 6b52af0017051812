"""The eight lessons."""

from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from shallownet.app.playground import diagram, learners, points, theory, views
from shallownet.app.playground import settings as s
from shallownet.app.playground.responses import responses
from shallownet.app.playground.state import ROOT, Lesson, State, View
from shallownet.errors import InputError, did_you_mean

_PLANE = View("The inputs' plane", views.plane, has_points=True)
_CURVE = View("The fit", views.curve, has_points=True)
_NETWORK = View("The network", diagram.network)
_RESPONSES = View("What each hidden unit responds to", responses)
_LEARNING = View("The learning curve", views.learning_curve)
_RIVALS = (learners.PerceptronLearner, learners.LMSLearner, learners.NetworkLearner, learners.RBF)

_GATES = Lesson(
    "gates",
    "Threshold gates",
    idea="A neuron adds up what its synapses bring, and fires if the sum reaches a threshold. "
    "With the right weights, that makes it a logic gate.",
    question="This unit computes OR. Change one number to make it AND. Then try to build XOR.",
    answer="Lower the bias to between −2 and 0, so that it takes both inputs to reach the "
    "threshold. The line slides without turning. XOR can't be built: its true rows lie on one "
    "diagonal and its false rows on the other, and no line parts two diagonals that cross.",
    shown={"AND": "w.gate=1_1_-1", "The best try at XOR": "gate=XOR"},
    points=points.gate,
    learners=(learners.Gate,),
    settings=(s.GATE,),
    views=(
        View("The neuron", diagram.neuron),
        View(_PLANE.title, views.plane),
        View("The truth table", views.truth_table),
    ),
    weights=(1, 1, 1),
    speed=1,
)

_PERCEPTRON = Lesson(
    "perceptron",
    "The perceptron",
    idea="At each mistake the weight vector w turns toward the point, or away from it. If a line "
    "parts the classes with a margin γ, and no point is longer than R, the mistakes must end.",
    question="Play to the end, then narrow the gap. What happens to the number of corrections? "
    "Does a larger η reduce it?",
    answer="Each correction moves w at least 2ηγ along the best direction, yet adds at most "
    "(2ηR)² to ‖w‖². A line outgrows a square root, so there are at most R²/γ² corrections, and a "
    "narrow gap allows many more. From w = 0, η only scales w, and the mistakes are the same. "
    "(The bias counts as a weight, on an input of 1.)",
    shown={
        "A wide gap": "gap=1&step=8000",
        "A narrow gap": "gap=0&step=8000",
        "Classes that overlap": "gap=-0.4&step=1000",
    },
    points=points.two_bands,
    learners=(learners.PerceptronLearner,),
    settings=(s.ETA.at(0.5), s.GAP, s.SIZE, s.SAMPLE),
    views=(
        View("The weight vector and the margin", theory.margin_plane, has_points=True),
        View("The two bounds on ‖w‖", theory.bounds),
        View("Where they cross", theory.crossing),
        _NETWORK,
    ),
    code=theory.separability_code,
)

_LMS = Lesson(
    "lms",
    "LMS on its error surface",
    idea="A line has two weights, so its squared error is a bowl that can be drawn. LMS steps "
    "downhill. The bowl's steepest curvature limits the rate, and its flattest sets the pace.",
    question="Play, and raise η until the path leaves the bowl. Could you have predicted that "
    "rate? Then try momentum, and turn the batch off.",
    answer="Along an axis of curvature λ, each batch step multiplies the distance to the bottom by "
    "1 − ηλ. Past η = 1/λmax the path zigzags, and past 2/λmax each swing is wider than the last. "
    "Momentum raises that limit by the factor 1 + α, and gathers speed along the valley. Online "
    "steps follow one point at a time, so they keep jittering about the bottom.",
    shown={
        "Zigzag": "eta=0.08&step=40",
        "Divergence": "eta=0.09&step=40",
        "The same rate with momentum": "eta=0.09&momentum=0.3&step=40",
        "Online": "eta=0.2&batch=0&step=120",
    },
    points=points.line,
    learners=(learners.LMSLearner,),
    settings=(s.ETA.at(0.02), s.MOMENTUM, s.BATCH.at(True), s.OFFSET, s.NOISE, s.SIZE.at(12)),
    views=(View("The error surface", theory.surface), _CURVE, _LEARNING, _NETWORK),
    classes=False,
    weights=(-1.5, 1.5),
    code=theory.curvature_code,
)

_XOR = Lesson(
    "xor",
    "XOR and the hidden layer",
    idea="No line parts the classes of XOR. Two hidden units can move the four points to places "
    "where one does.",
    question="Play, and watch the hidden layer's space. Where do the four points go? Does it still "
    "work if φ is the identity?",
    answer="The hidden units squash two points of one class into the same corner, and then one "
    "line is enough. With the identity they can only stretch and turn the square, so its diagonals "
    "still cross. Some starting weights fail even with tanh: descent finds a local minimum.",
    shown={
        "Learned": "step=1200",
        "With the identity": "activation=identity&step=1200",
        "A local minimum": "seed=1&step=1200",
    },
    points=points.xor,
    learners=(learners.NetworkLearner,),
    settings=(s.ETA, s.MOMENTUM, s.ACTIVATION, s.OUTPUT, s.BATCH, s.SEED.at(2)),
    views=(
        _PLANE,
        View("The hidden layer's space", views.hidden_space),
        _RESPONSES,
        _LEARNING,
        _NETWORK,
    ),
    any_targets=True,
    speed=50,
)

_BACKPROP = Lesson(
    "backprop",
    "Backpropagation",
    idea="Signals go forward, blame goes back, and each weight changes by η times the δ at its end "
    "times the signal at its start. Every number here can be checked on a calculator.",
    question="Make the three moves for the first point, x = (1, 0). Which weights stay as they "
    "are, and why is the δ of h2 negative?",
    answer="The two weights from x2 stay: they carried 0, so they had no part in the error. The "
    "output is too low and h2 reaches it through the weight −0.7, so h2 must fall. The hidden δs "
    "are also smaller than the output's, since each layer multiplies by the logistic φ′, "
    "which is at most ¼. With more layers they fade further.",
    shown={
        "The first update": "step=1",
        "δ fading through three layers": "layers=3&move=2",
        "300 epochs with momentum": "momentum=0.9&step=1200",
    },
    points=points.xor_of_bits,
    learners=(learners.NetworkLearner,),
    settings=(
        *(s.ETA.at(1.0), s.MOMENTUM, s.ACTIVATION.at("logistic"), s.OUTPUT, s.BATCH),
        *(s.HIDDEN, s.LAYERS, s.SEED),
    ),
    views=(_NETWORK, _PLANE, _RESPONSES, _LEARNING),
    any_targets=True,
    weights=(0.8, 0.5, 0.2, -0.4, -0.9, 0.1, 0.6, -0.7, 0.1),
    speed=250,
)

_RBF = Lesson(
    "rbf",
    "Radial basis functions",
    idea="An RBF network adds up bumps, and learns in three stages. K-means places their centers, "
    "the centers' spread sets their width, and a linear unit finds their heights.",
    question="Step through the stages. Then stop setting the widths from the spread, and slide σ. "
    "What goes wrong when it is tiny, and when it is huge?",
    answer="Narrow bumps don't reach the points between the centers, where the output falls back "
    "to the bias. Wide bumps are nearly alike, so the fit needs huge weights that cancel, and LMS "
    "would take an age to find them. A width near the centers' spacing avoids both.",
    shown={
        "By the rule": "step=100",
        "Too narrow": "spread=0&sigma=0.04&step=100",
        "Too wide": "spread=0&sigma=3&step=100",
    },
    points=points.wave,
    learners=(learners.RBF,),
    settings=(
        *(s.CENTERS, s.K_MEANS, s.WIDTH_RULE, s.SIGMA, s.SOLVER),
        *(replace(s.ETA, label="Rate η of LMS"), s.SEED, s.SIZE.at(30), s.NOISE.at(0.1)),
    ),
    views=(_CURVE, View("The bumps", views.bumps), _LEARNING, _NETWORK),
    classes=False,
    speed=1,
)

_OVERFITTING = Lesson(
    "overfitting",
    "Over-fitting, bias and variance",
    idea="A stiff curve misses the truth in the same way for every sample: that is bias. A supple "
    "one follows each sample's noise: that is variance. New points pay for both.",
    question="Raise the degree to 12. What happens to the error on these points, and on new ones? "
    "Find two cures that keep the degree.",
    answer="The error on the fitted points can only fall as the degree rises. On new points it "
    "falls while bias dominates, then climbs with the variance. More points cut the variance at "
    "no cost. A penalty cuts it too, for a little bias.",
    shown={
        "Too stiff": "degree=1",
        "Over-fitted": "degree=12",
        "More points": "degree=12&size=100",
        "A penalty": "degree=12&penalty=0.01",
    },
    points=points.wave,
    learners=(learners.PolynomialLearner,),
    settings=(s.DEGREE, s.SIZE.at(15), s.PENALTY, s.NOISE.at(0.3), s.SAMPLE),
    views=(
        View("One sample", theory.one_fit, has_points=True),
        View("The same x with fresh noise", theory.many_fits),
        View("Bias and variance", theory.trade_off),
    ),
    classes=False,
    first_step=1,
    code=theory.trade_off_code,
)

_MOONS = Lesson(
    "moons",
    "The double moon",
    idea="Four learners see the same two half moons. Two of them can only draw a line.",
    question="Play. Which learners get every point right? What does the perceptron do when it "
    "can't, and what changes when you pull the moons apart?",
    answer="While the moons interlock no line parts them. The perceptron never settles, since "
    "each correction undoes another. LMS stays near the line of least squared error, and keeps "
    "some points wrong. The two networks bend their boundaries. Once there is a gap, the "
    "perceptron stops with no mistakes.",
    shown={"Interlocked": "step=5000", "Apart": "gap=0.3&step=2000"},
    points=points.moons,
    learners=_RIVALS,
    settings=(
        *(s.GAP.at(-0.2), s.SIZE.at(100), s.SAMPLE),
        *(s.ETA, s.HIDDEN.at(6), s.CENTERS.at(10), s.SEED),
    ),
    views=(
        *(View(each.title, partial(views.rival, index=i), True) for i, each in enumerate(_RIVALS)),
        _LEARNING,
        View("Backpropagation's hidden units", responses),
        _NETWORK,
    ),
    speed=250,
)

LESSONS = {
    each.key: each
    for each in (_GATES, _PERCEPTRON, _LMS, _XOR, _BACKPROP, _RBF, _OVERFITTING, _MOONS)
}


def state_of(link: str) -> State:
    """Only the path and the query count, so a link may come from any app. Nothing is fetched."""
    try:
        parts = urlsplit(link.strip())
    except ValueError:
        parts = urlsplit("")
    _, found, key = parts.path.rstrip("/").rpartition(f"{ROOT}/")
    if not found:
        raise InputError(f"A lesson's link holds {ROOT}/ and the lesson's name.")
    if key not in LESSONS:
        raise InputError(f"There is no lesson {key[:30]!r}. {did_you_mean(key, LESSONS)}")
    return State.of_query(LESSONS[key], parts.query)
