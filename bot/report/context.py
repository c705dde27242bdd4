"""What a report says besides the comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot import action_source


@dataclass(frozen=True)
class OtherSuite:
    """A suite that this run left alone, with the result from its commit status."""

    name: str
    state: str
    description: str
    url: str | None


@dataclass(frozen=True)
class Context:
    title: str = "Benchmarks"
    #: What was asked for, shown in the title.
    parameters: str = ""
    #: What the reference commit is to head.
    reference_note: str = "merge base"
    run_url: str | None = None
    report_url: str | None = None
    #: The repository's page, under which a commit's files are linked.
    source_url: str | None = None
    #: The manual's page for the reader of a red or yellow comment.
    help_url: str | None = field(default_factory=action_source.help_url)
    #: The bot's own Markdown, near the top. User text in it must already be escaped.
    notes: Sequence[str] = ()
    other_suites: Sequence[OtherSuite] = ()
    #: The project's templates: file name to source.
    templates: Mapping[str, str] = field(default_factory=dict)
    #: Whether `benchbot run` can measure these rows again.
    reproduce: bool = True
    #: What that command needs besides the commits and the row, such as `--in-place`.
    run_options: Sequence[str] = ()
    #: Whether the report is on a pull request, where `/benchmark accept` can be typed.
    can_accept: bool = False
