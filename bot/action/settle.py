"""Adding records to a commit, and making its statuses and its comment follow from them.

GitHub has no way to write only if nothing has changed, so two jobs can overwrite each other. Each
therefore reads again after it has written, and corrects what is wrong. The job that writes last
sees every record, whichever job that is.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bot.github.api import ApiError
from bot.github.records import Record
from bot.github.standing import Standing
from bot.github.statuses import CommitStatuses
from bot.github.sticky import StickyComment

#: Two passes do, unless another job writes meanwhile.
MOST_PASSES = 5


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
    errors: dict[str, ApiError] = {}
    standing = Standing(())

    @contextmanager
    def trying(what: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            errors[what] = error

    for again in range(MOST_PASSES):
        wrote = False
        if "statuses" not in errors:
            with trying("statuses"):
                for each in filter(None, (statuses, of_head)) if again else ():
                    each.refresh()
                adding = () if again else records
                standing = of_head.standing() if of_head else statuses.standing(adding)
                wrote = statuses.write(adding)
        if comment and "comment" not in errors:
            with trying("comment"):
                wrote |= comment.write(standing, again=bool(again))
        if not wrote:
            break
    for error in errors.values():
        raise error
