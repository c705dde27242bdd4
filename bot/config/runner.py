"""The `runners:` section."""

import re
import shlex
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from bot.config.fields import DurationOrZero, Env, Percent, Section, Several, Size, Text, lower_case

EngineName = Literal["docker", "podman"]
VendorName = Literal["amd", "nvidia"]
MAX_PARALLEL = 256


def _check_image(image: str) -> str:
    if not re.fullmatch(r"\w[\w.:/@+-]*", image, re.ASCII):
        raise ValueError(f"{image!r} is not an image; write it like rocm/dev-ubuntu-24.04:7.0")
    return image


def _check_mount(mount: str) -> str:
    if not re.fullmatch(r"[/~$][^:]*(:/[^:]*)?(:[\w,]+)?", mount):
        raise ValueError(f"{mount!r} is not a mount; write /models, /models:ro or /data:/models:ro")
    return mount


def _check_option(option: str) -> str:
    try:
        shlex.split(option)
    except ValueError:
        raise ValueError(f"{option!r} has a quote that is not closed") from None
    return option


class Runner(Section):
    """A named class of machines."""

    labels: Several[str] = ["self-hosted"]
    """The job's `runs-on`."""
    image: Annotated[str, AfterValidator(_check_image)] | None = None
    """The image to measure in. Without one, benchbot measures in place."""
    engine: Annotated[EngineName, BeforeValidator(lower_case)] | None = None
    """`docker` or `podman`. Default: the first of them that is installed."""
    gpus: NonNegativeInt | list[NonNegativeInt] | None = None
    """How many GPUs a launch needs, or a list of which. Default: one, if the machine has any."""
    vendor: Annotated[VendorName, BeforeValidator(lower_case)] | None = None
    """`amd` or `nvidia`, for a machine that has both. Default: AMD, if it has a card to offer."""
    parallel: Annotated[int, Field(ge=1, le=MAX_PARALLEL)] = 1
    """How many benchmarks or variants are measured at once, each on `gpus` GPUs of its own."""
    gpu_wait: DurationOrZero = 60.0
    """How long to wait for the GPU to be idle, and a launch's memory to be free. 0 is no wait."""
    pin_cpus: bool = False
    """Pin launches to the CPUs that are nearest to the GPUs."""
    env: Env = {}
    """Variables for every command."""
    mounts: Several[Annotated[Text, AfterValidator(_check_mount)]] = []
    """Host folders for the container: `/models`, `/models:ro` or `/data:/models:ro`."""
    options: Several[Annotated[Text, AfterValidator(_check_option)]] = []
    """Further arguments for the container engine's `run`, such as `--ipc=host`."""
    launcher: Text | None = None
    """A prefix for every launch, such as `srun --gpus=1`."""
    cache_size: Size = Field("50 GiB", validate_default=True)
    """The most that kept builds and compiler caches may take on each machine."""
    threshold: Percent | None = None
    """Overrides the top-level threshold."""
    fail_threshold: Percent | None = None
    """Overrides the top-level `fail-threshold`."""

    @model_validator(mode="after")
    def _distinct_gpus(self) -> "Runner":
        if isinstance(self.gpus, list) and len(set(self.gpus)) < len(self.gpus):
            raise ValueError("`gpus` lists one GPU twice; remove one")
        return self

    @property
    def lacks_gpu(self) -> bool:
        """It says so, or is one of GitHub's own."""
        return self.gpus in (0, []) or any(each.startswith("ubuntu-") for each in self.labels[:1])

    def hosted(self) -> "Runner":
        """One of GitHub's own machines, with this runner's image and variables."""
        own = {"labels": ["ubuntu-latest"], "mounts": [], "options": [], "vendor": None}
        return self.model_copy(update=own)

    def in_place(self) -> "Runner":
        """The runner as `--in-place` sees it."""
        return self.model_copy(update=dict.fromkeys(["image", "gpus", "vendor", "launcher"]))
