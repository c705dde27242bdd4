"""The workflows and the help link name the copy of benchbot that was installed, or nobody's."""

import json
import re

import pytest

from tests.support import kernels

COMMIT = "1a2b3c4d" * 5
GIT = {"vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "v2"}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("origin", "named"),
    [
        (GIT | {"url": "https://github.com/acme/bot.git"}, True),
        (GIT | {"url": "ssh://git@github.com/acme/bot"}, True),
        (GIT | {"url": "https://github.com.example/acme/bot"}, False),
        (GIT | {"url": "file:///src/github.com/acme/bot"}, False),
        ({"url": "file:///src/bot", "dir_info": {}}, False),
        (None, False),
    ],
)
def test_init_and_a_local_report(project, tmp_path, origin, named):
    installed = tmp_path / "site/benchbot-2.0.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: benchbot\nVersion: 2.0.0\n")
    if origin:
        (installed / "direct_url.json").write_text(json.dumps(origin))
    env = {"PYTHONPATH": str(installed.parent)}
    project.commit(kernels.FILES, kernels.config())
    said = project.benchbot("init", env=env).stdout
    texts = [path.read_text() for path in project.path.glob(".github/workflows/*")]
    (used,) = set(re.findall(r"\buses: (?!actions/)(\S+)", "".join(texts)))
    assert used == (f"acme/bot@{COMMIT}" if named else "OWNER.invalid/benchbot@COMMIT")
    assert ("benchbot init --action OWNER/REPO@COMMIT" in said) != named

    if origin is None or origin["url"].endswith(".git"):
        project.commit(kernels.SLOW_GEMM)
        links = re.findall(r"https://github.com/(\S+)/docs/", project.run(env=env).comment)
        assert links == [f"acme/bot/blob/{COMMIT}"] * named
