"""The choice, given held-out predictions whose errors are known."""

import numpy as np
import pytest

from shallownet.families.candidate import Candidate, Risk
from shallownet.families.table.coded_table import CodedTable
from shallownet.selection.candidates import RaceRules
from shallownet.selection.choice import Chooser
from shallownet.selection.leaderboard import leaderboard
from shallownet.selection.race import Entry, Race
from shallownet.validation.cross_validation import FoldFit

N = 2000
SHARED, FIRST, SECOND = np.linalg.qr(np.random.default_rng(0).normal(size=(N, 3)))[0].T * N**0.5


def race_of(*runners):
    """Each runner is a name, a risk, its (N,) errors, and whether it blends."""
    X = np.random.default_rng(1).random((N, 1))
    table = CodedTable.of(X, 10 * X[:, 0], False)
    rows = np.arange(N)
    folds = [(rows[rows % 5 != fold], rows[rows % 5 == fold]) for fold in range(5)]
    race = Race(table, folds, RaceRules(None, {}, "none", False, False, False, None, 0, 1))
    for name, risk, errors, blends in runners:
        candidate = Candidate(name, name, None, risk, blends=blends)
        entry = Entry(name, None, candidate=candidate, settings={})
        entry.fits += [FoldFit(None, table.data.y[test] + errors[test, None]) for _, test in folds]
        race.entries.append(entry)
    return race


def test_a_line_wins_a_tie_and_the_leaderboard_says_why():
    race = race_of(
        ("line", Risk.LINEAR, SHARED + 0.2 * FIRST, False),
        ("net", Risk.LEVELS_OFF, SHARED + 0.19 * SECOND, False),
    )
    chooser = Chooser(race)
    assert chooser.choice.name == "line"
    assert "luck" in leaderboard(race, chooser).set_index("model").note["net"]


def test_a_clear_lead_beats_simplicity():
    race = race_of(("line", Risk.LINEAR, 1.1 * SHARED, False), ("trees", Risk.STEPS, SHARED, False))
    assert Chooser(race).choice.name == "trees"


def test_independent_errors_are_blended_by_inverse_variance():
    race = race_of(("a", Risk.LEVELS_OFF, FIRST, True), ("b", Risk.LEVELS_OFF, 1.2 * SECOND, True))
    choice = Chooser(race).choice
    best_share = 1.2**2 / (1 + 1.2**2)
    assert [entry.name for entry in choice.members] == ["a", "b"]
    assert choice.members[choice.lead] == pytest.approx(best_share, abs=0.03)
    assert race.scorer().error(choice.outputs)[0] == pytest.approx(best_share**0.5, rel=0.02)
