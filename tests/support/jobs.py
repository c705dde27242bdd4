"""Jobs for tests that call the package itself."""

from dataclasses import replace

from bot.commands.local import Choice
from bot.git import Repo
from bot.job import make_recipe
from tests.support.project import CONFIG


def job_for(project, config, commit, **fields):
    """A commit against itself."""
    recipe = make_recipe(Repo(project.path), commit, config)
    return replace(Choice().job(config, CONFIG, recipe, recipe), **fields)
