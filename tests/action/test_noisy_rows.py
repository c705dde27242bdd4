"""Noisy rows from the plan, through the shards, to the report."""

import json
from itertools import cycle, islice

import pytest

from bot.config import Rounds
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Paired
from tests.support import kernels
from tests.support.standins import print_time

ROUNDS = 10
BENCHMARKS = 8
#: Each launch prints the next line of its side's file.
NEXT = print_time("t", "$(echo >> $BENCHMARK.n; sed -n $(wc -l < $BENCHMARK.n)p $BENCHMARK)")
BASE = [100.0 + 3 * (7 * n % ROUNDS) for n in range(ROUNDS)]


def slower_by(milliseconds):
    return [value + milliseconds for value in islice(cycle(BASE), 3, 3 + ROUNDS)]


def verdict(head, share):
    rounds = Rounds(min=ROUNDS, max=ROUNDS)
    return judge_pairs([Paired(BASE, head, "lower", 0.02)], share, rounds)[0].verdict


def lines(values):
    return "".join(f"{value}\n" for value in values)


@pytest.mark.slow
def test_each_benchmark_is_judged_by_its_share_of_the_false_alarms(hub, plan):
    """One slowdown would be called if its benchmark were alone in the report, but it is not."""
    borderline = next(
        head
        for head in (slower_by(step + 0.5) for step in range(40))
        if verdict(head, 1.0) == "regressed" != verdict(head, 1 / BENCHMARKS)
    )
    names = [f"b{number}" for number in range(BENCHMARKS)]
    benchmarks = {name: {"run": NEXT, "env": {"BENCHMARK": name}} for name in names}
    suites = {"s": {"shards": 2, "benchmarks": benchmarks}}
    rounds = {"min": ROUNDS, "max": ROUNDS, "warmup": 0}
    hub.commit_to_main(
        dict.fromkeys(names, lines(BASE)), kernels.config(suites=suites, rounds=rounds)
    )
    pull = hub.open_pull({"b0": lines(borderline), "b1": lines(slower_by(60))})

    run = plan(hub.comment(pull, "/benchmark"))
    run.finish()

    assert [json.loads(path.read_text())["share"] for path in run.results] == [1 / BENCHMARKS] * 2
    verdicts = {row["benchmark"]: row["verdict"] for row in run.report_json["rows"]}
    assert (verdicts["b0"], verdicts["b1"]) == ("inconclusive", "regressed")
    assert hub.states(pull.head)["benchbot"] == "failure"
