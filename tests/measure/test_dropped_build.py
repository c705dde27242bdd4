"""A change that removes a suite's `build`."""

from tests.support.standins import config, print_time


def test_a_build_that_only_base_has_is_not_taken_for_an_install(project):
    benchmarks = {"b": print_time("k", 10)}
    project.commit({}, config(benchmarks, {"build": "true"}))
    project.commit({}, config(benchmarks))

    outcome = project.run()

    assert (outcome.verdicts, outcome.report["warnings"]) == ({"k": "unchanged"}, [])
