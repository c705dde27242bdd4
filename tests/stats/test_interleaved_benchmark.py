"""The benchmark that the documented figures come from."""

import gzip
import json
import random

import pytest

from benchmarks.verdicts import main


def write(path, noise, **group):
    rng = random.Random(0)
    rows = {
        f"row{i}": {"better": better, "values": [rng.gauss(100, noise) for _ in range(40)]}
        for i, better in enumerate(["lower", "higher"] * 5)
    }
    path.write_bytes(gzip.compress(json.dumps({"groups": [{"rows": rows, **group}]}).encode()))


def figures(table, rule):
    line = next(line for line in table.splitlines() if line.startswith(rule))
    return line.removeprefix(rule).split()


def test_scores_every_rule_on_a_folder_of_recordings(tmp_path, capsys):
    write(tmp_path / "launches.json.gz", 0.05)
    write(tmp_path / "nights.json.gz", 0.05, unchanged=[20, 39])
    main(["--data", str(tmp_path), "--reports", "4"])
    interleaved, long, whole, stored, drift = capsys.readouterr().out.strip().split("\n\n")
    assert figures(interleaved, "benchbot")[:5] == ["0.0%", "0.0%", *["100.0%"] * 3]
    assert figures(interleaved, "asv: U test at 0.002, and 1.1×")[:3] == ["0.0%"] * 3
    overtime = figures(long, "benchbot, 3 rounds and overtime")
    assert overtime == ["0.0%", "100.0%", "7.00", "0.0%", "0.0%", "2.00"]
    assert figures(whole, "  8 benchmarks of one row")[0] == "100.0%"
    assert figures(whole, "benchbot")[:6] == ["100.0%", "100.0%", "7.00", "0.0%", "0.0%", "0.0%"]
    paired, unpaired = (figures(drift, rule)[1] for rule in ("benchbot", "  without pairing"))
    assert float(paired.rstrip("%")) > float(unpaired.rstrip("%"))
    assert figures(stored, "benchbot") == ["0.0%", *["100.0%"] * 3]
    assert figures(stored, "github-action-benchmark: 2×") == ["0.0%"] * 4


def test_a_file_that_is_no_recording_is_named(tmp_path, capsys):
    (tmp_path / "notes.json.gz").write_text("{}")
    with pytest.raises(SystemExit, match="2"):
        main(["--data", str(tmp_path)])
    assert "notes.json.gz is not a recording" in capsys.readouterr().err
