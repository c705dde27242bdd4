"""What `doctor` points out in a valid config, and configs that are refused quickly."""

import pytest

from bot.config import Config, parse_config
from bot.config.lint import unchecked_lists
from bot.errors import InputError
from tests.support.standins import config


@pytest.mark.parametrize(
    ("build", "warned"),
    [
        ("cmake . && make\nmake install", True),
        ("cmake . &&\n  make\nmake install", True),
        ("cmake . && make; make install", True),
        ("cmake .\nmake && make install\n\n# the end", False),
        ("cmake . &&\n  make && \\\n  make install", False),
        ("cmake . && make || exit\nmake install", False),
        ("[ -d build ] && rm -r build\nmake", False),
        ("if a && b; then c; fi\nmake", False),
        ("echo 'a && b'  # c && d\nmake", False),
    ],
)
def test_a_list_whose_failure_bash_ignores(build, warned):
    settings = Config.model_validate(config({"b": "true"}, {"build": build}))
    assert bool(list(unchecked_lists(settings))) is warned


def test_doctor_points_it_out(project):
    project.write(config=config({"b": "./prepare && ./bench\n./report"}))
    assert "In suites.s.benchmarks.b.run, bash goes on if" in project.benchbot("doctor").stdout


def test_aliases_cannot_multiply_a_long_text():
    paths = ", ".join(["&long " + "x" * 100_000, *["*long"] * 3000])
    with pytest.raises(InputError, match="with its aliases written out"):
        parse_config(f"suites: {{s: {{paths: [{paths}]}}}}".encode(), "config")
