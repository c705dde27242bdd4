"""`make demo`."""

import json
import subprocess
import sys

from tests.support.project import ROOT


def test_the_demo_finds_its_two_changes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/demo/demo.py", tmp_path], check=True)

    rows = json.loads((tmp_path / "report/report.json").read_text())["rows"]
    changed = {r["name"]: r["verdict"] for r in rows if r["verdict"] in ("regressed", "improved")}
    assert changed == {"matmul/24": "regressed", "prefix_sum/8192": "improved"}
    assert len(rows) == 4
