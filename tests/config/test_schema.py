import json
import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from bot.config import parse_config
from bot.errors import InputError
from scripts.describe_config import MANUAL, ROOT, generated

SCHEMA = json.loads((ROOT / "benchbot.schema.json").read_text(encoding="utf-8"))
EXAMPLES = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)


def benchmark(keys):
    return f"suites: {{s: {{benchmarks: {{b: {{run: x, {keys}}}}}}}}}"


def fits_schema(text):
    return Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text))


def test_the_schema_and_the_manual_are_current():
    Draft202012Validator.check_schema(SCHEMA)
    for path, text in generated().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/describe_config.py"


@pytest.mark.parametrize(
    "text",
    [
        *EXAMPLES,
        "fail-on: regression",
        "fail-on: []",
        "threshold: 0",
        "title: 2026",
        "deadline: 600",
        "rows:\nbudgets:",
        "runners: {a: , b: {labels: gpu, gpus: [0, 1], env: {N: 1, ON: true}}}",
        "budgets: [{equals: 1714}, {expect: 4 GB/s}, {expect: [1, 2], tolerance: 5%}]",
        benchmark("results: out.json, matrix: {N: 4, M: [a, 2]}"),
        benchmark("matrix: [{N: 1}], rounds: {max: 4, time: 1m}, format: time"),
    ],
    ids=lambda text: text[-40:],
)
def test_what_benchbot_reads_the_schema_accepts(text):
    parse_config(text.encode(), "c.yml")
    assert fits_schema(text)


@pytest.mark.parametrize(
    "text",
    [
        "treshold: 2%",
        "threshold: 2",
        "threshold: 0.5",
        "fail-on: everything",
        "suites: {s: {build: make}}",
        "suites: {s: }",
        benchmark("retries: -1"),
    ],
)
def test_what_benchbot_refuses_the_schema_refuses(text):
    with pytest.raises(InputError):
        parse_config(text.encode(), "c.yml")
    assert not fits_schema(text)
