"""What events on a pull request share: from a selection to a plan, and saying so."""

from collections.abc import Iterator, Sequence

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import PinnedPull
from bot.action.plan import Decision, Plan
from bot.action.settle import MOST_PASSES, settle
from bot.github.commands import Measure
from bot.github.directives import Directives, read_directives
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import CONFIG, DIRECTIVES, Record
from bot.github.released_statuses import LONG_AGO
from bot.github.selection import Selection, changes_config, select_for_change
from bot.github.sticky import Part, StickyComment


def make_plan(
    action: ActionContext, pinned: PinnedPull, selection: Selection, command: Measure
) -> Plan:
    """Raises InputError for whatever would only come out after the GPU's time is spent."""
    plan = Plan(
        id=f"{action.workflow.run_id}-{action.workflow.attempt}",
        kind="pull_request",
        config=pinned.config,
        config_path=pinned.config_path,
        head=pinned.head,
        base=pinned.base,
        filter=command.filter,
        chosen=command.benchmarks,
        touched=selection.touched,
        rebuild="--rebuild" in command.flags,
        base_is_main=pinned.pull.base.ref == action.default_branch,
        runners_by_suite=selection.runners_by_suite,
        as_asked=selection.as_asked,
        pull=pinned.pull.number,
        sha=pinned.pull.head.sha,
        default_ref=action.default_ref,
        compare=command.compare,
        notes=pinned.notes,
    )
    if plan.shards and action.stage == "plan":
        plan.pack()
    if plan.compare:
        from bot.github.clone import open_clone
        from bot.history.baselines import named_runs

        with open_clone(action.workflow) as repo:
            named_runs(repo, pinned.config, plan.compare, warn=lambda _: None)
    return plan


def select_changed(
    action: ActionContext, pinned: PinnedPull, *asked: Directives
) -> list[Selection]:
    """What the pull request's changed files select, under each set of labels and trailers."""
    configs = filter(None, (pinned.config, pinned.trusted))
    watched = any(suite.all_paths for each in configs for suite in each.suites.values())
    files = action.github.changed_files(pinned.pull) if watched else []
    changed = changes_config(files, pinned.config_path, pinned.config, pinned.trusted)
    selections = [select_for_change(pinned.config, a, files, config_changed=changed) for a in asked]
    if pinned.trusted and changed:
        # Name the suites that the pull request's own change to the config keeps from running.
        selection = selections[0]
        for name in select_for_change(pinned.trusted, asked[0], files).runners_by_suite:
            own = pinned.config.suites.get(name)
            if not own:
                selection.doubt(f"this pull request's config leaves out {name}")
                selection.removed.append(name)
            elif (
                name not in selection.names
                and own.all_paths != pinned.trusted.suites[name].all_paths
            ):
                selection.doubt(f"this pull request changes the paths of {name}")
    return selections


def start(
    action: ActionContext, pinned: PinnedPull, selection: Selection, command: Measure
) -> Decision:
    """Queue what is selected. Where that is nothing, the commit owes nothing."""
    records = [
        *_missing_suites(action, pinned, selection),
        action.record("mended", "The set-up is mended", scope=CONFIG),
    ]
    plan = make_plan(action, pinned, selection, command) if selection.pairs else None
    if plan:
        headline = messages.queued(plan, action.workflow.run_url)
        records += [
            action.record("queued", "Queued", s, scope=scope) for s, scope in plan.owed.items()
        ]
    else:
        headline = f"No benchmark is selected for `{pinned.pull.head.sha[:7]}`."
        line = "; ".join(["No benchmark is selected", *selection.doubts])
        records.insert(0, action.record("unmeasured", line))
    action.workflow.summarize(messages.explained(headline, selection))
    decision = Decision(plan, selection.names, reason="; ".join(selection.reasons))
    with optional("comment and set the statuses"):
        tell(action, pinned.pull, records, headline, create=plan is not None)
    return decision


def tell(
    action: ActionContext,
    pull: PullRequest,
    records: Sequence[Record],
    notice: str | None = None,
    *,
    create: bool = True,
) -> None:
    """Add records to the pull request's head, and put a notice at the top of its comment."""
    sha = pull.head.sha
    part = Part(action.workflow.run_id, sha, notice) if notice else None
    comment = StickyComment(Thread(action.github, pull.number), sha, part, create=create)
    settle(action.statuses(sha), records, comment)


def track_conflict(action: ActionContext, now: PullRequest) -> None:
    """Keep the head red for as long as the labels and trailers conflict, and no longer.

    They can be edited while this writes, so it looks at them again afterwards.
    """
    statuses = action.statuses(now.head.sha)
    for _ in range(MOST_PASSES):
        conflict = read_directives(now.body, now.label_names).conflict
        text = conflict or "The conflict is mended"
        record = action.record("error" if conflict else "mended", text, scope=DIRECTIVES)
        if now.head.sha != statuses.sha or not statuses.standing().needs(record):
            return
        tell(action, now, [record])
        now = action.github.pull(now.number)


def _missing_suites(
    action: ActionContext, pinned: PinnedPull, selection: Selection
) -> Iterator[Record]:
    """A suite that the change would run, and takes out of the config, is missing."""
    for suite in selection.removed:
        if pinned.trusted and "missing" in pinned.trusted.gate_of(suite):
            text = "Missing: this pull request's config leaves out the suite"
            yield action.record("result", text, suite, measured=LONG_AGO, blockers=("missing",))
