"""hyperfine's `--export-json` and `--export-csv`."""

from typing import Any

from bot.formats.reading import (
    Results,
    Source,
    as_fields,
    as_records,
    as_text,
    labelled,
    table_records,
)
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        commands = as_records(document.get("results"))
        if any("command" in each and {"mean", "median"} & each.keys() for each in commands):
            for command in commands:
                results.separate()
                _add(command, results)
    for record in table_records(source, results, "command", "median", "user", "system"):
        columns = (key for key in record.table.places if key.startswith("parameter"))
        parameters = {key.removeprefix("parameter"): record.label(key) for key in columns}
        name = _name(record.name("command"), parameters, results)
        results.separate()
        results.add_time(name, record.value("median"), parse_unit("s"))


def _add(command: dict[str, Any], results: Results) -> None:
    parameters = {key: as_text(each) for key, each in as_fields(command.get("parameters")).items()}
    name = _name(as_text(command.get("command")), parameters, results)
    codes = command.get("exit_codes")
    bad = (
        [as_text(code) for code in codes if code not in (0, "0")] if isinstance(codes, list) else []
    )
    if bad:
        results.fail(name, f"exit status {bad[0]}" if bad[0] else "ended by a signal")
    else:
        time = command.get("median", command.get("mean"))
        results.add_time(name, time, parse_unit("s"), cure="pass --shell=none")


def _name(command: str, parameters: dict[str, str], results: Results) -> str:
    """A command shows its parameters, but a name given with `--command-name` may not."""
    ordered = sorted(parameters.items())
    untold = {key: value for key, value in ordered if value not in command}
    return results.distinct(labelled(command, untold), tuple(ordered))
