"""What the action's start tells uv of pip's settings."""

import runpy

import pytest

from tests.support.project import ROOT

variables_for_uv = runpy.run_path(str(ROOT / "scripts/start_action.py"))["variables_for_uv"]
ALWAYS = ":env:.disable-pip-version-check='1'\n"


def test_settings_override_one_another_as_in_pip():
    listing = r"""
:env:.cert='/etc/our certs.pem'
:env:.index-url=''
download.index-url='file:///downloads'
global.break-system-packages='true'
global.cert='/etc/other.pem'
global.extra-index-url='\nfile:///a\nfile:///b'
global.find-links='/c /d'
global.index-url='file:///global'
install.index-url='file:///install'
"""
    assert variables_for_uv(ALWAYS + listing) == {
        "SSL_CERT_FILE": "/etc/our certs.pem",
        "UV_DEFAULT_INDEX": "file:///install",
        "UV_EXTRA_INDEX_URL": "file:///a file:///b",
        "UV_FIND_LINKS": "/c,/d",
    }


@pytest.mark.parametrize("name", ["no-index", "proxy", "client-cert", "constraint", "newly-added"])
def test_any_other_setting_is_left_to_pip(name):
    assert variables_for_uv(f"{ALWAYS}global.{name}='1'") is None


def test_a_pip_that_lists_nothing_may_still_have_settings():
    assert variables_for_uv("") is None


@pytest.mark.parametrize(("text", "expected"), [("torch<3", {}), ("a<3\n-i /wheels", None)])
def test_constraints_matter_only_if_they_hold_options(tmp_path, text, expected):
    (file := tmp_path / "constraints.txt").write_text(text)
    assert variables_for_uv(f"{ALWAYS}global.constraint='{file}'") == expected
