"""The `runners:` section."""

from pydantic import NonNegativeInt

from bot.config.fields import Env, Percent, Section, Several, Text


class Runner(Section):
    """A named class of machines."""

    labels: Several[str] = ["self-hosted"]
    """The job's `runs-on`."""
    image: str | None = None
    """The image to measure in. Without one, benchbot measures in place."""
    gpus: NonNegativeInt | list[NonNegativeInt] | None = None
    """How many GPUs a job needs, or a list of which ones."""
    env: Env = {}
    """Variables for every command."""
    mounts: Several[str] = []
    """Host folders for the container."""
    options: Several[str] = []
    """Further arguments for the container engine's `run`."""
    launcher: Text | None = None
    """A prefix for every launch, such as `srun --gpus=1`."""
    threshold: Percent | None = None
    """Overrides the top-level threshold."""
