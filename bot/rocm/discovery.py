"""Finding the GPUs in the kernel's compute topology, which needs no ROCm install."""

from dataclasses import dataclass
from pathlib import Path

from bot.rocm.chips import arch_name, compute_partition, identify
from bot.rocm.sysfs import read_properties, read_text

NODES = "class/kfd/kfd/topology/nodes"


@dataclass(frozen=True)
class Card:
    """One piece of hardware. Its partitions share its memory bandwidth, power and sensors."""

    address: str
    #: The topology's folder for its first GPU.
    node: Path
    #: The driver's folder, with the sensors.
    device: Path


@dataclass(frozen=True)
class Gpu:
    """What the runtime counts as one GPU: a card, or one partition of a card."""

    model: str
    arch: str
    compute_units: int
    #: The compute mode, and the memory mode where it is known: `CPX/NPS4`.
    partition: str | None
    memory: int | None
    uuid: str | None
    render_minor: int
    card: Card

    @property
    def render_node(self) -> str:
        return f"/dev/dri/renderD{self.render_minor}"

    @property
    def kind(self) -> tuple[int, str, str]:
        """Equal for GPUs that can stand in for one another, and greater for larger ones."""
        return self.compute_units, self.model, self.partition or ""


def find_gpus(sysfs: Path) -> list[Gpu]:
    """In the runtime's order. A container cannot read the nodes of GPUs that it was not given."""
    nodes = [node for node in (sysfs / NODES).glob("*") if node.name.isdecimal()]
    cards: dict[tuple[str, int | None], Card] = {}
    gpus = []
    for node in sorted(nodes, key=lambda node: int(node.name)):
        properties = read_properties(node / "properties")
        if not (properties.get("simd_count") and properties.get("drm_render_minor")):
            continue
        address = _address(properties)
        device = sysfs / f"class/drm/renderD{properties['drm_render_minor']}/device"
        card = cards.setdefault((address, properties.get("unique_id")), Card(address, node, device))
        gpus.append(_describe(node, properties, card))
    return gpus


def _address(properties: dict[str, int]) -> str:
    # The lowest three bits, the PCI function, number the partitions of one card.
    bus, slot = divmod(properties.get("location_id", 0) >> 3, 32)
    return f"{properties.get('domain', 0):04x}:{bus:02x}:{slot:02x}.0"


def _describe(node: Path, properties: dict[str, int], card: Card) -> Gpu:
    compute_units = properties["simd_count"] // (properties.get("simd_per_cu") or 4)
    arch = arch_name(properties.get("gfx_target_version", 0))
    chip = identify(properties.get("device_id", 0), compute_units, arch)
    modes = (
        read_text(card.device / "current_compute_partition")
        or compute_partition(chip, properties.get("num_xcc", 0)),
        read_text(card.device / "current_memory_partition"),
    )
    unique_id = properties.get("unique_id")
    return Gpu(
        model=chip.model,
        arch=arch if properties.get("gfx_target_version") else chip.arch,
        compute_units=compute_units,
        partition="/".join(filter(None, modes)) or None,
        memory=read_properties(node / "mem_banks/0/properties").get("size_in_bytes"),
        uuid=f"GPU-{unique_id:016x}" if unique_id else None,
        render_minor=properties["drm_render_minor"],
        card=card,
    )
