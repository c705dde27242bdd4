"""Runs of SGLang's benchmarks that leave some of their keys unused."""

import json

import pytest

from bot.commands.compare import compare_files
from bot.config import Config
from tests.support.formats import failures, read, sample, values, verdicts

SERVED = json.loads(sample("sglang-serve.json"))


def metrics(document):
    reading = read(json.dumps(document))
    assert not failures(reading)
    return {metric: value for (_, metric), value in values(reading).items()}


@pytest.mark.parametrize("snapshot", [-1, 950.0])
def test_one_batch_through_a_server(snapshot):
    sizes = {"batch_size": 16, "input_len": 1024, "output_len": 8}
    measured = {"latency": 2.0, "overall_throughput": 1700.0, "last_ttft": 0.4}
    assert metrics(sizes | measured | {"last_gen_throughput": snapshot}) == measured


@pytest.mark.parametrize(
    ("others", "retokenized", "verdict"),
    [
        ({}, 11000, "unchanged"),
        ({}, 6400, "incomparable"),
        ({"total_output_tokens": None}, 11000, "incomparable"),
    ],
)
def test_the_text_that_came_back_may_vary_but_not_halve(others, retokenized, verdict):
    base = SERVED | others
    head = base | {"total_output_tokens_retokenized": retokenized}
    assert set(verdicts(json.dumps(base), json.dumps(head)).values()) == {verdict}


def test_a_run_that_does_not_stream_has_no_time_between_tokens():
    times = {"mean_e2e_latency_ms": 3000.0, "mean_itl_ms": 0.0, "mean_tpot_ms": 0.0001}
    found = metrics(SERVED | times | {"mean_ttft_ms": 2999.9})
    assert (found["mean_e2e_latency"], found.keys() & {"mean_itl", "mean_tpot"}) == (3, set())
    assert failures(read(json.dumps(SERVED | times)))


def test_an_embedding_makes_no_text():
    keys = "total_output_tokens", "total_output_tokens_retokenized", "output_throughput"
    run = SERVED | dict.fromkeys((*keys, "mean_ttft_ms"), 0) | {"backend": "sglang-embedding"}
    assert metrics(run).keys() == {"request_throughput", "input_throughput", "median_e2e_latency"}


def test_a_rate_of_something_else_is_not_in_tokens():
    rows = read(json.dumps(SERVED | {"image_throughput": 2.0})).rows
    units = {row.metric: (row.unit, row.better) for row in rows}
    assert units["image_throughput"] == ("", "higher")
    assert units["input_throughput"] == ("tokens/s", "higher")


@pytest.mark.parametrize(
    ("base", "head", "pairs", "doubted"),
    [
        ([4], [4, 2], [(4, 2)], False),
        ([9, 4], [9, 4, 2], [(4, 2)], False),
        ([9, 4], [9, 4, 8, 2], [(4, 2), (9, 8)], False),
        ([4], [5, 2], [(4, 2)], True),
        ([4], [None, 2], [(4, 2)], True),
        ([1, 4], [2], [(4, 2)], True),
        ([9, 4], [8, 2], [(4, 2), (9, 8)], False),
    ],
)
def test_the_newest_of_appended_runs_is_compared(tmp_path, base, head, pairs, doubted):
    paths = tmp_path / "base.jsonl", tmp_path / "head.jsonl"
    for path, rates in zip(paths, (base, head), strict=True):
        runs = ({"request_throughput": rate} if rate else {"completed": 0} for rate in rates)
        path.write_text("".join(f"{json.dumps(SERVED | run)}\n" for run in runs))

    comparison = compare_files(paths, None, Config())

    rates = [tuple(r.values) for r in comparison.rows if r.key.metric == "request_throughput"]
    assert (sorted(rates), comparison.failures, comparison.doubted) == (pairs, [], doubted)


def test_another_tools_appended_file_is_doubted(tmp_path):
    paths = tmp_path / "base.csv", tmp_path / "head.csv"
    for count, path in enumerate(paths, 1):
        path.write_text("m,us\n1,5\n" * count)
    assert any("appended" in each for each in compare_files(paths, None, Config()).warnings)


def test_the_speed_of_transcription_is_a_row_where_there_was_audio():
    assert "rtfx" not in metrics(SERVED | {"rtfx": 0.0})
    found = verdicts(*(json.dumps(SERVED | {"rtfx": speed}) for speed in (100.0, 50.0)))
    assert [verdict for (_, metric), verdict in found.items() if metric == "rtfx"] == ["regressed"]
