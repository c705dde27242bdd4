"""Adding records to a commit, and making its statuses and its comment follow from them.

GitHub has no way to write only if nothing has changed, so two jobs can overwrite each other. Each
therefore reads again after it has written, and corrects what is wrong. The job that writes last
sees every record, whichever job that is.
"""

from collections.abc import Sequence

from bot.github.api import ApiError
from bot.github.ledger import Ledger
from bot.github.records import Record
from bot.github.statuses import CommitStatuses
from bot.github.sticky import StickyComment

#: Two passes are enough, unless another job writes meanwhile.
MOST_PASSES = 5


class CommentError(ApiError):
    """The statuses are right, but the comment could not be written."""


def settle(
    statuses: CommitStatuses,
    records: Sequence[Record] = (),
    comment: StickyComment | None = None,
    *,
    of_head: CommitStatuses | None = None,
) -> None:
    """Raises ApiError if the statuses or the comment could not be written, after trying both.

    The comment is about the pull request's head. `of_head` has its statuses, if it has moved on.
    """
    unset: ApiError | None = None
    unsaid: ApiError | None = None
    ledger = Ledger()
    for again in range(MOST_PASSES):
        wrote = False
        if not unset:
            try:
                for each in filter(None, (statuses, of_head)) if again else ():
                    each.refresh()
                adding = () if again else records
                ledger = of_head.ledger() if of_head else statuses.ledger(adding)
                wrote = statuses.write(adding)
            except ApiError as error:
                unset = error
        if comment and not unsaid:
            try:
                wrote |= comment.write(ledger, again=bool(again))
            except ApiError as error:
                unsaid = CommentError(str(error), error.status)
        if not wrote:
            break
    if failure := unset or unsaid:
        raise failure
