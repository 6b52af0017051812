"""Every command and its Python function, with default models, on a small and a large input."""

import shlex
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir

import numpy as np
import pandas as pd
from joblib import cpu_count

import shallownet as sn
from benchmarks import simulators
from benchmarks.harness import Table, best_time, timed

SIZES = {"small": 200, "large": 20_000}
SPREAD = {"velocity_m_s": "2%"}
#: The command's arguments, and the same work in Python.
JOBS = {
    "fit": ("fit t.csv --out m.json", lambda: sn.fit("t.csv", out="m.json")),
    "fit a line": ("fit x.csv --model linear", lambda: sn.fit("x.csv", model="linear")),
    "fit a formula": (
        "fit x.csv --formula 'y ~ a*x^b' --out f.json",
        lambda: sn.fit("x.csv", formula="y ~ a*x^b", out="f.json"),
    ),
    "fit an equation": ("fit x.csv --model equation", lambda: sn.fit("x.csv", model="equation")),
    "fit effects": ("fit e.csv --model effects", lambda: sn.fit("e.csv", model="effects")),
    "fit classes": (
        "fit c.csv --cost fail=10 --out c.json",
        lambda: sn.fit("c.csv", costs={"fail": 10}, out="c.json"),
    ),
    "fit curves": ("fit w.csv --target 'y*'", lambda: sn.fit("w.csv", target="y*")),
    "fit a system": (
        "fit d.csv --dynamic --out d.json",
        lambda: sn.fit("d.csv", dynamic=True, out="d.json"),
    ),
    "refit": ("refit f.json x.csv", lambda: sn.refit("f.json", "x.csv")),
    "predict": (
        "predict m.json t.csv --interval 0.95 --out p.csv",
        lambda: sn.predict("m.json", "t.csv", 0.95, out="p.csv"),
    ),
    "evaluate": ("evaluate m.json t.csv", lambda: sn.evaluate("m.json", "t.csv")),
    "explain": ("explain m.json few.csv", lambda: sn.explain("m.json", "few.csv")),
    "decide": (
        "decide c.json --cost fail=5 --out c2.json",
        lambda: sn.decide("c.json", costs={"fail": 5}),
    ),
    "simulate": ("simulate d.json d.csv --out s.csv", lambda: sn.simulate("d.json", "d.csv")),
    "export": ("export m.json m.c", lambda: sn.export(sn.load("m.json"), "m.c")),
    "sensitivity": ("sensitivity m.json", lambda: sn.sensitivity("m.json")),
    "optimize": (
        "optimize m.json --maximize velocity_m_s --subject-to 'pressure_drop_kpa <= 20'",
        lambda: sn.optimize(
            "m.json", maximize="velocity_m_s", subject_to="pressure_drop_kpa <= 20"
        ),
    ),
    "propagate": (
        "propagate m.json --sd velocity_m_s=2%",
        lambda: sn.propagate("m.json", sd=SPREAD),
    ),
    "invert": ("invert f.json y.csv --out i.csv", lambda: sn.invert("f.json", "y.csv")),
    "suggest": (
        "suggest r.csv --minimize y",
        lambda: sn.suggest("r.csv", minimize="y", random_state=0),
    ),
    "design": (
        "design --bounds a=0:1 b=0:1 c=0:1 -n 20 --terms quadratic",
        lambda: sn.design(dict.fromkeys("abc", (0, 1)), 20, terms="quadratic"),
    ),
}


def write_inputs(n_rows: int) -> None:
    rng = np.random.default_rng(0)
    pipes = sn.datasets.make_pipe_flow(n_rows, random_state=1)
    x, factors = rng.uniform(1, 10, n_rows), pd.DataFrame(rng.choice([-1, 1], (n_rows, 4)))
    power_law = pd.DataFrame({"x": x, "y": 2 * x**1.5 * rng.lognormal(0, 0.02, n_rows)})
    factors = factors.add_prefix("f").assign(y=factors[0] * factors[1] + rng.normal(size=n_rows))
    parts = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    fails = parts["x0"] + parts["x1"] ** 2 + rng.logistic(size=n_rows) > 4
    u, level = np.repeat(rng.uniform(0, 1, n_rows // 10), 10), [0.0]
    for inflow in u[:-1]:
        level.append(level[-1] + 0.3 * (inflow - level[-1] ** 2))
    runs = pd.DataFrame(rng.random((min(n_rows // 10, 300), 3))).add_prefix("x")
    tables = {
        "t": pipes,
        "few": pipes[: 5 if n_rows < 1000 else 50],
        "x": power_law,
        "y": power_law[["y"]],
        "e": factors,
        "c": parts.assign(result=np.where(fails, "fail", "pass")),
        "w": simulators.resonance(max(n_rows // 20, 30), 0),
        "d": pd.DataFrame({"u": u, "level": level + rng.normal(0, 0.005, n_rows)}),
        "r": runs.assign(y=((runs - 0.3) ** 2).sum(axis=1)),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def run(sizes=SIZES) -> Iterator[Table]:
    seconds = {name: [] for name in JOBS}
    for n_rows in sizes.values():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(n_rows)
            for name, (arguments, function) in JOBS.items():
                with warnings.catch_warnings(action="ignore"):
                    spent = timed(function)[1]
                command = timed(python, "-m", "shallownet", *shlex.split(arguments))[1]
                seconds[name] += [float(f"{value:.2g}") for value in (spent, command)]
    start = best_time(python, "-c", "import pandas", repeats=3)
    result = Table(
        "Every command",
        f"Seconds with {cpu_count()} of the cores, from files, with default models. Inputs have "
        f"{' and '.join(f'{n:,}' for n in sizes.values())} simulated rows. "
        "Curves have 30 and 1,000 runs, "
        "`suggest` 20 and 300, and `explain` takes 5 and 50 rows. A command also starts Python, "
        f"where `import pandas` alone takes {start:.2g} s.",
        ["Job", *(f"{kind}, {size}" for size in sizes for kind in ("Python", "Command"))],
    )
    for name, row in seconds.items():
        result.add(name, *row)
    yield result
