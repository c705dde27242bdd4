"""In generated projects a slowdown never passes, unchanged code does, and every number is true."""

import pytest

from tests.support.generated.kinds import KINDS
from tests.support.generated.trial import Trial

#: Each kind once, and one in three of them unchanged.
QUICK = {kind + len(KINDS) * (kind % 3 == 0) for kind in range(len(KINDS))}


def marks(seed):
    if seed in QUICK:
        return []
    return [pytest.mark.slow] if seed < len(QUICK) + 100 else [pytest.mark.slow, pytest.mark.long]


TRIALS = [pytest.param(Trial(seed), marks=marks(seed)) for seed in range(len(QUICK) + 500)]


def shown(report, truth):
    """Each row's ms on base and on head. A variant's label is kept where `truth` has it."""
    values = {}
    for row in report["rows"]:
        name = row["name"] if row["name"] in truth else row["name"].partition(" [")[0]
        for side, value in enumerate(row["values"]):
            if value is not None:
                values.setdefault((name, side), []).append(value * 1000)
    return values


@pytest.mark.parametrize("trial", TRIALS, ids=str)
def test_the_verdict_and_every_number_are_true(trial, tmp_path):
    plan, outcome = trial.run(tmp_path)

    assert outcome.status != 2, f"it refused the project\n{outcome.done.stderr}"
    wrong = "a slowdown passed" if trial.worse else "unchanged code failed"
    assert outcome.status == int(trial.worse), f"{wrong}\n{outcome.comment}"
    true = {
        (name, side): [pytest.approx(value)]
        for name, values in plan.truth.items()
        for side, value in enumerate(values)
        if value is not None
    }
    assert shown(outcome.report, plan.truth) == true, f"a number is wrong\n{outcome.comment}"
