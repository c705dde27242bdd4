"""Interleaving, narrowing and stopping."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.filters import case_filter
from tests.support.standins import BENCH, RUN, config, costs, echo, launches, print_time, side_of

# Alternates between two far-apart values on either side, so that no rule can settle it early.
NOISY = "n=$(cat n 2>/dev/null || echo 0); echo $((n + 1)) > n; " + print_time(
    "noisy", "$((100 + n % 2 * 60))"
)


def test_verdicts_narrowing_and_what_is_kept(project, tmp_path):
    journal = tmp_path / "journal"
    settings = config({"b": {"run": f"{RUN} {journal}", "env": {"MODE": "fast"}}})
    project.commit(costs({"slow<1>/(a|b)": 10, "fast": 10, "same": 10}), settings)
    project.commit(costs({"slow<1>/(a|b)": 12, "fast": 8, "same": 10}))

    outcome = project.run()

    assert outcome.status == 1
    assert outcome.verdicts == {
        "slow<1>/(a|b)": "regressed",
        "fast": "improved",
        "same": "unchanged",
    }
    slow = outcome.rows["slow<1>/(a|b)"]
    assert slow["confirmed"]
    assert slow["change"] == pytest.approx(0.2, abs=0.01)
    assert slow["values"] == pytest.approx([0.010, 0.012], rel=0.01)

    seen = launches(journal)
    rounds = list(zip(seen[::2], seen[1::2], strict=True))
    filters = [first["env"].get("BENCHMARK_FILTER") for first, _ in rounds]
    assert all({side_of(a), side_of(b)} == {"base", "head"} for a, b in rounds)
    assert filters == [second["env"].get("BENCHMARK_FILTER") for _, second in rounds]
    assert {side_of(first) for first, _ in rounds[1:3]} == {"base", "head"}
    assert filters[:3] == [None] * 3
    assert filters[-1] == r"^(fast|slow<1>/\(a\|b\))$"
    assert len(rounds) < 15

    (kept,) = json.loads((outcome.folder / "runs/head.json").read_text())["benchmarks"]
    samples = {row["name"]: row["samples"] for row in kept["rows"]}
    assert len(samples["fast"]) == len(rounds) - 1
    assert samples["same"][-len(kept["narrowed"]) :] == [None] * len(kept["narrowed"])
    assert (kept["command"], kept["env"]) == (f"{RUN} {journal}", {"MODE": "fast"})
    assert "fast" in (outcome.folder / "logs/s.b.base.log").read_text()


def test_a_settled_benchmark_is_not_launched_again(project, tmp_path):
    journal = tmp_path / "journal"
    project.commit(costs(a=1), config({"quiet": f"{RUN} {journal}", "loud": NOISY}))
    project.commit()

    outcome = project.run()

    assert outcome.status == 0
    assert outcome.verdicts == {"a": "unchanged", "noisy": "inconclusive"}
    assert outcome.rows["noisy"]["reason"].endswith("more rounds were unlikely to settle it")
    assert len(launches(journal)) == 2 * 2  # the warm-up agreed, and so counted


def test_narrow_false_sends_no_filter(project, tmp_path):
    journal = tmp_path / "journal"
    project.commit(costs(a=1, b=1), config({"b": {"run": f"{RUN} {journal}", "narrow": False}}))
    project.commit(costs(a=2, b=1))

    assert project.run(env={"BENCHMARK_FILTER": "stale"}).verdicts["a"] == "regressed"
    assert not any("BENCHMARK_FILTER" in each["env"] for each in launches(journal))


def test_a_command_that_misreads_the_filter_is_measured_unfiltered(project):
    project.commit(costs(a=1, b=1), config({"b": f'[ -z "$BENCHMARK_FILTER" ] && {RUN}'}))
    project.commit(costs(a=2, b=1))

    outcome = project.run()

    assert outcome.verdicts == {"a": "regressed", "b": "unchanged"}
    assert outcome.report["failures"] == []


def test_exact_rows_take_one_round(project, tmp_path):
    count = tmp_path / "count"
    row = {"name": "n", "unit": "count", "value": 5, "exact": True, "better": "lower"}
    command = f"echo >> {count}; {echo(row)} | sed s/5/$(cat n)/"
    project.commit({"n": "5"}, config({"b": command}, rounds={"warmup": 0}))
    project.commit({"n": "6"})

    row = project.run().rows["n"]

    assert (row["verdict"], row["confirmed"], row["exact"]) == ("regressed", True, True)
    assert len(count.read_text()) == 2


@pytest.mark.parametrize(
    ("rounds", "expected", "why"),
    [({"max": 4}, 4, "round limit"), ({"min": 5, "time": "1ms"}, 5, "time limit")],
)
def test_limits_end_the_rounds_and_the_row_says_so(project, rounds, expected, why):
    project.commit(config=config({"b": {"run": NOISY, "rounds": rounds}}))
    project.commit()

    outcome = project.run()

    assert outcome.rows["noisy"]["verdict"] == "inconclusive"
    assert why in outcome.rows["noisy"]["reason"]
    head = json.loads((outcome.folder / "runs/head.json").read_text())
    assert head["benchmarks"][0]["rounds"] == expected


@pytest.mark.slow
def test_the_deadline_reports_what_there_is(project):
    hangs_in_round_3 = f'{NOISY}; [ "$n" -lt 2 ] || sleep 600'
    benchmarks = {"first": hangs_in_round_3, "second": echo(("x", 1))}
    project.commit(config=config(benchmarks, deadline="5s", rounds={"warmup": 0}))
    project.commit()

    outcome = project.run()

    assert outcome.verdicts == {"noisy": "inconclusive"}
    assert "deadline" in outcome.rows["noisy"]["reason"]
    failures = {each["benchmark"]: each["reason"] for each in outcome.report["failures"]}
    assert failures == dict.fromkeys(benchmarks, "not finished: the deadline came first")
    assert outcome.status == 1


def test_the_users_filter_selects_rows(project, tmp_path):
    journal = tmp_path / "journal"
    benchmarks = {"obeys": f"{RUN} {journal}", "ignores": echo(("gemm/9", 1), ("fft/9", 1))}
    project.commit(costs({"gemm/1": 1, "fft/1": 1}), config(benchmarks))
    project.commit(costs({"gemm/1": 2, "fft/1": 1}))

    assert set(project.run("--filter", "^gemm").verdicts) == {"gemm/1", "gemm/9"}
    filters = [each["env"].get("BENCHMARK_FILTER") for each in launches(journal)]
    assert (filters[:4], set(filters[4:])) == ([None] * 4, {"^(gemm/1)$"})

    nothing = project.run("--filter", "typo")
    assert nothing.status == 1
    assert [each["reason"] for each in nothing.report["failures"]] == [
        "no row matches the filter typo"
    ]
    assert re.search(r"benchbot run --base \w+ --head \w+ --suite", nothing.done.stdout)


@given(st.sets(st.text("ab.[]\\()*+?{}|^$-/<> ", min_size=1, max_size=6), min_size=2, max_size=8))
def test_the_filter_matches_just_the_open_cases_in_posix_and_python(names):
    wanted = sorted(names)[::2]
    pattern = case_filter(wanted)
    lines = "\n".join(sorted(names))

    found = subprocess.run(["grep", "-E", pattern], input=lines, capture_output=True, text=True)

    assert found.stdout.splitlines() == wanted
    assert [name for name in sorted(names) if re.search(pattern, name)] == wanted


def test_a_long_filter_is_left_out():
    assert case_filter([f"case_{i}" for i in range(5000)]) is None


def test_a_filter_in_pythons_dialect_loses_no_row_to_grep(project):
    command = """grep -E "^name=(${BENCHMARK_FILTER:-.})" times"""
    regex = r"name=(?P<name>\w+) (?P<value>\d+) (?P<unit>ms)"
    settings = config({"b": {"run": command, "format": {"regex": regex}}})
    project.commit({"times": "name=add 10 ms\nname=mul4 10 ms\nname=div 10 ms\n"}, settings)
    project.commit({"times": "name=add 10 ms\nname=mul4 30 ms\nname=div 10 ms\n"})
    assert project.run("--filter", r"add|mul\d").verdicts == {
        "add": "unchanged",
        "mul4": "regressed",
    }


@pytest.mark.slow
@pytest.mark.parametrize("wanted", ["^tile$", "tile|copy", r"N=2|^copy \[N=1"])
def test_the_users_filter_knows_renamed_rows_and_variants(project, wanted):
    matrix = {"matrix": {"N": [1, 2]}} if "N=" in wanted else {}
    rows = [] if matrix else [{"row": "gemm<*", "rename": "tile"}]
    settings = config({"b": {"run": RUN, **matrix}}, rows=rows)
    project.commit(costs({"gemm<8>": 10, "copy": 10}), settings)
    project.commit(costs({"gemm<8>" if matrix else "gemm<16>": 30, "copy": 10}))

    whole, filtered = project.run().verdicts, project.run("--filter", wanted).verdicts

    assert filtered == {name: v for name, v in whole.items() if re.search(wanted, name)}
    assert "regressed" in filtered.values()


def slowed_by_a_neighbour(factor):
    """`b` takes so many times as long whenever `a` has run before it."""
    slowed = f"cost * ({factor} if name == 'b' and re.search(wanted, 'a') else 1) *"
    return {"bench.py": BENCH.replace("cost *", slowed)}


@pytest.mark.slow
@pytest.mark.parametrize(("base", "head", "cost"), [(1, 3, 10), (1, 1.1, 10), (3, 3, 12)])
def test_a_case_that_another_slows_is_measured_in_whole_launches(project, base, head, cost):
    project.commit(costs(a=10, b=10) | slowed_by_a_neighbour(base), config({"b": RUN}))
    project.commit(costs(a=10, b=cost) | slowed_by_a_neighbour(head))

    outcome = project.run()

    assert outcome.verdicts == {"a": "unchanged", "b": "regressed"}
    assert outcome.rows["b"]["values"] == pytest.approx([base / 100, head * cost / 1000], rel=0.01)
    assert any("only whole launches were counted" in each for each in outcome.report["warnings"])


@pytest.mark.slow
@pytest.mark.parametrize(("wanted", "factor"), [("b", 3), ("b", 1.08), ("^b$", 1.08)])
def test_the_users_filter_does_not_hide_that_one_case_slows_another(project, wanted, factor):
    project.commit(costs(a=10, b=10), config({"b": RUN}))
    project.commit(slowed_by_a_neighbour(factor))

    assert project.run("--filter", wanted).verdicts == {"b": "regressed"}


def test_the_users_filter_may_choose_a_row_that_one_side_lacks(project):
    project.commit(costs(old=10, kept=10), config({"b": RUN}))
    project.commit(costs(added=10, kept=10))

    added, gone = (project.run("--filter", name) for name in ("added", "old"))

    assert (added.status, added.verdicts) == (0, {"added": "new"})
    assert (gone.status, gone.verdicts) == (1, {"old": "missing"})


@pytest.mark.slow
def test_bisect_finds_the_commit_after_which_one_case_slows_another(project):
    good = project.commit(costs(a=10, b=10), config({"b": RUN}))
    guilty = project.commit(slowed_by_a_neighbour(3))
    bad = project.commit()

    done = project.benchbot("bisect", "--good", good, "--bad", bad, "--row", "b")

    assert done.stdout.splitlines()[-1].startswith(guilty)


def test_a_filter_that_only_head_obeys_loses_no_row(project):
    deaf = {"bench.py": BENCH.replace("BENCHMARK_FILTER", "OTHER")}
    project.commit(costs(a=10, b=10) | deaf, config({"b": RUN}))
    project.commit(costs(a=10, b=5))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (0, {"a": "unchanged", "b": "improved"})
