"""Make a small repository in which one commit slows one kernel and speeds up another; measure it.

python demo.py FOLDER
"""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
GIT = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.com"]
COMMIT = ["commit", "--quiet", "--no-verify", "--no-gpg-sign", "--all", "--message"]


def make_repository(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "project", folder, ignore=shutil.ignore_patterns("__pycache__"))
    for step in (
        ["init", "--quiet", "--initial-branch=main"],
        ["add", "--all"],
        [*COMMIT, "Add the kernels"],
        ["switch", "--quiet", "--create", "tidy-up"],
        ["apply", str(HERE / "change.patch")],
        [*COMMIT, "Tidy up matmul and prefix_sum"],
    ):
        subprocess.run([*GIT, *step], cwd=folder, check=True)


def main(folder: Path) -> int:
    repository, report = folder / "repository", folder / "report"
    make_repository(repository)
    shutil.rmtree(report, ignore_errors=True)
    print(f"The branch tidy-up in {repository} rewrites two kernels. Running `benchbot run` there.")
    sys.stdout.flush()
    command = [sys.executable, "-m", "bot", "run", "--output", str(report.resolve())]
    status = subprocess.run(command, cwd=repository).returncode
    if not (report / "report.md").exists():
        return status
    # The gate fails here, as it should; the demo has not.
    print(f"\nThe pull request comment is {report}/report.md; the full report is report.html.")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
