"""The default branch: a push, a scheduled run, or a dispatch that asks for a bisection."""

from typing import Any

from bot.action import messages
from bot.action.context import ActionContext
from bot.action.plan import Decision, Plan, PlanKind
from bot.config import Config
from bot.config.experiment import parse_versions
from bot.config.fields import parse_duration
from bot.errors import InputError
from bot.github.records import Work
from bot.github.selection import runners_for_images
from bot.report.markdown import code
from bot.shards import choose_suites

#: The inputs that make a dispatch a bisection.
BISECT_INPUTS = ("good", "bad", "row")
#: These bisect a list of settings on one commit, and make the inputs above optional.
OVER_INPUTS = ("over-env", "over-image")


def commit_on_main(action: ActionContext) -> str | None:
    """The default branch's commit that this run is for. No other may enter the history."""
    workflow, event = action.workflow, action.event
    if workflow.event_name == "schedule":
        return workflow.sha
    if workflow.event_name != "push" or event.deleted:
        return None
    return workflow.sha if event.ref == f"refs/heads/{action.default_ref}" else None


def on_push(action: ActionContext, config_path: str) -> Decision:
    """Also for a schedule. `when` chooses the suites, whatever the paths and trailers."""
    head = commit_on_main(action)
    if head is None:
        branch = code(action.default_ref)
        action.workflow.summarize(f"Nothing to do: this is no new commit on {branch}.")
        return Decision(reason=f"this is no new commit on {action.default_ref}")
    config, parent = _config(action, head, config_path), next(iter(action.parents(head)), None)
    # Kernels have no history, so a suite that only compares them has nothing to do here.
    every = choose_suites(config, config_path)
    event = action.workflow.event_name
    suites = {
        name: runners
        for name, runners in every.items()
        if config.suites[name].benchmarks and event in config.suites[name].when
    }
    if not suites:
        reason = f"no suite with benchmarks has {event} in its `when`"
        action.workflow.summarize(f"Nothing to do: {reason}.")
        return Decision(reason=reason)
    action.workflow.summarize(f"Measured on `{head[:7]}`: {messages.names(suites)}.")
    # The cache cannot know every input of a build, so scheduled runs rebuild from scratch.
    fields = {"base": parent, "rebuild": event == "schedule"}
    return _decide(action, "default_branch", config, config_path, head, suites, **fields)


def on_bisect(action: ActionContext, config_path: str) -> Decision:
    """GitHub lets only those with write permission dispatch. A refusal fails their run."""
    typed = {name: str(value or "").strip() for name, value in action.event.inputs.items()}
    versions = parse_versions(*map(typed.get, OVER_INPUTS))
    if versions and typed.get("good"):
        raise InputError("a list of versions is measured on one commit, `bad`; leave out `good`")
    if not versions and (missing := [name for name in BISECT_INPUTS if not typed.get(name)]):
        raise InputError(f"a bisection needs the input `{missing[0]}`")
    config = _config(action, action.default_ref, config_path)
    bad = _on_default_branch(action, typed.get("bad") or action.default_ref)
    good = bad if versions else _before(action, typed["good"], bad)
    suites, runners = (typed.get(name, "").split() for name in ("suite", "runner"))
    chosen = choose_suites(config, config_path, suites, runners)
    if images := [each.image for each in versions if each.image]:
        named = dict.fromkeys(runner for each in chosen.values() for runner in each)
        fitting = runners_for_images(config, named, images)
        chosen = choose_suites(config, config_path, chosen, fitting)
    # A suite that only compares kernels has no row to follow, and may be on a runner of its own.
    runner = chosen[min(chosen, key=lambda name: not config.suites[name].benchmarks)][0]
    try:
        seconds = parse_duration(typed["time"]) if typed.get("time") else config.deadline
    except ValueError as error:
        raise InputError(f"the input `time`: {error}") from None
    what = f"{len(versions)} versions at" if versions else f"`{good[:7]}` to"
    action.workflow.summarize(f"Bisecting {what} `{bad[:7]}` on {code(runner)}.")
    return _decide(
        action,
        "bisection",
        config,
        config_path,
        bad,
        base=good,
        runners_by_suite=choose_suites(config, config_path, chosen, [runner]),
        row=typed.get("row") or None,
        versions=versions,
        seconds=min(seconds, config.deadline),
    )


def _on_default_branch(action: ActionContext, ref: str) -> str:
    github, branch = action.github, action.default_ref
    bad = github.commit(ref)
    # GitHub also resolves a fork's commits, which must not run with main's $BENCHBOT_SHARED.
    if github.merge_base(branch, bad) != bad:
        raise InputError(f"the bad commit {bad[:7]} is not on {branch}")
    return bad


def _before(action: ActionContext, ref: str, bad: str) -> str:
    good = action.github.commit(ref)
    if good == bad or action.github.merge_base(good, bad) != good:
        raise InputError(f"the good commit {good[:7]} must come before the bad {bad[:7]}")
    return good


def _config(action: ActionContext, ref: str, path: str) -> Config:
    if (config := action.config(ref, path)) is None:
        raise InputError(f"{path}: no such file; `benchbot init` writes one")
    return config


def _decide(
    action: ActionContext,
    kind: PlanKind,
    config: Config,
    path: str,
    head: str,
    runners_by_suite: dict[str, list[str]],
    **fields: Any,
) -> Decision:
    plan = Plan(
        id=f"{action.workflow.run_id}-{action.workflow.attempt}",
        kind=kind,
        config=config,
        config_path=path,
        head=head,
        sha=head,
        work=[Work(suite, tuple(runners)) for suite, runners in runners_by_suite.items()],
        default_ref=action.default_ref,
        **fields,
    )
    return Decision(plan, list(plan.runners_by_suite))
