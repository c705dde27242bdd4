"""What the name of a column or counter says of its numbers."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bot.results import Better, Quality
from bot.units import Unit, is_rate, list_items, listed_units, parse_unit

_NO_UNIT = Unit("", 1.0, None)
_SPEEDUP = Unit("", 1.0, "higher")
_LONGEST = 300
_WORD_BREAK = re.compile(r"[\s_.:*-]+|(?<=[a-z]{2})(?=[A-Z])")
# Not `m`, `s`, `min` or `bytes`: those are as often a dimension, a statistic or a parameter.
_UNIT_AT_THE_END = re.compile(
    r"[nuµμm]s|[num]?secs?|\w*seconds|[kmgtp]?flops|[kmgtp]ops|[kmgt]bps|[fqr]ps|.+(/| per )[\w ]+",
    re.IGNORECASE,
)
_UNIT_ANYWHERE = re.compile(r"[nuµμm]s|(?i:[kmgtp]flops|[kmgt]bps|[kmgt]\w{1,5}/s)")
#: Dimensions like `(B, H, S)`, and a minimum, are no bytes, hours, seconds or minutes.
_NO_UNIT_IN_BRACKETS = re.compile(r"min|[mhbHS]|.*[,*] ?[A-Za-z]")
_DIRECTION = re.compile(
    r"[ ,;:-]*(?P<open>[(\[])?(?:(?P<higher>(?:higher|bigger|larger|more) is better|↑)"
    r"|(?:lower|smaller|less) is better|↓)(?(open)[)\]])",
    re.IGNORECASE,
)
_SHARE = re.compile(r"(?:[^()]*[ _])?(?:%|percent|pct)[ _]?((?:of|peak)[ _].+)", re.IGNORECASE)
#: In `std::sort` or `cv::resize`, it names a library and no spread.
_NAMESPACE = re.compile(r"\b(?:std|cv)::")
_PERCENTILE = re.compile(r"p\d+")
_BITS_OR_BYTES = re.compile(r"[kmgt]bps")
_LOWER = {"latency", "time", "walltime", "runtime", "duration", "elapsed"}
_HIGHER = {"throughput", "goodput", "bandwidth", "bw", "speedup"}
#: Words that can flip the direction, as in `latency reduction`. Such a name gets none.
_REVERSING = {
    *("hiding", "hidden", "inverse", "reciprocal", "reduction", "improvement", "gain", "loss"),
    *("drop", "stall", "stalls", "saved", "ratio", "pct", "percent", "share", "diff", "delta"),
}
_SPREADS = {"std", "stddev", "stdev", "variance", "cv", "noise"}
#: These name kernels too.
_SPREADS_OR_KERNELS = {"noise", "variance"}
_STATISTICS = {"mean", "avg", "average", "median", "min", "max", "best", "p50", "p90", "p95", "p99"}
_OF_A_SPREAD = {"dev", "deviation", "err", "error", "rel", "pct", "percent", "%", "of"}
_FRACTIONAL = {
    *("scale", "eps", "epsilon", "dropout", "p", "prob", "sparsity", "density", "alpha", "beta"),
    *("factor", "softcap", "limit", "theta", "temperature", "tol", "atol", "rtol", "size"),
}
_SETTINGS = {"target", "offered", "timeout", "interval", "budget", "slo", "deadline", "limit"}
_SETTING_PAIRS = {("request", "rate"), ("arrival", "rate"), ("max", "wait"), ("max", "delay")}
_ERRORS = {"err", "error", "mismatch", "mse", "rmse", "nmse", "mae", "mre", "nrms", "ulp", "ulps"}
_ERRORS |= {f"{how}{what}" for how in ("max", "abs", "rel") for what in ("err", "error", "diff")}
#: aiter numbers the error of each stage: `err1`, `err2`.
_NUMBER_OF_AN_ERROR = re.compile(r"(?:(?<=err)|(?<=error)|(?<=diff))\d+$")
#: These errors are counted, as a model's are over a data set, so rounding does not move them.
_COUNTED = re.compile(r"count|num|top\d*|word|char(?:acter)?|phoneme|sentence|classification")
_DIFFERENCES = {"diff", "delta"}
_OF_ANSWERS = {"max", "abs", "rel", "cos", "logit", "logits", "logprob", "logprobs"}
#: What a kernel writes. Only directly before `diff`, since `output_len_diff` is no error.
_TENSORS = {"out", "output", "state", "grad", "lse"}
_SIMILARITIES = {"cos", "cosine", "cossim", "similarity", "ssim"}
_SCORES: dict[str, Better] = {
    **dict.fromkeys(("accuracy", "recall", "psnr", "snr", "sqnr", "bleu"), "higher"),
    **dict.fromkeys(_SIMILARITIES, "higher"),
    **dict.fromkeys(("perplexity", "ppl", "wer", "errors", "mismatches"), "lower"),
}
#: A tolerance is a parameter, not an error. The second set flips a score: `accuracy drop`.
_NOT_THE_ANSWER = {"tol", "tolerance", "thr", "threshold", "limit", "stderr", "standard", "bar"}
_OF_A_SCORE = {"drop", "loss", "gap", "dist", "distance", "gain", "change", *_DIFFERENCES}


class _Bracketed(NamedTuple):
    before: str
    inside: str


def last_bracket(name: str) -> _Bracketed | None:
    """`TFLOPS (Throughput (TFLOPS))` as `TFLOPS` and `Throughput (TFLOPS)`."""
    if not name.endswith((")", "]")):
        return None
    depth = 0
    for place in range(len(name) - 1, max(len(name) - _LONGEST, -1), -1):
        depth += (name[place] in ")]") - (name[place] in "([")
        if not depth:
            return _Bracketed(name[:place].rstrip(" _"), name[place + 1 : -1].strip())
    return None


@lru_cache(maxsize=4096)
def unit_of_name(name: str) -> Unit:
    """The unit that a name states: `TFLOPS`, `BW (GB/s)`, `latency_ms`. Of several, none."""
    name = name.strip()[-_LONGEST:]
    if (readings := _readings(name)) is not None:
        return next(iter(readings)) if len(readings) == 1 else _NO_UNIT
    words = _words(name)
    if ("/" in name or last_bracket(name)) and is_rate(name[-100:]):
        return Unit("", 1.0, "higher")
    # A bare `time` may be a date or a parameter.
    lower, higher = "latency" in words, not _HIGHER.isdisjoint(words)
    # In `bw time`, `bw` is the backward pass.
    if lower == higher or _REVERSING.intersection(words) or (higher and words[-1] in _LOWER):
        return _NO_UNIT
    return Unit("", 1.0, "lower" if lower else "higher")


@lru_cache(maxsize=4096)
def doubt_about(name: str) -> str | None:
    """What the report says of a name that can be read in several ways."""
    readings = _readings(name.strip()[-_LONGEST:])
    if readings is None or (len(readings) == 1 and (next(iter(readings)).base or is_speedup(name))):
        return None
    doubt = "may be bits or bytes" if len(readings) == 1 else "can be read in several ways"
    return f"The unit of `{name[:100]}` {doubt}, so it has none. Set `unit` in `rows:`."


def _readings(name: str) -> set[Unit] | None:
    """The units that fit all that a name says, or None if it names no unit.

    Triton puts one label after all its columns, which may list the units of them all.
    """
    if (units := _with_stated_direction(name)) is not None:
        return units
    if share := _share_of_rate(name):
        return share
    bracket = last_bracket(name)
    if _is_a_saving(bracket.before if bracket else name):
        return None
    if not bracket:
        return _in_words(name)
    outer, inner = _readings(bracket.before), _in_brackets(bracket.inside)
    last = _words(bracket.before)[-1]
    if bracket.inside in ("min", "m", "h") and not outer and last in _LOWER - {"latency"}:
        inner = {parse_unit(bracket.inside)}
    if inner is None:
        return None if _REVERSING.intersection(_words(bracket.inside)) else outer
    if outer is not None:
        return outer & inner
    wanted = "lower" if last in _LOWER else "higher" if last in _HIGHER else None
    fitting = {unit for unit in inner if wanted in (None, unit.better)}
    of_bytes = {unit for unit in fitting if unit.base == "B/s" and last in ("bandwidth", "bw")}
    return of_bytes or fitting


def _with_stated_direction(name: str) -> set[Unit] | None:
    """In `us (lower is better)` the bracket is no second unit."""
    if not (stated := _DIRECTION.search(name)):
        return None
    units = _readings((name[: stated.start()] + name[stated.end() :]).strip())
    better: Better = "higher" if stated["higher"] else "lower"
    return None if units is None else {unit._replace(better=better) for unit in units}


def _share_of_rate(name: str) -> set[Unit]:
    """`% of peak TFLOPS` names a rate, but holds a percentage."""
    whole = _readings(found[1]) if (found := _SHARE.fullmatch(name)) else None
    is_of_rate = any(unit.better == "higher" for unit in whole or ())
    return {Unit("%", 1.0, "higher")} if is_of_rate else set()


def _is_a_saving(name: str) -> bool:
    """`saved_us` is the difference of two times: it may be below 0, and less is not better."""
    subject = [word for word in _words(name) if not parse_unit(word).better]
    return not {"saved", "savings"}.isdisjoint(subject[-1:])


def _in_brackets(text: str) -> set[Unit] | None:
    if _NO_UNIT_IN_BRACKETS.fullmatch(text):
        return None
    if listed := {*listed_units(text), *_units_of_items(text)}:
        return listed
    if share := _share_of_rate(text):
        return share
    if last_bracket(text) and (nested := _readings(text)) is not None:
        return nested
    unit = _spelt(text)
    return {unit} if unit.better else _in_words(text)


def _units_of_items(label: str) -> set[Unit]:
    """The units of a label that lists several measurements: `Time (ms) / Bandwidth (GB/s)`."""
    if len(items := list_items(label)) < 2:
        return set()
    units = {unit for item in items for unit in _readings(item) or ()}
    units |= {_SPEEDUP for item in items if is_speedup(item)}
    return units if len(units) > 1 else set()


def _in_words(name: str) -> set[Unit] | None:
    words = _WORD_BREAK.split(name)
    for ending in _endings(words):
        if _UNIT_AT_THE_END.fullmatch(ending[-100:]):
            if listed := listed_units(ending):
                return set(listed)
            if (unit := _spelt(ending)).better:
                # `ms_deform_attn_tflops` is named for an operator, and `TFLOPS * us` is a product.
                return set() if "*" in name and len(words) > 1 else {unit}
    lowered = set(map(str.lower, words))
    if lowered & (_REVERSING | _ERRORS | {"per", "speedup"}):
        return None
    units = {_spelt(word) for word in words if _UNIT_ANYWHERE.fullmatch(word)}
    if any(unit.base == "s" for unit in units) and lowered & _HIGHER:
        return set()
    return {unit for unit in units if unit.better} or None


def _spelt(text: str) -> Unit:
    """tritonbench's `gbps` are bytes, and a network's are bits."""
    return Unit("", 1.0, "higher") if _BITS_OR_BYTES.fullmatch(text) else parse_unit(text)


def _endings(words: list[str]) -> list[str]:
    """Where a name may state its unit: `tokens per sec per gpu`, or `time per token ms`."""
    lowered = [word.lower() for word in words]
    if "per" not in lowered[:-1]:
        return words[-1:]
    quotient = " ".join(words[max(lowered.index("per") - 1, 0) :])
    if lowered[-2] == "per":
        return [quotient]
    return [quotient, words[-1]] if is_rate(quotient[-100:]) else words[-1:]


def _words(name: str) -> list[str]:
    plain = re.sub(r"[()\[\]/@]", " ", name[-_LONGEST:])
    return [word.lower() for word in _WORD_BREAK.split(plain) if word] or [""]


def without_unit(name: str) -> str:
    """`time (ms)` and `time_us` are both `time`. A name that is only a unit stays."""
    if bracket := last_bracket(name):
        in_brackets = _in_brackets(bracket.inside) or _readings(name) != _readings(bracket.before)
        if bracket.inside and not in_brackets:
            return name
        inner = last_bracket(bracket.before)
        twice = inner and inner.before and _in_brackets(inner.inside)
        return (inner.before if inner and twice else bracket.before) or name
    unit, last = unit_of_name(name), _WORD_BREAK.split(name)[-1]
    # In `output_tokens/s`, the last word also says what is counted.
    is_scaled = unit.base == "s" or unit.scale != 1 or _BITS_OR_BYTES.fullmatch(last)
    if _spelt(last) == unit and is_scaled:
        return name.removesuffix(last).rstrip(" _.:-") or name
    return name


def spreads_among(names: Sequence[str]) -> set[str]:
    """`std`, or `triton_std` beside `triton`. `add_noise (ms)` is named for what it measures."""
    subjects = {name: _subject(name) for name in names}
    measured = [words for words in subjects.values() if words.isdisjoint(_SPREADS)]
    return {
        name
        for name, words in subjects.items()
        if words & _SPREADS
        and any(_is_spread_of(name, words - _SPREADS, each) for each in [set(), *measured])
        and not (words <= _SPREADS_OR_KERNELS and _is_among_kernels(name, names))
    }


def _is_spread_of(name: str, subject: set[str], measured: set[str]) -> bool:
    """`std_ttft` is the spread of `mean_ttft`. `std attention` is a rival of `flash attention`."""
    others = {word for word in measured - subject - _STATISTICS if not _PERCENTILE.fullmatch(word)}
    is_rival = others and _words(_NAMESPACE.sub("", name))[0] in _SPREADS
    return subject <= measured and not is_rival


def _is_among_kernels(name: str, names: Sequence[str]) -> bool:
    """`noise (ms)` is a kernel's time beside `blur (ms)`, and a spread beside `time (ms)`."""
    if not (base := unit_of_name(name).base):
        return False
    own = set(_words(name))
    alike = [each for each in names if each != name and unit_of_name(each).base == base]
    before = [each for each in names[: names.index(name)] if each in alike]
    # `time` or `mean` may leave its unit to the spread.
    nearest = before[-1:] or alike or [each for each in names if not unit_of_name(each).base]
    general = (_LOWER | _HIGHER | _STATISTICS) - own
    return all(_subject(each) and general.isdisjoint(_words(each)) for each in nearest if each)


def _subject(name: str) -> set[str]:
    words = set(_words(_NAMESPACE.sub("", without_unit(name)))) - _LOWER - _HIGHER - _OF_A_SPREAD
    return {word for word in words if not parse_unit(word).better}


def is_parameter(name: str) -> bool:
    """Whether it names a parameter that may be a fraction."""
    return not _FRACTIONAL.isdisjoint(_words(name))


def is_setting(name: str) -> bool:
    """Whether it names a time or a rate that is asked for: `target_qps`, `timeout_ms`."""
    words = _words(name)
    return not (_SETTINGS.isdisjoint(words) and _SETTING_PAIRS.isdisjoint(pairwise(words)))


def is_latency(name: str) -> bool:
    """Whether it names a time, though it states no unit."""
    words = _words(name)
    return words[-1] in _LOWER and not _REVERSING.intersection(words)


@lru_cache(maxsize=4096)
def quality_of(name: str) -> tuple[Quality, Better] | None:
    """For a number that says how right an answer is: its kind, and its usual direction."""
    ordered = [_NUMBER_OF_AN_ERROR.sub("", word) for word in _words(name)]
    words = set(ordered)
    if words & (_NOT_THE_ANSWER | _SPREADS | _LOWER | _HIGHER):
        return None
    scores = {_SCORES[word] for word in words & _SCORES.keys()}
    is_difference = words & _DIFFERENCES and words & _OF_ANSWERS
    is_of_tensor = ordered[-1] == "diff" and not _TENSORS.isdisjoint(ordered[-2:])
    # A back end's name may be joined to it, as in aiter's `ckerr`.
    has_err = "err" in words or ordered[-1].endswith("err")
    # `error_handling_cycles` is named for the code that it measures.
    if has_err or _ERRORS.intersection(ordered[-2:]) or is_difference or is_of_tensor:
        return ("score" if any(map(_COUNTED.fullmatch, words)) else "error"), "lower"
    if ordered[-2:] in (["max", "abs"], ["rel", "l2"], ["l2", "rel"]):
        return "error", "lower"
    if len(scores) != 1 or words & _OF_A_SCORE:
        return None
    return "similarity" if words & _SIMILARITIES else "score", scores.pop()


def is_speedup(name: str) -> bool:
    return "speedup" in _words(name)


def quality_of_row(name: str, metric: str, unit: str) -> tuple[Quality, Better] | None:
    """With no metric, the unit may say it, or the end of the name: `softmax/max_error`."""
    if unit not in ("", "%", "dB"):
        return quality_of(unit) if unit.isalpha() else None
    if metric != "value":
        return quality_of(metric)
    words = _words(name)
    ends_so = words[-1] in _SCORES or words[-1] in _ERRORS or words[-1] in ("diff", "rate", "sim")
    return quality_of(" ".join(words[-3:])) if ends_so else None
