"""Every run compares kernels, traces what regressed, and keeps the files that were asked for."""

import pytest

from bot.commands.local import Choice
from bot.commands.run import Arguments, run
from bot.compare import gate
from bot.git import Repo
from bot.measure.explain import kept_files, kernels, report_size
from bot.measure.progress import Silent
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.why import as_text
from tests.support import spills
from tests.support.builds import Built
from tests.support.project import CONFIG, benchbot
from tests.support.spills import WHY, check, config, files, suite
from tests.support.sysfs import FakeMachine
from tests.support.traces import ROCPROFV3, install_rocprofv3

SPILLS = "`tile<float>` now spills 40 registers."


@pytest.fixture
def measure(project, tmp_path):
    """The comparison of two new commits."""

    def measure(settings, base=None, head=None, **changes):
        old = project.commit(files() | (base or {}), settings)
        new = project.commit(files(40) | (head or {}))
        return Built(project, tmp_path).measure(old, new, **changes)

    return measure


@pytest.fixture
def rocprofv3(tmp_path, monkeypatch):
    return lambda script=ROCPROFV3: install_rocprofv3(tmp_path / "bin", monkeypatch, script)


def why(comparison):
    return as_text(Digest(comparison, Context()).why)


def worse(comparison):
    return {each.suite: each.diff.counts["worse"] for each in comparison.kernels}


def kept(tmp_path):
    folder = tmp_path / "out/artifacts"
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.slow
def test_kernels_are_advice_unless_fail_on_has_kernel(measure):
    same_times = {"times": files()["times"]}
    advice = measure(config(s=suite()), head=same_times)
    assert (gate.passes(advice), why(advice)) == (True, SPILLS)
    gated = measure(config({"fail-on": "kernel"}, s=suite()), head=same_times)
    assert gate.blockers(gated)["s"] == {"kernel"}
    unread = measure(config({"fail-on": "kernel"}, s=suite(kernels=False)))
    assert [each.failure.reason for each in unread.failures] == []
    assert gate.passes(unread)


def test_what_a_launch_compiles_into_home_counts(measure):
    compiling = "base64 -d library.txt > $HOME/.cache/jit.so; cat times"
    assert why(measure(config(s=suite(compiling, build=None)))) == SPILLS


def test_only_the_runners_target_counts_but_a_check_reads_them_all(measure):
    FakeMachine("MI300X").devices(0)
    base, head = ({"old.txt": spills.library_text(n, target="gfx90a")} for n in (0, 9))
    build = f"{spills.BUILD} && base64 -d old.txt > build/old.so"
    comparison = measure(config(s=suite(build=build), all=check(build=build)), base, head)
    assert worse(comparison) == {"s": 1, "all": 2}
    assert why(comparison).startswith("`tile<float>` for `gfx942` now spills 40 registers.")


def test_a_second_run_replaces_its_own_artifacts_and_no_others(project, tmp_path):
    project.commit(files(), config(s=suite("touch $$.log; cat times", {"artifacts": "*.log"})))
    (tmp_path / "out/artifacts/base").mkdir(parents=True)
    (tmp_path / "out/artifacts/base/mine").write_text("")
    choice, repo = Choice(), Repo(project.path)
    for _ in range(2):
        run(Arguments(choice, project.path / CONFIG, base="HEAD"), repo, tmp_path / "out", Silent())
    assert sorted(name.split("/")[1] for name in kept(tmp_path)) == ["mine", "s.b", "s.b"]


@pytest.mark.slow
def test_kept_builds_give_kernels_too(project, tmp_path):
    commits = project.commit(files(), config(s=suite(cache=True))), project.commit(files(40))
    built = Built(project, tmp_path)
    assert [why(built.measure(*commits)) for _ in range(2)] == [SPILLS, SPILLS]
    assert len(built.measurement.kept) == 2


def test_a_suite_answers_for_its_own_build(measure):
    other = suite(build="base64 -d other.txt > other.so")
    steady = {"other.txt": spills.library_text(symbol="other")}
    settings = config(a=suite(), twin=suite(), other=other, named=suite(kernels="build"))
    assert worse(measure(settings, steady)) == {"a": 1, "twin": 1, "other": 0, "named": 1}


def test_a_library_that_another_suite_read_as_advice_still_fails_a_gate(measure):
    gating = suite() | {"fail-on": "kernel"}
    assert gate.blockers(measure(config(a=suite(), gating=gating)))["gating"] == {"kernel"}


def test_kernels_that_head_has_moved_are_found_by_bases_own_glob(project, tmp_path):
    base = project.commit(files(), config(s=check(kernels="build/*.so")))
    moved = check(build=f"{spills.BUILD}; mv build out", kernels="out/*.so")
    head = project.commit(files(40), config(s=moved))
    assert gate.blockers(Built(project, tmp_path).measure(base, head))["s"] == {"kernel"}


def test_a_damaged_file_costs_its_own_kernels(measure):
    build = f"{spills.BUILD} && head -c 300 build/k.so > build/cut.so"
    comparison = measure(config(s=suite(build=build)))
    assert (why(comparison), comparison.doubted) == (SPILLS, False)
    assert gate.blockers(measure(config(s=check(build=build)), head=files()))["s"] == {"kernel"}
    assert sum("were not read, in build/cut.so" in each for each in comparison.warnings) == 2


def test_advice_that_takes_too_long_is_dropped_with_a_warning(measure, monkeypatch):
    monkeypatch.setattr(kernels, "ADVICE_SECONDS", 0)
    comparison = measure(config(a=suite(), owed=check()))
    assert worse(comparison) == {"owed": 1}
    assert "In a, kernels were not compared: reading them took over" in comparison.warnings[0]


def test_a_long_list_is_cut_but_keeps_its_counts_and_the_traced_kernel(
    measure, rocprofv3, monkeypatch
):
    monkeypatch.setattr(report_size, "MOST_TEXT", 0)
    rocprofv3()
    many = "; for f in k*.txt; do base64 -d $f > build/$f.so; done"
    base, head = (
        {f"k{n}.txt": spills.library_text(s, f"k{n}") for n in range(12)} for s in (0, 50)
    )
    comparison = measure(config(s=suite(build=spills.BUILD + many)), base, head)
    assert (len(comparison.kernels[0].diff.changes), worse(comparison)) == (11, {"s": 13})
    assert why(comparison) == WHY


@pytest.mark.parametrize(
    ("fields", "base", "head", "blockers"),
    [
        ({}, {}, {}, {"kernel"}),
        ({}, {}, files(), set()),
        ({}, {}, {"library.txt": "not base64"}, {"failure"}),
        ({"kernels": "nowhere/*.so"}, {}, {}, {"failure"}),
        ({}, {"library.txt": "not base64"}, files(), {"kernel"}),
        ({"fail-on": "incomparable"}, {"library.txt": "not base64"}, {}, {"incomparable"}),
    ],
)
def test_a_suite_without_benchmarks(measure, fields, base, head, blockers):
    assert gate.blockers(measure(config(s=check(**fields)), base, head))["s"] == blockers


def test_a_new_check_passes_where_base_does_not_build(project, tmp_path):
    base = project.commit({"times": "tile 1"}, config(s=suite(build=None)))
    head = project.commit(
        files(), config({"fail-on": "incomparable"}, new=check(**{"fail-on": None}))
    )
    comparison = Built(project, tmp_path).measure(base, head)
    assert (gate.blockers(comparison)["new"], comparison.kernels[0].diff.counts) == (
        set(),
        {"new": 2},
    )


def test_a_regression_is_traced_once_a_side_after_all_rounds(measure, rocprofv3, tmp_path):
    rocprofv3()
    journal = tmp_path / "journal"
    run = f'echo "$SUITE $TRACED $BENCHMARK_FILTER $(cat which)" >> {journal}; cat times'
    first = suite(run, build=f"{spills.BUILD}; echo first > which", env={"SUITE": "first"})
    later = suite(run, {"profile": False}, build="echo later > which", env={"SUITE": "later"})
    comparison = measure(config(first=first, later=later))
    launches = [line.split() for line in journal.read_text().splitlines()]
    untraced = 2 * [["first", "first"]] + 2 * [["later", "later"]]
    for_libraries = 2 * [["first", "^(tile)$", "first"]]
    assert launches == untraced + for_libraries + 2 * [["first", "1", "^(tile)$", "first"]]
    assert {(each.head.rounds, each.base.rounds) for each in comparison.details} == {(1, 1)}
    assert why(comparison) == "In a trace of `b`, " + WHY
    assert (tmp_path / "out/logs/first.build.head.log").read_text().count("[done") == 1
    traces = sorted(tmp_path.glob("out/artifacts/*/first.b/rocprofv3"))
    again = benchbot("compare", *traces).stdout
    assert "Why: 96% of the lost time is in `tile<float>`." in again


@pytest.mark.parametrize(
    ("word", "is_traced"),
    [
        ("rocprof/run.sh out/rocprof_stats.csv", True),
        ("/opt/rocm/bin/rocprofv3 --stats", False),
        ("rocprof-compute profile", False),
    ],
)
def test_only_a_command_with_a_profiler_is_not_traced(measure, rocprofv3, word, is_traced):
    rocprofv3()
    assert bool(measure(config(s=suite(f": {word}; cat times"))).profiles) == is_traced


def test_nothing_is_traced_without_a_regression(measure, rocprofv3):
    rocprofv3()
    assert not measure(config(s=suite()), head={"times": files()["times"]}).profiles


@pytest.mark.parametrize(
    ("script", "head", "note"),
    [
        ("#!/bin/sh\nexit 3", {}, "rocprofv3 failed on base: exit status 3"),
        (
            "#!/bin/sh\necho no agent found >&2; exit 3",
            {},
            "rocprofv3 failed on base: exit status 3: no agent found`",
        ),
        ("#!/bin/sh\n", {}, "rocprofv3 saw no kernel"),
        (ROCPROFV3, {"trace.csv": files(40)["trace.csv"][:-9]}, "rocprofv3 on head: it is damaged"),
    ],
)
def test_a_trace_that_fails_is_a_note(measure, rocprofv3, script, head, note):
    rocprofv3(script)
    comparison = measure(config(s=suite()), head=head)
    assert gate.blockers(comparison)["s"] == {"regression"}
    assert why(comparison).startswith(f"{SPILLS} There is no trace: `{note}")


def test_artifacts_are_those_of_the_last_launch_or_else_of_the_build(measure, tmp_path):
    run = "echo >> count; cp count $$.pftrace; cp times out.txt; echo t > $TMPDIR/t:1"
    wanted = {"results": "out.txt", "artifacts": ["*.pftrace", "out.txt", "*.s", "$TMPDIR/t*"]}
    settings = config({"rounds": {"warmup": 2}}, s=suite(run, wanted, build="echo asm > k.s"))
    measure(settings)
    found = kept(tmp_path)
    assert [found.pop(name) for name in list(found) if name.endswith(".pftrace")] == ["\n\n\n"] * 2
    assert found == {
        f"{side}/s.b/{name}": text
        for side, own in {"base": files(), "head": files(40)}.items()
        for name, text in {"out.txt": own["times"], "k.s": "asm\n", "tmp/t_1": "t\n"}.items()
    }


def test_artifacts_past_the_limit_are_left_out_with_a_warning(measure, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_files, "MAX_BYTES", 100)
    run = "seq 100 > a.log; seq 2 > b.log; exit 1"
    comparison = measure(config(s=suite(run, {"artifacts": "*.log"})))
    assert kept(tmp_path)["head/s.b/b.log"] == "1\n2\n"
    assert not any(name.endswith("a.log") for name in kept(tmp_path))
    assert any("1 file of b on head could not be kept. a.log" in w for w in comparison.warnings)
