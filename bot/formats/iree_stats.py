"""The dispatch count in iree-compile's scheduling statistics."""

from bot.formats.reading import Results, Source, as_fields
from bot.units import Unit


def read(source: Source, results: Results) -> None:
    for place, document in enumerate(source.objects):
        if "stream-aggregate" in document:
            execution = as_fields(as_fields(document["stream-aggregate"]).get("execution"))
            name, count = results.distinct("module", place), execution.get("dispatch-count")
            results.add(name, "dispatches", count, Unit("count", 1.0, "lower"), exact=True)
