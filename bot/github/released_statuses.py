"""Reading the statuses of benchbot 1.0 as records. It kept their facts in the descriptions."""

import re
from dataclasses import replace

from bot.github.payloads import PostedStatus
from bot.github.records import CONFIG, DIRECTIVES, PART, WHOLE, Record

#: Earlier than any real measurement, and later than none at all.
LONG_AGO = 1

_NARROWED = " (narrowed run)"
_SUM = re.compile(r"[\w.+-]+( and \d+ more)?: The report could not be made")
_CONFLICT = re.compile(r"cannot be combined with|must stand alone|is in both ci-")


def released_record(suite: str, status: PostedStatus) -> Record | None:
    """What the last status of one context says."""
    text = status.description
    record = Record("result", suite, status.target_url, text, posted=status.created_at)
    if not suite:
        if status.state == "error" and not _SUM.match(text):
            return replace(
                record, kind="error", scope=DIRECTIVES if _CONFLICT.search(text) else CONFIG
            )
        return replace(record, kind="unmeasured") if status.state == "success" else None
    lead = text.partition(":")[0]
    scope = "released" if lead.endswith(_NARROWED) else WHOLE
    if status.state == "pending":
        return replace(record, kind="queued", scope=scope)
    if status.state == "success":
        return replace(record, scope=scope, measured=LONG_AGO)
    causes = set(lead.removesuffix(_NARROWED).lower().split(", "))
    blockers = sorted(causes) if causes <= {"regression", "unconfirmed"} else ["failure"]
    scope = WHOLE if scope == WHOLE else PART
    return replace(record, scope=scope, measured=LONG_AGO, blockers=tuple(blockers))
