"""The default branch: a push, a scheduled run, or a dispatch that asks for a bisection."""

from bot.config import Config, parse_config
from bot.config.fields import parse_duration
from bot.errors import InputError
from bot.flows.action.plan import Decision, Plan, Search
from bot.flows.action.stage import Stage
from bot.flows.jobs import make_jobs
from bot.measure.job import Request
from bot.report.markdown import code

#: The inputs that make a dispatch a bisection.
BISECT_INPUTS = ("good", "bad", "row")


def commit_on_main(stage: Stage) -> str | None:
    """The default branch's commit that this run is for. No other may enter the history."""
    workflow, event = stage.workflow, stage.event
    if workflow.event_name == "schedule":
        return workflow.sha
    if workflow.event_name != "push" or event.deleted:
        return None
    return workflow.sha if event.ref == f"refs/heads/{stage.default_ref}" else None


def on_push(stage: Stage, config_path: str) -> Decision:
    """Also for a schedule. Every suite runs, whatever the paths and trailers."""
    head = commit_on_main(stage)
    if head is None:
        branch = code(stage.default_ref)
        stage.workflow.summarize(f"Nothing to do: this is no new commit on {branch}.")
        return Decision(reason=f"this is no new commit on {stage.default_ref}")
    config, parent = _config(stage, head, config_path), next(iter(stage.parents(head)), None)
    request = Request(config=config, config_path=config_path, head=head, base=parent, scope="main")
    stage.workflow.summarize(f"Every suite is measured on `{head[:7]}`.")
    return _decide(stage, request, {suite: config.runners_of(suite) for suite in config.suites})


def on_bisect(stage: Stage, config_path: str) -> Decision:
    """GitHub lets only those with write permission dispatch. A refusal fails their run."""
    typed = {name: str(value or "").strip() for name, value in stage.event.inputs.items()}
    if missing := [name for name in BISECT_INPUTS if not typed.get(name)]:
        raise InputError(f"a bisection needs the input `{missing[0]}`")
    config = _config(stage, stage.default_ref, config_path)
    good, bad = _range(stage, typed["good"], typed["bad"])
    request = Request(config=config, config_path=config_path, head=bad, base=good, scope="main")
    suites, runners = (typed.get(name, "").split() for name in ("suite", "runner"))
    job = make_jobs(request, suites, runners, sharded=False)[0]
    try:
        seconds = parse_duration(typed["time"]) if typed.get("time") else config.deadline
    except ValueError as error:
        raise InputError(f"the input `time`: {error}") from None
    stage.workflow.summarize(f"Bisecting `{good[:7]}` to `{bad[:7]}` on {code(job.runner)}.")
    search = Search(row=typed["row"], seconds=min(seconds, config.deadline))
    return _decide(stage, request, {each.suite: [job.runner] for each in job.targets}, search)


def _range(stage: Stage, good: str, bad: str) -> tuple[str, str]:
    remote, branch = stage.remote, stage.default_ref
    good, bad = remote.commit(good), remote.commit(bad)
    # GitHub knows the commits of forks too, and these run with main's $BENCHBOT_SHARED.
    if remote.merge_base(branch, bad) != bad:
        raise InputError(f"the bad commit {bad[:7]} is not on {branch}")
    if good == bad or remote.merge_base(good, bad) != good:
        raise InputError(f"the good commit {good[:7]} must come before the bad {bad[:7]}")
    return good, bad


def _config(stage: Stage, ref: str, path: str) -> Config:
    if (data := stage.read(ref, path)) is None:
        raise InputError(f"{path}: no such file; `benchbot init` writes one")
    return parse_config(data, path)


def _decide(
    stage: Stage, request: Request, places: dict[str, list[str]], search: Search | None = None
) -> Decision:
    plan = Plan(
        id=f"{stage.workflow.run_id}-{stage.workflow.attempt}",
        request=request,
        runners_by_suite=places,
        pull=None,
        search=search,
        sha=request.head,
        default_ref=stage.default_ref,
        compare=[],
        notes=[],
    )
    return Decision(plan, list(places))
