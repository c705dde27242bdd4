"""With real clang: a note of an earlier pass gives the key that the pass itself would."""

import shutil
import subprocess

import pytest

from bot.measure.cache.compile_key import key_of

OPTIONS = "-x c++ -iquote quoted -Inear -Ilater -Ifar -Ilink -imacros macros.h -include forced.h"
FILES = {
    "src/a.cc": """
        #include "sub/one.h"
        #include <deep/two.h>
        #define QUOTE(name) <name.h>
        #include QUOTE(computed)
        #include <once.h>
        #include <again.h>
        #if __has_include(<optional.h>) || __has_include("beside.h")
        int has_it;
        #endif
        #define TESTED __has_include(<through_macro.h>)
        #if defined(__has_include) && TESTED && \\
            __has_include(<continued.h>)
        int has_both;
        #endif // __has_include(MENTIONED)
        int values[] = {ONE, TWO, THREE, COMPUTED, FORCED, MACRO, NEXT};
    """,
    "far/sub/one.h": '#include "three.h"\n#define ONE 1\n',
    "far/three.h": "#define THREE 1\n",
    "near/deep/two.h": "#include_next <deep/two.h>\n#define TWO 1\n",
    "far/deep/two.h": "#define NEXT 1\n",
    "far/computed.h": "#define COMPUTED 1\n",
    "far/forced.h": "#define FORCED 1\n",
    "far/macros.h": "#define MACRO 1\n",
    "far/once.h": "#pragma once\n",
    "far/continued.h": "",
}
LINKS = {"far/again.h": "once.h", "link": "far"}
#: Each changes what clang makes of the source. A text of None removes the path.
EDITS = {
    "a header": {"far/three.h": "#define THREE 2\n"},
    "one earlier on the path": {"near/three.h": "#define THREE 2\n"},
    "one in a folder that was missing": {"later/three.h": "#define THREE 2\n"},
    "one in a folder for quoted names": {"quoted/three.h": "#define THREE 2\n"},
    "one beside the source": {"src/sub/one.h": "#define ONE 2\n#define THREE 2\n"},
    "one beside a header": {"far/sub/three.h": "#define THREE 2\n"},
    "one for include_next": {"later/deep/two.h": "#define NEXT 2\n"},
    "one for a computed name": {"near/computed.h": "#define COMPUTED 2\n"},
    "one for -include": {"forced.h": "#define FORCED 2\n"},
    "one for -imacros": {"near/macros.h": "#define MACRO 2\n"},
    "one that is tested for": {"far/optional.h": ""},
    "one that is tested for beside the source": {"src/beside.h": ""},
    "one that a macro tests for": {"far/through_macro.h": ""},
    "a file in place of a link": {"far/again.h": "int no_longer_skipped;\n"},
    "a folder in place of a link": {"link": None, "link/optional.h": ""},
}


class Side:
    def __init__(self, root, monkeypatch, files=FILES):
        self._root, self._monkeypatch = root, monkeypatch
        self.write(files)
        for name, target in LINKS.items():
            (root / name).symlink_to(target)

    def write(self, files):
        for name, text in files.items():
            (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if text is not None:
                path.write_text(text)

    def key(self, notes):
        """With how often the preprocessor ran."""
        commands, run = [], subprocess.run
        with self._monkeypatch.context() as patch:
            patch.chdir(self._root)
            patch.setenv("BENCHBOT_SIDE_ROOT", str(self._root))
            patch.setenv("BENCHBOT_PASS_NOTES", str(self._root.parent / notes))
            patch.setattr(subprocess, "run", lambda c, **more: commands.append(c) or run(c, **more))
            key = key_of(["clang++-19", *OPTIONS.split(), "src/a.cc"], any_folder=False)
        assert key
        return key, sum("-E" in each for each in commands)


def test_another_side_with_the_same_files_is_not_preprocessed(tmp_path, monkeypatch):
    base, head = (Side(tmp_path / name, monkeypatch) for name in ("base", "head"))
    head.write({"far/unused.h": "", "a.o": ""})
    key, passes = base.key("notes")
    assert (passes, head.key("notes")) == (1, (key, 0))
    monkeypatch.setenv("CCACHE_RECACHE", "1")
    assert head.key("notes") == (key, 1)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_and_its_undoing_are_seen(tmp_path, monkeypatch, edit):
    base, head = (Side(tmp_path / name, monkeypatch) for name in ("base", "head"))
    head.write(EDITS[edit])
    before, after = base.key("notes"), head.key("notes")
    assert before != after == head.key("none")
    assert base.key("notes") == before


def test_a_header_that_is_tested_for_by_its_full_path(tmp_path, monkeypatch):
    source = f"#if __has_include(<{tmp_path}/site.h>)\nint has_it;\n#endif\n"
    side = Side(tmp_path / "base", monkeypatch, FILES | {"src/a.cc": source})
    before, _ = side.key("notes")
    (tmp_path / "site.h").touch()
    assert side.key("notes")[0] != before


@pytest.mark.parametrize(
    "source",
    [
        "#define HAS(name) __has_include(<name>)\n#if HAS(x.h)\n#endif",
        "#define NAME <x.h>\n#if __has_include(NAME)\n#endif",
        '#define HAS __has_include("x.h")\n#if HAS\n#endif',
        "#define HAS __has_include\n#if HAS(<x.h>)\n#endif",
        "/* optional */ #if __has_include(<x.h>)\n#endif",
        "auto built = __DATE__;",
        'char bytes[] = {\n#embed "a.cc"\n};',
    ],
)
def test_a_pass_that_may_look_elsewhere_always_runs(tmp_path, monkeypatch, source):
    side = Side(tmp_path / "base", monkeypatch, FILES | {"src/a.cc": f"{source}\n"})
    assert [side.key("notes")[1] for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("size", [0, 100, -4])
def test_a_damaged_note_is_not_used(tmp_path, monkeypatch, size):
    side = Side(tmp_path / "base", monkeypatch)
    first = side.key("notes")
    (note,) = (tmp_path / "notes").iterdir()
    note.write_bytes(note.read_bytes()[:size])
    assert side.key("notes") == first


def test_a_folder_for_notes_that_cannot_be_made_loses_no_key(tmp_path, monkeypatch):
    side = Side(tmp_path / "base", monkeypatch)
    first = side.key("notes")
    shutil.rmtree(tmp_path / "notes")
    (tmp_path / "notes").touch()
    assert side.key("notes") == first
