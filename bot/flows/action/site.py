"""The dashboard stage: write the stored history as a site, for a later step to publish."""

from pathlib import Path

from bot.config import Config, parse_config
from bot.flows.action.planning import in_repository
from bot.flows.action.stage import Stage
from bot.flows.dashboard import build_dashboard
from bot.github.clone import open_clone
from bot.github.workflow import log, warn


def dashboard_stage(stage: Stage, config_file: Path) -> None:
    workflow = stage.workflow
    path = in_repository(config_file, workflow.workspace)
    data = stage.read(stage.default_ref, path)
    config = Config() if data is None else parse_config(data, path)
    folder = workflow.temp / "benchbot-dashboard"
    with open_clone(workflow) as repo:
        if workflow.sha and not repo.find("HEAD"):  # runs are put in the order of its ancestors
            repo.fetch_commit(workflow.sha)
            repo.run("update-ref", "HEAD", workflow.sha)
        build_dashboard(repo, config, folder, warn)
    workflow.set_outputs({"report-dir": str(folder)})
    log(f"The site is in {folder}")
