"""What a pull request can and cannot do to a runner."""

import pytest

from bot.config import Runner
from bot.github.runner_changes import runner_changes

MAIN = {"image": "rocm/dev:6", "env": {"A": "1"}, "mounts": ["/models:ro"]}
DIGEST = "@sha256:" + "a" * 64


def changes(own, before=MAIN, trusted=MAIN):
    return runner_changes(*({"lab": Runner(**each)} for each in (own, before, trusted)))


@pytest.mark.parametrize(
    "image", ["rocm/dev:7", "rocm/dev", f"rocm/dev{DIGEST}", f"rocm/dev:7{DIGEST}"]
)
def test_a_tag_or_digest_is_applied(image):
    found = changes(MAIN | {"image": image})
    assert (found.applied["lab"].image, found.refused) == (image, {})


@pytest.mark.parametrize(
    "image",
    [
        *("evil/dev:6", "rocm/dev2:6", "rocm/dev/x:6", "evil.example/rocm/dev:6", None),
        *("rocm/dev:5000/x", "rocm/dev:6@evil.example/x", "docker.io/rocm/dev:6", "rocm/dev:a:b"),
    ],
)
def test_no_other_image_is(image):
    found = changes(MAIN | {"image": image})
    assert (found.applied, found.refused) == ({}, {"lab": ["image"]})


def test_a_registrys_port_is_no_tag():
    main = {"image": "registry:5000/dev"}
    assert changes({"image": "registry:5000/dev:7"}, main, main).refused == {}
    assert changes({"image": "registry:5001/dev"}, main, main).refused == {"lab": ["image"]}
    assert changes({"image": "registry:7"}, main, main).refused == {"lab": ["image"]}


@pytest.mark.parametrize(
    ("key", "value"),
    [("mounts", ["/"]), ("options", ["--privileged"]), ("labels", ["x"]), ("launcher", "sh")],
)
def test_the_rest_stays_the_default_branchs_also_beside_a_new_tag(key, value):
    found = changes(MAIN | {key: value, "image": "rocm/dev:7"})
    assert found.applied == {"lab": Runner(**MAIN | {"image": "rocm/dev:7"})}
    assert found.refused == {"lab": [key]}


def test_what_moves_no_result_and_what_main_has_done_too_is_no_change():
    moved = {"image": "other/dev:7", "mounts": []}
    assert not changes(MAIN | {"threshold": "9%", "cache-size": "1 GiB"}).runners
    assert not changes(MAIN, trusted=moved).runners
    assert not changes(moved, trusted=moved).runners


def test_a_branch_that_is_behind_brings_only_its_own_variables():
    before = {"env": {"KEPT": "1", "GONE": "1", "MAINS": "1"}}
    own = {"env": {"KEPT": "1", "MAINS": "1", "NEW": "1"}}
    found = changes(own, before, {"env": before["env"] | {"MAINS": "2"}})
    assert found.applied["lab"].env == {"KEPT": "1", "MAINS": "2", "NEW": "1"}


@pytest.mark.parametrize(
    ("image", "refused"), [("rocm/dev:6", {}), ("rocm/dev:7", {"lab": ["image"]})]
)
def test_a_new_name_hides_no_change(image, refused):
    main = {"lab": Runner(**MAIN)}
    assert runner_changes({"new": Runner(**MAIN | {"image": image})}, main, main).refused == refused
