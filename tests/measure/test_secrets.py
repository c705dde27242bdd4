"""No secret reaches a report, a log or the data branch."""

import subprocess

import pytest

from bot.masking import mask, mask_settings
from tests.support.standins import config, echo, print_time

SECRET = "correct-horse-9-battery"


def everything_in(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name", ["HF_TOKEN", "db_password", "OPENAI_API_KEY", "LICENSE_KEY", "DB_SECRETKEY"]
)
def test_a_variable_with_a_telling_name(name):
    assert mask(f"login {SECRET}.", {name: SECRET}) == "login ***."


@pytest.mark.parametrize(
    "env",
    [
        {"MAX_TOKENS": "float32"},
        {"TOKENIZER": "float32"},
        {"SORT_KEY": "float32"},
        {"EOS_TOKEN_ID": "128009"},
        {"PER_TOKEN": "128009"},
        {"USE_TOKEN": "true"},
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
        ("https://" + "aB3" * 8 + "@example.com/simple", "https://***@example.com/simple"),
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
