import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import Config, load_config, parse_config
from bot.errors import InputError
from bot.results import Machine, Place

CLEAN = """\
threshold: 2.5%
fail-on: [regression, failure]
runners:
  mi300:
    image: rocm/dev:6.10
suites:
  gemm:
    runners: [mi300]
    benchmarks:
      sgemm:
        run: ./bench
        timeout: 90s
        env: {VERSION: 6.10, MASK: 010, FAST: on, LANG: no}
rows:
  - {metric: "p99*", better: lower}
"""


def parse(text):
    return parse_config(text.encode() if isinstance(text, str) else text, "c.yml")


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse(text)
    return str(caught.value)


def test_values_are_read_as_typed():
    config = parse(CLEAN)
    benchmark = config.suites["gemm"].benchmarks["sgemm"]
    assert (config.threshold, benchmark.timeout) == (0.025, 90)
    assert benchmark.env == {"VERSION": "6.10", "MASK": "010", "FAST": "on", "LANG": "no"}


def test_yaml_words_for_true_and_false_set_a_switch_and_can_be_names():
    config = parse(
        "checkout: {lfs: yes, merge: Off}\nsuites: {on: {benchmarks: {no: {run: true}}}}"
    )
    assert (config.checkout.lfs, config.checkout.merge) == (True, False)
    assert config.suites["on"].benchmarks["no"].run == "true"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param(CLEAN.encode("utf-16"), id="UTF-16"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\n\n  \n"), id="empty lines"),
        pytest.param("# Our benchmarks\n---\n" + CLEAN, id="comment above"),
        pytest.param(CLEAN.replace("fail-on: [regression", "Fail_On: [REGRESSION"), id="case"),
        pytest.param(CLEAN.replace("2.5%", "2,5 %"), id="decimal comma"),
        pytest.param(CLEAN.replace("[mi300]", "mi300"), id="bare entry"),
        pytest.param(CLEAN.replace("90s", "1m 30s"), id="duration"),
        pytest.param(CLEAN + "budgets:\n  # - {max: 1}\n", id="commented-out entries"),
    ],
)
def test_other_ways_to_save_it_give_the_same_config(saved):
    assert parse(saved) == parse(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("timeout", "timout"),
            ":12: suites.gemm.benchmarks.sgemm: unknown key 'timout'; did you mean 'timeout'?",
        ),
        (CLEAN.replace("2.5%", "0.5"), "c.yml:1: threshold: '0.5' is not a percentage"),
        (CLEAN.replace("90s", "soon"), "c.yml:12: suites.gemm.benchmarks.sgemm.timeout: 'soon'"),
        (
            CLEAN.replace("[mi300]", "[mi30]"),
            "c.yml:8: suites.gemm.runners: there is no runner 'mi30'; did you mean 'mi300'?",
        ),
        (
            CLEAN + "presets: {quick: [gem]}",
            "c.yml:16: presets.quick: there is no suite or runner 'gem'",
        ),
        (
            CLEAN.replace("run: ./bench", "narrow: false"),
            "c.yml:10: suites.gemm.benchmarks.sgemm: a benchmark needs `run`",
        ),
        (CLEAN + "threshold: 3%", "c.yml:16: 'threshold' is given twice"),
        (CLEAN + "Threshold: 3%", "c.yml:16: 'threshold' is given twice"),
        (CLEAN.replace("  gemm", "\tgemm"), "c.yml:7: a tab"),
        ("Our benchmarks\n\n" + CLEAN, "c.yml:1: this line is no `key: value`"),
        (CLEAN.replace('"p99*"', "*99"), "'99'; put a value that starts with * in quotes"),
        (CLEAN.replace("./bench", "echo a: b"), "here; put a value that holds `: ` in quotes"),
        (
            CLEAN.replace("  gemm", "\xa0\xa0gemm"),
            "c.yml:7: a no-break space",
        ),
        (CLEAN.replace("6.10,", "!!bool x,").replace("010", "!!binary é"), "c.yml:13:"),
        (CLEAN.replace(": 2.5", ":\xa02.5"), "c.yml:1: a no-break space"),
        ("# nothing\n", "c.yml is empty"),
        (b"title: caf\xe9", "save it as UTF-8"),
        pytest.param("a: " + "[" * 5000, "nested more than", id="deep"),
        pytest.param("#" * (1 << 21), "bytes at most", id="large"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "values at most",
            id="aliases",
        ),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_bad_config_is_refused_with_the_line_and_the_cause(text, message):
    assert message in refusal(text)


def test_a_missing_file_points_to_init(tmp_path):
    with pytest.raises(InputError, match="benchbot init"):
        load_config(tmp_path / "none.yml")


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 12), st.sampled_from(
    ["", "[", "{", "}", ": ", "- ", "\n", "*", "&a ", "~", "? ", "<<: ", "=", "!!set ", "9" * 400]
)), min_size=1, max_size=3))  # fmt: skip
def test_a_damaged_config_is_read_or_refused(edits):
    text = CLEAN
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    try:
        outcome = parse(text).model_dump_json()
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("{", "c.yml"))


def test_a_config_survives_the_journey_to_a_job():
    config = parse(CLEAN + "rounds: {max: 5}")
    assert Config.model_validate_json(config.model_dump_json()).model_dump() == config.model_dump()


def test_the_nearest_setting_holds():
    config = parse("""
        threshold: 1%
        rounds: {min: 5, time: 1m}
        runners: {a: {threshold: 2%}, b: }
        suites:
          plain: {benchmarks: {x: {run: x}}}
          own:
            threshold: 3%
            benchmarks: {x: {run: x}, y: {run: y, threshold: 4%, rounds: {max: 2}}}
        rows: [{metric: P99, threshold: 5%}, {row: "late*", threshold: 6%}]
    """)

    def threshold(runner, suite, benchmark, name="n", metric="time"):
        return config.row_settings(Place(runner, suite, benchmark), Machine())(
            name, metric
        ).threshold

    places = [("b", "plain", "x"), ("a", "plain", "x"), ("a", "own", "x"), ("a", "own", "y")]
    places += [("a", "own", "y", "n", "p99"), ("a", "own", "y", "later", "p99")]
    assert [threshold(*place) for place in places] == [0.01, 0.02, 0.03, 0.04, 0.05, 0.06]
    rounds = config.rounds_of("own", "y")
    assert (rounds.min, rounds.max, rounds.time) == (2, 2, 60)


@pytest.mark.parametrize(
    ("matrix", "name", "names"),
    [
        ("{SIZE: [1024, 4096]}", "sgemm", ["sgemm [SIZE=1024]", "sgemm [SIZE=4096]"]),
        ("{SIZE: [1024, 4096]}", "sgemm/1024", ["sgemm/1024", "sgemm/1024 [SIZE=4096]"]),
        ("[{name: small, N: 1}, {name: large, N: 9}]", "d", ["d [small]", "d [large]"]),
    ],
)
def test_matrix_rows_get_distinct_names(matrix, name, names):
    config = parse(f"suites: {{s: {{benchmarks: {{b: {{run: x, matrix: {matrix}}}}}}}}}")
    assert [each.qualify(name) for each in config.benchmark("s", "b").variants()] == names
