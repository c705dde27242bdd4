"""`benchbot bisect` with real builds. The program counts its work, so a busy machine cannot lie."""

import re

import pytest

SOURCE = """
#include <stdio.h>
#include <time.h>
int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long steps = 0;
    for (long i = 0; i < %s; i++) steps += 1000;
    printf("[{\\"name\\": \\"sum(a+b)\\", \\"unit\\": \\"ns\\", \\"value\\": %%ld},"
           " {\\"name\\": \\"other\\", \\"unit\\": \\"ns\\", \\"value\\": 5}]",
           steps + now.tv_nsec / 1000 %% 200);
}
"""


def history(project, work, renamed_at=99):
    """One commit for each entry of `work`; None does not compile."""
    commits = []
    for index, amount in enumerate(work):
        source = "main.c" if index < renamed_at else "renamed.c"
        benchmarks = {
            "sum": {"run": "./sum"},
            "bystander": {"run": f"echo >> {project.path.parent}/bystander", "format": "time"},
        }
        config = {"suites": {"c": {"build": f"cc -o sum {source}", "benchmarks": benchmarks}}}
        files = {"main.c": "gone", source: SOURCE % (amount or "undeclared")}
        commits.append(project.commit(files, config, f"Change {index}"))
    return commits


def bisect(project, commits, *options, row="sum*"):
    ends = "--good", commits[0], "--bad", commits[-1]
    return project.benchbot("bisect", *ends, "--row", row, *options)


def test_the_guilty_one_of_sixteen_commits_is_named(project, tmp_path):
    work = [100] * 5 + [103] * 2 + [None] * 2 + [103] * 2 + [130] * 5
    commits = history(project, work, renamed_at=13)
    project.write({"main.c": "work in progress"})
    done = bisect(project, commits, "--output", tmp_path / "logs")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == f"{commits[11]} Change 11"
    # 130 over 103, each with up to 0.2 of the clock's jitter.
    change = float(re.search(r"\+([\d.]+)%, regressed", done.stdout)[1])
    assert change == pytest.approx(26.2, abs=0.3)
    assert "is skipped" in done.stderr
    assert done.stderr.count("c: bystander") == 1
    assert len(list((tmp_path / "logs").glob("*-*"))) <= 8
    assert (project.path / "main.c").read_text() == "work in progress"


def test_a_commit_that_does_not_build_beside_the_step_leaves_two(project):
    commits = history(project, [100, 100, None, 130, 130])
    done = bisect(project, commits, row="sum(a+b)")
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stdout.splitlines()[1:]] == commits[2:4]


def test_many_small_steps_blame_nobody(project):
    done = bisect(project, history(project, range(100, 108)))
    assert (done.returncode, done.stdout[:27]) == (1, "No single commit is guilty:")


def test_no_slowdown_is_said_so(project):
    done = bisect(project, history(project, [100, 130, 100]))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "There is no slowdown to find.")


def test_the_time_limit_ends_it_with_what_is_left(project):
    commits = history(project, [100, 100, 130])
    done = bisect(project, commits, "--time", "1ms")
    assert done.returncode == 1
    assert done.stdout.startswith("The time ran out")
    assert [line.split()[0] for line in done.stdout.splitlines()[1:]] == commits[1:]


@pytest.mark.parametrize(
    ("work", "order", "row", "message"),
    [
        ([100, 130], -1, "sum*", "must come before"),
        ([100, 130], 1, "nothing", "no row matches"),
        ([None, 130], 1, "sum*", "build failed"),
    ],
)
def test_ends_that_cannot_be_compared_are_an_error(project, work, order, row, message):
    done = bisect(project, history(project, work)[::order], row=row)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]
