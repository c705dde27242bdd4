"""Which commands choose their own GPU."""

import pytest

from bot.measure.scripts import sets_variable

SETS = 'import os\nos.environ["GPU"] = "0"\n'


def sets(folder, command, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return sets_variable("GPU", command, folder)


def test_a_comparison_is_no_choice(tmp_path):
    assert not sets(tmp_path, "[ $GPU = 0 ] && ./warm", {})


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("b.sh", "echo start; GPU=0 ./bench", True),
        ("b.sh", "export GPU=$1", True),
        ("b.sh", 'if [ -z "$GPU" ]; then exit; else GPU=0; fi', True),
        ("b.sh", "export GPU=${GPU:-0}", False),
        ("b.sh", 'echo "on GPU=$(printenv GPU)"', False),
        ("b.sh", 'if [ -z "$GPU" ]; then\n  export GPU=0\nfi', False),
        ("b.sh", '[ -z "${GPU}" ] && export GPU=0', False),
        ("b.py", SETS, True),
        ("b.py", f"{SETS}newer syntax", True),
        ("b.py", 'run(cmd, env={**os.environ, "GPU": str(n)})', True),
        ("b.py", "run(cmd, env=dict(os.environ, GPU=n))", True),
        ("b.py", 'os.system(f"GPU={n} ./bench")', True),
        ("b.py", '"""Usage: GPU=0 python b.py"""', False),
        ("b.py", 'print(f"GPU={n}")', False),
        ("b.py", 'about = {"GPU": os.environ.get("GPU")}', False),
        ("b.py", 'if "GPU" not in os.environ:\n    os.environ["GPU"] = "0"', False),
    ],
)
def test_only_replacing_the_value_counts(tmp_path, file, text, expected):
    assert sets(tmp_path, f"./{file}", {file: text}) == expected


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("cd bench && python b.py", {"bench/b.py": SETS}, True),
        ("python $TOP/ci/b.py", {"ci/b.py": SETS}, True),
        ("python -m pkg", {"pkg/__main__.py": SETS}, True),
        ("python b.py", {"b.py": "from pkg import a, util", "src/pkg/util.py": SETS}, True),
        ("python p/q/b.py", {"p/q/b.py": "from ..util import f", "p/util.py": SETS}, True),
        ("python b.py --mode train", {"b.py": '"""See train.py"""', "train.py": SETS}, False),
    ],
)
def test_only_scripts_that_the_command_leads_to_count(tmp_path, command, files, expected):
    assert sets(tmp_path, command, files) == expected
