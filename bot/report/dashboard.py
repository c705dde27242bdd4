"""Writing the dashboard: a static site that loads nothing from another host."""

import re
import shutil
from collections.abc import Sequence
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import jinja2

from bot.assets import shipped
from bot.config import Config
from bot.errors import InputError
from bot.report.dashboard_data import DashboardData, Links
from bot.trends.ranking import Finding
from bot.trends.timeline import Timeline

_DATA_FILE = re.compile(r"(row-\d+|runs-\d+-\d+)\.js")
_MARK = '<meta name="generator" content="benchbot">'


def write_dashboard(
    timelines: Sequence[Timeline],
    findings: Sequence[Finding],
    config: Config,
    links: Links,
    folder: Path,
) -> Path:
    """Returns the page to open. An earlier dashboard in `folder` is replaced."""
    page, data, source = folder / "index.html", folder / "data", shipped("templates") / "dashboard"
    if page.exists() and _MARK.encode() not in page.read_bytes():
        raise InputError(f"{page} is another site's page; choose another --output folder")
    plotly = _plotly()
    data.mkdir(parents=True, exist_ok=True)
    for stale in (each for each in data.iterdir() if _DATA_FILE.fullmatch(each.name)):
        stale.unlink()
    # Files are numbered anew by each build, so a browser must not mix them with cached ones.
    build = sha256()
    for name, text in DashboardData(timelines, findings, config).files(links):
        (data / name).write_text(text, encoding="ascii")
        build.update(text.encode())
    for asset in (plotly, *source.glob("*.js"), *source.glob("*.css")):
        shutil.copyfile(asset, folder / asset.name)
    template = jinja2.Template((source / "index.html.j2").read_text("utf-8"), autoescape=True)
    page.write_text(template.render(title=config.title, build=build.hexdigest()[:12]), "utf-8")
    return page


def _plotly() -> Path:
    """Found without importing the package, which is slow."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise InputError("the dashboard's charts need plotly; run `pip install plotly`")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
