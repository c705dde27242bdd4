"""Jinja: the shipped templates, and a project's own in their place.

A project's template is code from a repository, so it runs in the sandbox. If it is broken, the
shipped one is used, and the report says what went wrong.
"""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, TypeVar

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bot.assets import shipped
from bot.errors import suggest
from bot.text import clip, inline

T = TypeVar("T")
Filters = Mapping[str, Callable[..., Any]]

COMMENT = "comment.md.j2"
PAGE = "report.html.j2"
SUFFIX = ".j2"


class _Overrides(jinja2.DictLoader):
    def get_source(self, environment: jinja2.Environment, template: str) -> Any:
        source, _, current = super().get_source(environment, template)
        return source, template, current  # the file name, for tracebacks


class _Compiled(jinja2.BytecodeCache):
    """Compiling a template takes longer than drawing it, and one job draws several reports."""

    def __init__(self) -> None:
        self._code: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


#: By whether it is for the sandbox, and whether it has a `finalize`. Both change the code.
_COMPILED = defaultdict[tuple[bool, bool], _Compiled](_Compiled)


def with_template(
    name: str,
    overrides: Mapping[str, str],
    render: Callable[[jinja2.Template, list[str]], T],
    filters: Filters,
    finalize: Callable[[Any], Any] | None,
) -> T:
    """Call `render` with the template, and with the problems that the report should mention."""

    def load(own: Mapping[str, str]) -> jinja2.Template:
        return _environment(own, filters, finalize).get_template(name)

    if name not in overrides:
        return render(load({}), _misnamed(overrides))
    try:
        return render(load(overrides), [])
    except Exception as error:  # noqa: BLE001 (a template can raise anything)
        problem = f"{_explain(error, name, overrides)}. The shipped template is used instead."
        logging.getLogger(__name__).warning("Broken template %s", inline(problem))
        return render(load({}), [f"Broken template {problem}"])


def _environment(
    own: Mapping[str, str], filters: Filters, finalize: Callable[[Any], Any] | None
) -> jinja2.Environment:
    ours = jinja2.FileSystemLoader(shipped("templates"))
    loaders = [_Overrides(dict(own)), ours, jinja2.PrefixLoader({"shipped": ours})]
    kind = ImmutableSandboxedEnvironment if own else jinja2.Environment
    environment = kind(
        loader=jinja2.ChoiceLoader(loaders),
        bytecode_cache=_COMPILED[bool(own), bool(finalize)],
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    return environment


def _misnamed(overrides: Mapping[str, str]) -> list[str]:
    if overrides.keys() & {COMMENT, PAGE}:
        return []
    return [f"The template {n} replaces none; {suggest(n, (COMMENT, PAGE))}" for n in overrides]


def _explain(error: Exception, name: str, overrides: Mapping[str, str]) -> str:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"{error.name}:{error.lineno}: {clip(error.message or '', 200).rstrip('.')}"
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{each.filename}:{each.lineno}" for each in frames if each.filename in overrides]
    cause = (
        f"no template {error.name}" if isinstance(error, jinja2.TemplateNotFound) else str(error)
    )
    return f"{places[-1] if places else name}: {clip(cause, 200).rstrip('.')}"
