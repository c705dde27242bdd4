"""The disassembler is someone else's program, and may be missing, old or broken."""

import pytest

from bot.demangle import demangle
from bot.disassembly import Wanted, disassemble, programs
from bot.kernels.inventory import take_inventory
from tests.support.code_objects import S_NOP, archive, bundle, compressed, host, kernel, write
from tests.support.disassembler import objdump, with_chip

BARRIER = objdump("s_barrier")


@pytest.fixture
def listing(tmp_path):
    """Of a kernel deep in an archive, with these programs installed."""
    parts = (compressed(bundle(gfx942=with_chip(kernel(name)))) for name in ("other", "a"))
    write(tmp_path, {"k.a": archive(b"text", host(*parts))})
    wanted = Wanted.of(take_inventory([tmp_path], tmp_path, demangle).compiled[1], with_text=True)

    def listing(scripts, seconds=20, files=()):
        write(tmp_path, {name: f"#!/bin/sh\n{text}".encode() for name, text in scripts.items()})
        for name in scripts:
            (tmp_path / name).chmod(0o755)
        write(tmp_path, dict(files))
        env = {"PATH": f"{tmp_path}/bin:{tmp_path}/more", "ROCM_PATH": f"{tmp_path}/rocm"}
        (found,) = disassemble([wanted], tmp_path, env, seconds)
        return getattr(found, "text", found)

    return listing


@pytest.mark.parametrize(
    "scripts",
    [
        {"bin/llvm-objdump-9": objdump("s_nop"), "more/llvm-objdump-19": BARRIER},
        {"bin/llvm-objdump-19": objdump("s_nop"), "more/llvm-objdump": objdump("s_barrier", 22)},
        {"rocm/llvm/bin/llvm-objdump": BARRIER, "bin/llvm-objdump-99": objdump("s_nop")},
        {"rocm/llvm/bin/llvm-objdump": "kill -ABRT $$", "bin/llvm-objdump": BARRIER},
    ],
)
def test_rocms_is_used_and_else_the_newest(listing, scripts):
    assert listing(scripts) == "s_barrier"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "there is no llvm-objdump"),
        (f"{BARRIER}\nkill -ABRT $$", "failed"),
        ("while :; do echo a line of output that never ends; done", "failed"),
        ("exec /bin/sleep 30", "took too long"),
        ("exit 0", "does not know"),
        (objdump(".long"), "does not know"),
    ],
)
def test_a_disassembler_that_fails_gives_no_listing(listing, monkeypatch, script, reason):
    monkeypatch.setattr(programs, "MAX_OUTPUT", 2**16)
    seconds = 0.5 if "too long" in reason else 20
    assert reason in listing({"bin/llvm-objdump": script} if script else {}, seconds)


def test_a_file_that_was_built_again_gives_no_listing(listing):
    parts = (compressed(bundle(gfx942=with_chip(k))) for k in (kernel("other"), kernel("a", S_NOP)))
    files = {"k.a": archive(b"text", host(*parts))}
    assert "could not be read again" in listing({"bin/llvm-objdump": BARRIER}, files=files)
