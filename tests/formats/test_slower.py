"""In every format, a larger time or a smaller rate is never an improvement."""

import re
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.errors import InputError
from bot.formats.registry import FORMATS
from tests.support.formats import RESULT_FILES, read, sample, verdicts

NUMBER = re.compile(r" *(?<![\w./\[+-])(\d+(?:\.\d+)?(?:e[-+]\d+)?)(?![\w.])")
REGEX = r"{regex: '^(?P<name>\w+): (?P<value>\S+) (?P<unit>\S+)$'}"
OUTPUTS = {name: (sample(name), None) for name in RESULT_FILES if name != "iree-stats.json"} | {
    "workload/pmc_perf.csv": ("Kernel_Name,Start_Timestamp,End_Timestamp\nk,0,7000\n", None),
    "regex": ("fft: 1.25 ms\ncopy: 950.5 GB/s\n", REGEX),
    "csv": ("n,us,GB/s\n8,1.25,950.5\n", "{csv: {name: n}}"),
}


def scaled(text, factors):
    """Each number times its factor, wherever it stands, and in the width that it had if it fits."""

    def change(found):
        if (old := found[1]) not in factors:
            return found[0]
        places = len(old.partition(".")[2])
        new = f"{float(old) * factors[old]:{'.3e' if 'e' in old else f'.{places}f'}}"
        while len(new) > len(old) and "." in new and "e" not in new:
            new = new[:-1]
        new = new.rstrip(".")
        return f" {new}".rjust(len(found[0])) if found[0][0] == " " else new

    return NUMBER.sub(change, text)


def times_and_rates(text, spec):
    """The printed numbers that fall with a time, and those that fall with a rate."""
    before = {(row.name, row.metric): row for row in read(text, spec).rows}
    times, rates = [], []
    for number in dict.fromkeys(NUMBER.findall(text)):
        with suppress(InputError):
            rows = read(scaled(text, {number: 0.5}), spec).rows
            after = {(row.name, row.metric): row.value for row in rows}
            fell = {row.unit for key, row in before.items() if after.get(key, 0) < row.value}
            if after.keys() == before.keys() and any(unit.endswith("/s") for unit in fell):
                rates += [] if "s" in fell else [number]
            elif after.keys() == before.keys() and "s" in fell:
                times.append(number)
    return times, rates


def test_every_format_that_has_a_time_or_a_rate_is_tried():
    tried = {read(text, spec).format for text, spec in OUTPUTS.values()}
    assert tried == FORMATS.keys() - {"iree-stats"} | {"regex", "csv"}


@pytest.mark.parametrize(("text", "spec"), OUTPUTS.values(), ids=OUTPUTS)
def test_larger_times_and_smaller_rates(text, spec):
    times, rates = times_and_rates(text, spec)
    worse = dict.fromkeys(times, 2.0) | dict.fromkeys(rates, 0.5)
    found = set(verdicts(text, scaled(text, worse), spec).values())
    assert ("regressed" in found, "improved" in found) == (True, False)
    random = Random(0)
    for _ in range(8):
        some = {span: factor ** random.uniform(0.1, 2) for span, factor in worse.items()}
        some = dict(random.sample(sorted(some.items()), random.randint(1, len(some))))
        with suppress(InputError):
            assert "improved" not in verdicts(text, scaled(text, some), spec).values()


TIMES = ["ms", "us", "Time_(ms)", "latency", "time", "fwd_us", "us_fwd", "Latency (us)"]
RATES = ["TFLOPS", "GB/s", "Bandwidth_(GB/s)", "throughput", "bw_TBps", "gbps", "tokens/s"]


@settings(max_examples=150)
@given(
    name=st.sampled_from(TIMES + RATES),
    label=st.lists(st.sampled_from(TIMES + RATES), max_size=3),
    mark=st.sampled_from([" / ", "/", ", ", " or "]),
)
def test_whatever_label_follows_a_columns_name(name, label, mark):
    """What the column holds is what its own name says, and the label is the whole plot's."""
    table = f"n\t{name} ({mark.join(label)})\n8\t{{}}\n".format
    found = verdicts(table(40), table(80 if name in TIMES else 20), "{csv: {name: n}}")
    assert "improved" not in found.values()
