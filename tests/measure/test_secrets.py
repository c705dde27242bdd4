"""No secret reaches a report, a log or the data branch."""

import json
import os
import subprocess

import pytest

from bot.errors import InputError
from bot.masking import mask, mask_settings
from bot.measure.places.capture import KEPT_BYTES, Capture
from bot.measure.rounds.masked_reading import read_masked
from tests.support.standins import config, echo, print_time

SECRET = "correct-horse-9-battery"
TOKEN = "hf_" + "aB3" * 12
ENV = {"MY_TOKEN": SECRET}


def everything_in(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name",
    ["HF_TOKEN", "TOKEN_2", "db_password", "MY_API_KEY", "LICENSE_KEY", "DB_SECRETKEY", "SSHPASS"],
)
def test_a_variable_with_a_telling_name(name):
    assert mask(f"login {SECRET}.", {name: SECRET}) == "login ***."


@pytest.mark.parametrize("name", ["AZURE_OPENAI_KEY_1", "STORAGE_KEY2", "DB_PASS_02", "DB_PWD2"])
def test_a_numbered_name_tells_as_much(name):
    assert mask(f"login {SECRET}.", {name: SECRET}) == "login ***."


def test_a_secret_that_a_url_quotes():
    assert mask("GET /?c=me%3Aa%2Fb%2B9", {"HUB_CREDS": "me:a/b+9"}) == "GET /?c=***"


@pytest.mark.parametrize(
    "env",
    [
        {"MAX_TOKENS": "float32"},
        {"TOKENIZER": "float32"},
        {"SORT_KEY": "float32"},
        {"SORT_KEY_2": "float32"},
        {"ARGS": "--stop-token-2 float32"},
        {"EOS_TOKEN_ID": "128009"},
        {"PER_TOKEN": "128009"},
        {"USE_TOKEN": "true"},
        {"MOE_TOKEN_DISPATCHER": "float32"},
        {"ARGS": "--tokenizer float32 --moe-token-dispatcher-type float32 --eos-token float32"},
    ],
)
def test_an_ordinary_setting_is_no_secret(env):
    assert mask("float32 128009 true", env) == "float32 128009 true"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("token=hf_" + "aB3" * 12, "token=***"),
        ("ghs_" + "aB3" * 12 + " ok", "*** ok"),
        ("key AKIA" + "A1" * 8, "key ***"),
        ("sk-proj-" + "aB3" * 12, "***"),
        ("https://me:s3cret@example.com/simple", "https://me:***@example.com/simple"),
        ("https://me@example.com:s3cret@example.com/a", "https://me@example.com:***@example.com/a"),
        ("http://me:p@ss1@proxy:3128", "http://me:***@proxy:3128"),
        ("https://" + "aB3" * 8 + "@example.com/simple", "https://***@example.com/simple"),
        ("/m?n=1&X-Amz-Signature=" + "a1" * 8 + "&v=2", "/m?n=1&X-Amz-Signature=***&v=2"),
        ("/m?token=" + "a1" * 8, "/m?token=***"),
        ("AccountName=a;AccountKey=" + "aB3" * 8 + "==;", "AccountName=a;AccountKey=***;"),
        ("/v1?max_tokens=1000000000&per_token=true", None),
        ("ssh://git@example.com/a", None),
        ("Authorization: Bearer " + "x" * 20, "Authorization: Bearer ***"),
        ("mask-attention-fp16-causal-batch-128-heads-32", None),
        ("http://localhost:8000/v1 me@example.com", None),
    ],
)
def test_well_known_shapes(text, masked):
    assert mask(text, {}) == (masked or text)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("token=\x1b[35mhf_" + "aB3" * 12 + "\x1b[0m", "token=***"),
        ("Bearer \x1b[1m" + "x" * 20, "Bearer ***"),
        (f"{SECRET[:14]}\x1b[1;36m{SECRET[14:]}", "***"),
        ("\x1b[32mok\x1b[0m", None),
    ],
)
def test_colour_hides_no_secret(text, masked):
    assert mask(text, {"MY_TOKEN": SECRET}) == (masked or text)


def test_a_token_in_a_coloured_log(project):
    say = r"printf 'token=\033[35mhf_%s\033[0m\n' $WORD; exit 1"
    project.commit(config=config({"b": say}))
    project.commit()

    outcome = project.run(env={"WORD": "aB3" * 12})

    assert "token=***" in outcome.comment
    assert "aB3" * 12 not in everything_in(outcome.folder)


def test_a_secret_that_a_message_has_shortened():
    assert mask(f"'{SECRET[:13]}…' and '…{SECRET[-9:]}'", {"MY_TOKEN": SECRET}) == "'***' and '***'"


def test_a_setting_of_the_config_renames_no_row(project):
    rows = echo(("moe/alltoall", 10), ("moe/allgather", 30))
    for value in "alltoall", "allgather":
        project.commit(config=config({"b": rows}, {"env": {"MOE_TOKEN_DISPATCHER": value}}))

    assert project.run().verdicts == {"moe/alltoall": "unchanged", "moe/allgather": "unchanged"}


@pytest.mark.parametrize(
    "value",
    [
        "--api-key @ --tp 8",
        "--eager --hf-token=@",
        "--password '@'",
        "env HF_TOKEN=@ X=1",
        "--model_args model=m,api_key=@,retries=3",
        '{"tp": 8, "api_key": "@"}',
        '-H "x-api-key: @"',
        '-H "Authorization: Bearer @"',
        "/run/secrets:/usr/bin",
        "--api-key $MY_KEY --use-token --verbose",
    ],
)
def test_a_secret_inside_a_value(value):
    masked = mask_settings({"ARGS": value.replace("@", SECRET)}, {})
    assert masked == {"ARGS": value.replace("@", "***")}


def test_a_key_among_the_arguments_of_one_side(project):
    project.commit(config=config({"b": f"echo $ARGS >&2; {print_time('k', '$((${#ARGS} + 1))')}"}))

    outcome = project.report("run", f"--head-env=ARGS=--api-key {SECRET} --tp 8")

    assert outcome.report["environment"][0]["head"] == "--api-key *** --tp 8"
    assert SECRET not in everything_in(outcome.folder) + outcome.done.stdout + outcome.done.stderr


def test_a_setting_that_only_names_a_secret_stays_as_written():
    written = {"HF_TOKEN": "$OUTER_TOKEN", "API_KEY": SECRET}
    assert mask_settings(written, {}) == {"HF_TOKEN": "$OUTER_TOKEN", "API_KEY": "***"}


def test_an_inherited_token_that_tools_log(project):
    say = "echo using $HF_TOKEN >&2"
    benchmarks = {
        "passes": f"{say}; {echo(('k', 1))}",
        "names it": print_time("get '$HF_TOKEN'", 1),
        "crashes": f"{say}; exit 1",
        "prints no results": "echo $HF_TOKEN",
        "serves": {"server": {"start": f"{say}; exit 1"}, "run": "true"},
    }
    project.commit(config=config(benchmarks, {"setup": say, "build": say}))
    project.commit()

    outcome = project.run(env={"HF_TOKEN": SECRET})

    assert outcome.verdicts == {"k": "unchanged", "get ***": "unchanged"}
    assert "using ***" in outcome.comment
    assert SECRET not in everything_in(outcome.folder) + outcome.done.stdout + outcome.done.stderr


def test_a_token_of_the_command_line(project):
    project.commit(config=config({"b": print_time("k", "$((${#HF_TOKEN} + 1))")}))

    outcome = project.report("run", f"--head-env=HF_TOKEN={SECRET}", "--save", "try")

    assert outcome.verdicts == {"k": "regressed"}
    assert SECRET not in everything_in(outcome.folder) + outcome.done.stdout + outcome.done.stderr
    stored = subprocess.check_output(
        ["git", "log", "-p", "benchbot-data"], cwd=project.path, text=True
    )
    assert '"HF_TOKEN":"***"' in stored
    assert SECRET not in stored


def parts_in(text, secret):
    return [part for at in range(len(secret) - 3) if (part := secret[at : at + 4]) in text]


def captured(*chunks, fail_if=None):
    """Each chunk is a stream's number and its text."""
    capture, pipes = Capture(ENV, fail_if), [os.pipe(), os.pipe()]
    for stream, text in (each for each in chunks if each[1]):  # a read would wait for more
        os.write(pipes[stream][1], text.encode())
        capture.take(pipes[stream][0], whole=False)
    for end in (*pipes[0], *pipes[1]):
        os.close(end)
    return capture


@pytest.mark.parametrize("secret", [SECRET, TOKEN])
def test_no_cut_of_a_log_leaves_a_part(secret):
    for shift in range(len(secret) + 1):
        edge, many = (0, " " * shift), (0, f"{secret} " * 1000)
        log = captured(edge, *[many] * 5, edge).log()
        assert ("bytes left out" in log, parts_in(log, secret)) == (True, [])
        blank = 0, " " * (KEPT_BYTES - shift)
        log = captured(blank, (0, secret), (0, " " * 30_000), (0, secret), blank).log()
        assert ("bytes left out" in log, parts_in(log, secret)) == (True, [])


def test_nor_does_the_other_stream_in_the_middle_of_a_line():
    log = captured((0, SECRET[:9]), (1, "warning\n"), (0, f"{SECRET[9:]}\n")).log()
    assert mask(log, ENV) == "warning\n***\n"


def test_nor_the_line_that_fail_if_matched():
    failure = captured((0, f"BAD {' ' * 985}{SECRET}"), fail_if="BAD").failure()
    assert failure.endswith(" ***")


@pytest.mark.parametrize("secret", [SECRET, TOKEN])
def test_nor_a_reader_that_shortens_text(secret):
    for length in range(0, 1100, 11):
        text = f"{'x' * length} {secret}"
        good = {"name": "a", "real_time": 1, "cpu_time": 1, "time_unit": "ms", "label": text}
        bad = {"name": "b", "error_occurred": True, "error_message": text}
        printed = json.dumps({"context": {}, "benchmarks": [good, bad]})
        reading = read_masked(printed, "output", None, "", ENV)
        assert (reading.rows[0].value, len(reading.failures)) == (0.001, 1)
        assert not parts_in(repr(reading).replace("better=", ""), secret)


def test_a_secret_that_is_a_word_of_the_format_costs_no_result():
    printed = '[{"name": "a", "unit": "ms", "value": 123456.5}]'
    for word in '"value"', "123456.5":
        (row,) = read_masked(printed, "output", None, "", {"PASSWORD": word}).rows
        assert row.value == pytest.approx(123.4565)
    with pytest.raises(InputError, match="no results"):
        read_masked(SECRET, "output", None, "", ENV)


def test_a_secret_as_a_unit_or_a_metric(project):
    secret = "Correct-Horse-9-b\u00e4ttery"
    rows = [
        {"name": "a", "unit": secret, "value": 1},
        {"name": "b", "unit": "ms", "metric": secret, "value": 1},
    ]
    files = {"escaped.json": json.dumps(rows), "plain.json": json.dumps(rows, ensure_ascii=False)}
    benchmarks = {"printed": "cat escaped.json", "file": {"run": "cp plain.json r", "results": "r"}}
    project.commit(files, config(benchmarks))
    project.commit()

    outcome = project.run(env={"HF_TOKEN": secret})

    assert len(outcome.report["rows"]) == 4
    assert "horse" not in (everything_in(outcome.folder) + outcome.done.stdout).lower()


def test_a_password_under_pass_is_masked_and_a_compilers_pass_is_not():
    env = {"NEXUS_PASS": "Winter2026!", "REDIS_PASS": "correcthorse", "OPT_PASS": "mem2reg"}
    assert mask(" ".join(env.values()), env) == "*** *** mem2reg"
