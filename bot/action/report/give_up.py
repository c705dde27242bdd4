"""A report stage that cannot report still ends its run, so that nothing is pending for ever."""

from contextlib import suppress

from bot.action.context import ActionContext, optional
from bot.action.events.owed import subject_of
from bot.action.settle import settle
from bot.errors import InputError
from bot.github.posts import Thread
from bot.github.records import Ended, Owed, Queued, Record, Work
from bot.github.sticky import Part, StickyComment


def give_up(action: ActionContext, reason: str, number: int, sha: str | None = None) -> None:
    """Takes no plan, since the plan may be unreadable. `sha` defaults to the head."""
    url, run = action.workflow.run_url, action.workflow.run_id
    action.workflow.set_outputs({"passed": False})
    with optional("say that the report failed"), suppress(InputError):
        pull = action.github.pull(number)
        head, statuses = action.statuses(pull.head.sha), action.statuses(sha or pull.head.sha)
        ledger, subject = statuses.ledger(), subject_of(pull)
        records: list[Record] = []
        if queued := next((each for each in ledger.under_way(number) if each.run == run), None):
            subject = queued.subject
        else:
            # Another version's records cannot be read either, but its statuses name the run.
            mine = [s for s, e in statuses.shown().items() if (e.state, e.run) == ("pending", run)]
            if not mine:
                return
            records.append(Queued(subject, url, "", tuple(map(Work, filter(None, mine))), True))
            if not ledger.of_pull(number).owed:
                records.insert(0, Owed(subject, url, 0, state="error", text=reason))
        records.append(Ended(subject, url, reason, state="error"))
        text = (
            f"⚠️ **The report for `{statuses.sha[:7]}` could not be made**; "
            f"see the [workflow run]({url})."
        )
        report = Part(run, statuses.sha, subject.base, text)
        comment = StickyComment(Thread(action.github, number), pull, None, report, run)
        settle(statuses, records, comment, of_head=None if head is statuses else head)
