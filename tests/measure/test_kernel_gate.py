"""`fail-on: kernel` passes only what it compared."""

import pytest

from bot.compare import gate
from bot.config import parse_config
from bot.report.comment import render_comment
from bot.report.context import Context
from bot.report.headline import status_line
from tests.support.builds import Built
from tests.support.spills import BUILD, check, config, files, library_text, suite

GATED = {"fail-on": "kernel"}
TWO = f"{BUILD}; mkdir -p more; base64 -d other.txt > more/other.so"


@pytest.fixture
def measure(project, tmp_path):
    def measure(base, head, base_files=(), head_files=()):
        """The rows never differ, and head's kernel `other` spills."""
        texts = [{"other.txt": library_text(n, "other")} for n in (0, 9)]
        old = project.commit(files() | texts[0] | dict(base_files), config(s=base))
        new = project.commit(files() | texts[1] | dict(head_files), config(s=head))
        return Built(project, tmp_path).measure(old, new)

    return measure


@pytest.mark.parametrize(
    ("base", "head", "why"),
    [
        (suite(build="false", **GATED), suite(**GATED), "base did not build"),
        (suite(**GATED), suite(build="true", **GATED), "base has GPU kernels, and head has none"),
        (suite(**GATED), suite(kernels=False, **GATED), "base's config compares them"),
        (suite(**GATED), suite(baseline="none", **GATED), "base's config compares them"),
        (check(build=f"{BUILD}; mv build out"), check(), "base has none where its `kernels` says"),
        (
            check(build=TWO, kernels=["build/*", "more/*"]),
            check(kernels=["build/*", "more/*"]),
            "only base has files in more/*",
        ),
    ],
)
def test_what_was_not_compared(measure, base, head, why):
    comparison = measure(base, head)
    assert gate.blockers(comparison)["s"] == {"kernel"}
    assert any(why in each for each in comparison.warnings)
    assert "1 suite whose kernels were not all compared" in status_line(comparison, "s")
    assert "/benchmark accept" in render_comment(comparison, Context(can_accept=True))


def test_a_build_from_the_users_own_checkout(measure, project, monkeypatch):
    monkeypatch.setenv("SOURCE", str(project.path / "other.txt"))
    both = check(build="mkdir -p build; base64 -d $SOURCE > build/k.so", kernels="build/*")
    comparison = measure(both, both)
    assert gate.blockers(comparison)["s"] == {"kernel"}
    assert any("$SOURCE names your own checkout's other.txt" in w for w in comparison.warnings)


@pytest.mark.parametrize(("kernels", "seen"), [("$BENCHBOT_SHARED", False), ("more/*", True)])
def test_builds_that_install_their_kernels_in_one_folder(measure, kernels, seen):
    both = check(build=f"{TWO}; cp more/* $BENCHBOT_SHARED", kernels=kernels)
    comparison = measure(both, both)
    assert gate.blockers(comparison)["s"] == {"kernel"}
    assert any("outside their folders" in each for each in comparison.warnings) != seen


def test_a_kernel_that_head_no_longer_names_is_still_compared(measure):
    comparison = measure(check(build=TWO, kernels="*/*.so"), check(build=TWO))
    assert status_line(comparison, "s") == "1 kernel worse, 2 kernels no worse"


def test_a_new_kernel_is_not_counted_as_no_worse(measure):
    base, head = {"library.txt": library_text(5)}, {"library.txt": library_text(0, "fresh")}
    comparison = measure(check(), check(), base, head)
    line = "No regressions, 1 kernel no worse, 1 kernel new, 1 kernel gone"
    assert (gate.passes(comparison), status_line(comparison, "s")) == (True, line)


def test_advice_alone_is_not_red(measure):
    advisory = check(**{"fail-on": None})
    comment = render_comment(measure(advisory, advisory, head_files=files(40)), Context())
    assert "🟡 **1 kernel worse**" in comment
    assert "The gate passes: this is advisory, as `fail-on` does not list `kernel`." in comment


@pytest.mark.parametrize(("typed", "value"), [("true", True), ("False", False), ("off", False)])
def test_a_boolean_is_no_glob(typed, value):
    text = f"suites:\n  s:\n    kernels: {typed}\n    benchmarks: {{b: {{run: x}}}}\n"
    assert parse_config(text.encode(), "c.yml", None).suites["s"].kernels is value
