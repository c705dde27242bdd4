"""Keeping secrets out of what is captured: a command's output, and its settings.

A secret is the value of a variable with a telling name, that of such an option or field inside any
variable, or text in the shape of a known token.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

from bot.text import colourless

MASK = "***"

# Each kind of name, with the values that can be secrets under it. Masking one such as that of
# `USE_TOKEN=true` or `SORT_KEY=float32` would spoil ordinary output.
_SECRETS = [
    (re.compile(names, re.IGNORECASE), re.compile(values, re.DOTALL))
    for names, values in (
        (
            r"TOKEN$|PASSWORD(?![A-Z])|SECRET|PASSWD|PASSPHRASE|CREDENTIAL|AUTHORIZATION"
            r"|(API|ACCESS|PRIVATE)_?KEY|._(PWD|PSW|CREDS)$|SSHPASS"
            r"|(DB|SQL|PG|REDIS|MONGO|SMTP|FTP|PROXY|DOCKER|REGISTRY|ADMIN|USER)_?PASS$",
            r"(?!\d{1,9}$).{6,}",
        ),
        (r"(?<![A-Z])(KEY|PASS|PAT|AUTH|COOKIE|DSN|WEBHOOK|WEBHOOK_URL)$", r"(?=.*\d).{12,}"),
        # People choose short passwords. A compiler's pass has no such mix of characters.
        (r"(?<![A-Z])PASS$", r"(?=.*[A-Z])(?=.*[a-z])(?=.*[\d!@#%&*?]).{8,}"),
        # `HF_TOKEN_READ` holds a token, and `MOE_TOKEN_DISPATCHER` a word.
        (r"TOKEN(?![A-Z])", r"(?=.*\d).{12,}|.{20,}"),
    )
]
#: These name a secret's file or a setting, as in `TOKEN_PATH` and `EOS_TOKEN_ID`.
_ABOUT_A_SECRET = re.compile(r"TOKEN_IDS?$|_(PATH|FILE|DIR|COUNT|LEN|LENGTH|SIZE|LIMIT)$", re.I)
#: `--name value`, `name=value` or `"name": "value"`. It only looks ahead, since they can nest.
_INNER_SETTING = re.compile(
    r"""(?<![\w-])(?=(?P<name>-[\w-]+(?=\s)|[\w-]+(?==|:\s|["']\s*:))(?:["']?\s*[=:])?\s*"""
    r"(?:(?i:Bearer|Basic) )?"
    r"""(?P<value>"[^"]*"|'[^']*'|[^\s"'{-][^\s"']*))"""
)
#: As in `api_key=A,model=B`.
_NEXT_IN_A_LIST = re.compile(r"[,;&](?=[\w-]+=|$)")
#: A model's tokens, as in `--eos-token`.
_MODELS_TOKEN = re.compile(r"(^|_)(BOS|EOS|PAD|UNK|SEP|MASK|STOP|PER)_TOKEN[_\d]*$", re.I)
#: Fixed text that a shape has, its pattern, and what replaces it. The text is quick to look for.
_SHAPES = [
    (start, re.compile(rf"{start}(?<![A-Za-z0-9]{start}){rest}"), MASK)
    for start, rest in (
        ("hf_", r"[A-Za-z0-9]{30,}"),
        ("gh", r"[pousr]_[A-Za-z0-9]{30,}"),
        ("github_pat_", r"\w{30,}"),
        ("glpat-", r"[\w-]{20,}"),
        ("sk-", r"(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{30,}"),
        ("xox", r"[abeprs]-[\w-]{10,}"),
        ("AKIA", r"[A-Z0-9]{16}\b"),
        ("ASIA", r"[A-Z0-9]{16}\b"),
        ("AIza", r"[\w-]{35}"),
        ("pypi-", r"Ag[\w-]{50,}"),
        ("npm_", r"[A-Za-z0-9]{36}"),
        ("nvapi-", r"[\w-]{30,}"),
        ("eyJ", r"[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"),
        ("-----BEGIN ", r"[A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\]*(?:-----END [A-Z ]*-----)?"),
    )
]
_AFTER_A_LEAD = [
    (sign, re.compile(f"({lead}){rest}"), rf"\1{MASK}")
    for sign, lead, rest in (
        # A user may be an e-mail address, and clients take the host from after the last `@`.
        ("@", r"://[^\s/:]*:", r"[^\s/@$][^\s/@]*(?:@[^\s/@,;\"']*)*(?=@)"),
        ("@", "://", r"[^\s/:@$]{16,}(?=:?@)"),
        ("=", "AccountKey=", r"[\w+/]{16,}=*"),
        ("=", r"[?&](?i:[\w-]{0,20}(?:token|signature|api[_-]?key)|sig)=", r"[\w%.~+/-]{10,}=*"),
        ("Bearer ", "Bearer ", r"[\w.~+/-]{16,}=*"),
        ("uthorization: ", "uthorization: (?:Basic|token) ", r"[\w.~+/-]{12,}=*"),
    )
]


def mask(text: str, env: Mapping[str, str]) -> str:
    """`text` without tokens, and without the secrets that `env` or this process holds.

    A command inherits only some of this machine's variables, but may be given any one's value.
    """
    if not text:
        return text
    text = _mask(text, env)
    # A report drops the colours, which would bring out a secret that they had hidden.
    if (shown := colourless(text)) != text and (masked := _mask(shown, env)) != shown:
        return masked
    return text


def _mask(text: str, env: Mapping[str, str]) -> str:
    for line in sorted(_secrets(env), key=len, reverse=True):
        text = text.replace(line, MASK)
        if "…" in text:  # a message has shortened what it quotes
            for size in range(len(line) - 1, 3, -1):
                text = text.replace(f"{line[:size]}…", MASK).replace(f"…{line[-size:]}", MASK)
    for sign, shape, masked in (*_SHAPES, *_AFTER_A_LEAD):
        if sign in text:
            text = shape.sub(masked, text)
    return text


def mask_settings(settings: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Variables as they were written. A value that only names another variable tells no secret."""
    written = {k: v for k, v in settings.items() if not re.fullmatch(r"\$\{?\w+\}?", v)}
    return {name: mask(mask(value, written), env) for name, value in settings.items()}


def longest_secret(env: Mapping[str, str]) -> int:
    """In bytes."""
    return max((len(line.encode(errors="replace")) for line in _secrets(env)), default=0)


def _secrets(env: Mapping[str, str]) -> set[str]:
    return {line for each in (*env.items(), *os.environ.items()) for line in _secrets_in(*each)}


@lru_cache(maxsize=4096)
def _secrets_in(name: str, value: str) -> tuple[str, ...]:
    """A variable such as `ARGS` has settings of its own, whose names tell as much."""
    secrets = _secrets_under(name, value)
    for found in _INNER_SETTING.finditer(value):
        inner, text = found["name"].replace("-", "_"), found["value"].strip("\"'")
        if not (text.startswith("$") or _MODELS_TOKEN.search(inner)):
            secrets += _secrets_under(inner, _NEXT_IN_A_LIST.split(text)[0])
    return secrets


def _secrets_under(name: str, value: str) -> tuple[str, ...]:
    """Line by line, since a tool may print only a part of a key. Also as in JSON or a URL."""
    # Keys are issued in pairs and pools, as `KEY1` and `KEY_2`.
    unnumbered = name.rstrip("0123456789_")
    forms = [values for names, values in _SECRETS if names.search(unnumbered)]
    if _ABOUT_A_SECRET.search(unnumbered):
        return ()
    lines = map(str.strip, value.splitlines())
    secrets = [line for line in lines if any(form.fullmatch(line) for form in forms)]
    spelt = {json.dumps(line)[1:-1] for line in secrets}
    spelt |= {quote(line, safe="", errors="replace") for line in secrets}
    return (*secrets, *spelt.difference(secrets))
