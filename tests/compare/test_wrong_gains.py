"""Less work is no gain, and a wrong answer shows beside a faster time."""

import json

import pytest

from bot.codec import decode, encode
from bot.compare.gate import passes
from bot.compare.runs import compare_runs
from bot.config import Config
from bot.report.changes import changes_text
from bot.report.comment import render_comment
from bot.report.context import Context
from bot.report.headline import Tally
from bot.results import Run
from bot.trends.changes import find_changes
from bot.trends.ranking import rank
from bot.trends.timeline import Timeline
from tests.support.formats import compared, read, sample, verdicts
from tests.support.history import make_run
from tests.support.standins import config

SERVED = json.loads(sample("sglang-serve.json"))
FASTER = {"request_throughput": 5.0, "median_e2e_latency_ms": 1600.0}
FEWER_REQUESTS = {"completed": 55, "total_input_tokens": 14080, "total_output_tokens": 7040}
FEWER_TOKENS = {"total_output_tokens": 6400, "total_output_tokens_retokenized": 6400}


def served(**changes):
    return json.dumps(SERVED | changes) + "\n"


def table(column, time, value):
    return f"m,us,{column}\n1,{time},{value}\n"


def first_screen(comparison):
    return render_comment(comparison, Context()).partition("<details")[0]


@pytest.mark.parametrize(
    ("less", "cause"),
    [
        (FEWER_REQUESTS, "completed 100 → 55"),
        ({"completed": 99}, "completed 100 → 99"),
        (FEWER_TOKENS, "total_output_tokens 12800 → 6400"),
    ],
)
def test_sides_that_did_different_work_are_incomparable_until_the_reasons_line_is_added(
    less, cause
):
    comparison = compared(served(), served(**FASTER, **less))
    assert {row.verdict for row in comparison.rows} == {"incomparable"}
    key = cause.split()[0]
    assert cause in first_screen(comparison).replace("\\", "")
    assert f"`{{metric: {key}, ignore: true}}`" in comparison.rows[0].reason
    rule = {"metric": key, "ignore": True}
    assert "improved" in verdicts(served(), served(**FASTER, **less), rows=[rule]).values()


def test_a_few_tokens_more_or_less_are_the_same_work():
    assert "improved" in verdicts(served(), served(**FASTER, total_output_tokens=12700)).values()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("vllm-serve.json", ": 200", ": 50"),
        ("vllm-throughput.json", '"num_requests": 50', '"num_requests": 5'),
        ("transferbench-p2p.txt", "1048576", "4096"),
    ],
)
def test_other_readers_counts(file, old, new):
    text = sample(file)
    assert set(verdicts(text, text.replace(old, new)).values()) == {"incomparable"}


def test_a_time_of_0_in_a_stored_run_is_not_green():
    comparison = compare_runs([make_run({"k": 1.0}), make_run({"k": 0.0})], ["a", "b"], Config())
    assert comparison.warnings == ["The time of k fell to 0 or less: did it run?"]
    assert Tally.of(comparison).level == "yellow"


def test_one_launch_that_lost_requests_is_seen_among_whole_ones(project, tmp_path):
    count = tmp_path / "launches"
    now_and_then = f'echo >> {count}; [ "$(wc -l < {count})" = 3 ] && cat less.json || cat all.json'
    files = {"all.json": served(), "less.json": served(**FEWER_REQUESTS), "b.sh": "cat all.json"}
    project.commit(files, config({"b": "bash b.sh"}) | {"rounds": {"min": 4, "max": 6}})
    project.commit({"all.json": served(**FASTER), "b.sh": now_and_then})
    outcome = project.run()
    assert set(outcome.verdicts.values()) == {"incomparable"}
    assert "completed 100 → 55 to 100" in outcome.report["rows"][0]["reason"]


def test_what_a_reader_declares_is_stored():
    for text in served(), sample("table-aiter.txt"), sample("nvbench.json"):
        run = Run.of(read(text))
        assert decode(Run, encode(run), "run") == run


def test_an_error_that_grows_beside_a_faster_time_leads_the_comment():
    comparison = compared(table("err", 10, 0.0009), table("err", 5, 0.31))
    assert Tally.of(comparison).level == "red"
    screen = first_screen(comparison)
    assert all(words in screen for words in ("0.3100", "344× higher"))
    assert comparison.suites[0].change == pytest.approx(-0.5)


@pytest.mark.parametrize(
    ("column", "before", "after", "verdict"),
    [
        ("ck err", 0.0009, 0.0021, "unchanged"),
        ("max_abs_diff", 0.0156, 0.0313, "unchanged"),
        ("rel_error", 1e-7, 4e-6, "unchanged"),
        ("err", 0, 0.0004, "unchanged"),
        ("err", 0.0004, 0, "unchanged"),
        ("err", 0, 0.31, "regressed"),
        ("rel_error", 1e-7, 5e-4, "regressed"),
        ("err", 0.05, 0.31, "regressed"),
        ("err", 0.31, 0.0009, "improved"),
        ("top1_error", 23.9, 30.5, "regressed"),
        ("top-5 err", 7.1, 16.5, "regressed"),
        ("word_error_rate", 0.1, 0.24, "regressed"),
        ("topk_err", 0.0009, 0.0021, "unchanged"),
        ("accuracy", 0.81, 0.62, "regressed"),
        ("accuracy", 0.811, 0.809, "unchanged"),
        ("cos_sim", 0.9999, 0.99, "regressed"),
        ("cos_sim", 1, 0.995, "regressed"),
        ("cos_sim", 0.99999, 0.99995, "unchanged"),
        ("cos_sim", 0.99, 0.9999, "improved"),
        ("ssim", 0.8, 0.7, "regressed"),
        ("perplexity", 6.2, 7.9, "regressed"),
    ],
)
def test_the_quality_of_an_answer_has_a_direction_and_no_weight(column, before, after, verdict):
    def listed(value):
        entries = [("a", "us", 5), (f"a/{column}", "", value)]
        return json.dumps([{"name": n, "unit": u, "value": v} for n, u, v in entries])

    for base, head in (
        (table(column, 5, before), table(column, 5, after)),
        (listed(before), listed(after)),
    ):
        comparison = compared(base, head)
        assert [row.verdict for row in comparison.rows] == ["unchanged", verdict]
        assert comparison.suites[0].change == 0


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "parse_error", "unit": "ms"},
        {"name": "error path allocations", "unit": "", "better": "lower"},
        {"name": "a", "metric": "error_handling_cycles", "unit": "", "better": "lower"},
        {"name": "max_error", "unit": "", "exact": True},
    ],
)
def test_only_a_noisy_error_gets_its_allowance(entry):
    base, head = (json.dumps([entry | {"value": value}]) for value in (10, 15))
    assert list(verdicts(base, head).values()) == ["regressed"]


def test_a_rule_overrides_an_errors_allowance():
    rules = [{"metric": "err", "threshold": "10%"}]
    found = verdicts(table("err", 5, 0.001), table("err", 5, 0.002), rows=rules)
    assert found["m=1", "err"] == "regressed"


def test_the_history_gives_an_error_the_same_allowance():
    timeline = Timeline("main", "")
    timeline.add(Run.of(read(table("err", 5, 0.0005))))
    limits = [timeline.settings(t, Config()).least_change("") for t in timeline.tracks.values()]
    assert limits == [0, pytest.approx(0.0045)]


def test_a_table_that_gains_a_column_was_still_compared():
    tally = Tally.of(compared("m,ck us\n1,10.5\n", "m,ck us,asm us\n1,10.5,7.5\n"))
    assert (tally.lead, tally.rest) == ("No regressions", "1 new")


def test_errors_in_a_measured_run(project):
    def rows(error):
        return "m,us,err\n" + "".join(f"{m},5,{error}\n" for m in range(1, 6))

    project.commit({"out.csv": rows(0.0009)}, config({"b": "cat out.csv"}))
    project.commit({"out.csv": rows(0.002)})
    assert project.run().status == 0
    project.commit({"out.csv": rows(0.31)})
    outcome = project.run()
    assert (outcome.status, outcome.report["suites"][0]["verdict"]) == (1, "unchanged")


def test_a_row_without_a_direction_that_moved_is_in_view_and_not_green():
    def rows(time, value):
        return "m,us,drift\n" + "".join(
            f"{m},{time},{value if m == 20 else 1}\n" for m in range(40)
        )

    comparison = compared(rows(10, 0.25), rows(5, 0.75))
    screen = first_screen(comparison)
    assert (Tally.of(comparison).level, passes(comparison)) == ("yellow", True)
    assert all(words in screen for words in ("1 moved without a direction", "drift", "+200.0%"))
    assert Tally.of(compared(rows(10, 0.25), rows(5, 0.251))).level == "green"


def test_a_direction_that_changed_is_mended_by_the_reasons_line():
    base, head = (
        json.dumps([{"name": "a", "unit": "", "value": 1, "better": b}])
        for b in ("lower", "higher")
    )
    assert "`better: higher` in `rows:`" in compared(base, head).rows[0].reason
    assert list(verdicts(base, head, rows=[{"better": "higher"}]).values()) == ["unchanged"]


def test_the_history_calls_no_step_to_less_work_a_gain():
    timeline = Timeline("main", "")
    for text in [served()] * 12 + [served(**FASTER, **FEWER_REQUESTS)] * 12:
        timeline.add(Run.of(read(text)))
    (group,) = find_changes([timeline], Config())
    assert (group.at, group.causes) == (12, ["completed 100 → 55"])
    assert [change.verdict for change in group.changes] == [None, None]
    assert "over 24 runs: 2 of the work." in changes_text(rank([group]), [timeline])
    meant = Config.model_validate({"rows": [{"metric": "completed", "ignore": True}]})
    (group,) = find_changes([timeline], meant)
    assert [change.verdict for change in group.changes] == ["improved", "improved"]


def test_a_similarity_in_a_measured_run(project):
    project.commit({"out.csv": table("cos_sim", 5, 0.9999)}, config({"b": "cat out.csv"}))
    project.commit({"out.csv": table("cos_sim", 5, 0.99)})
    outcome = project.run()
    found = sorted(row["verdict"] for row in outcome.report["rows"])
    assert (outcome.status, found) == (1, ["regressed", "unchanged"])


def test_a_speedup_is_judged_only_without_its_times():
    base, head = (f"m,ref_us,own_us,speedup\n1,{ref},5,{ref / 5}\n" for ref in (20, 10))
    comparison = compared(base, head)
    assert (Tally.of(comparison).level, passes(comparison)) == ("green", True)
    assert (
        verdicts(table("speedup", 20, 4), table("speedup", 20, 2))["m=1", "speedup"] == "regressed"
    )


@pytest.mark.parametrize(
    ("header", "base", "head", "verdict"),
    [
        ("fwd_us,bwd_us", "20,7,4", "20,7,2", "regressed"),
        ("fwd_us,bwd_us", "20,5,4", "20,5,2", "regressed"),
        ("ref_ms,own_ms", "0.025,0.006,3.9", "0.012,0.006,1.9", "incomparable"),
    ],
)
def test_a_speedup_is_judged_beside_times_that_are_not_its_own(header, base, head, verdict):
    texts = (f"m,{header},speedup\n1,{cells}\n" for cells in (base, head))
    assert verdicts(*texts)["m=1", "speedup"] == verdict


@pytest.mark.parametrize("spec", [None, "{csv: {name: [m]}}", "{csv: {name: [m], value: us}}"])
@pytest.mark.parametrize("layout", ["m,us,{0}\n1,5,{1}\n", "m,{0},us\n1,{1},5\n"])
@pytest.mark.parametrize("column", ["acc", "check"])
def test_a_flag_that_may_be_a_parameter_fails_only_when_it_falls(column, layout, spec):
    right, wrong = (layout.format(column, cell) for cell in (True, False))
    pairs = (right, right), (wrong, wrong), (right, wrong)
    assert [passes(compared(*pair, spec)) for pair in pairs] == [True, True, False]
