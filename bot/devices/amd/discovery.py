"""Finding the GPUs in the kernel's compute topology, which needs no ROCm install."""

from collections.abc import Iterable
from pathlib import Path

from bot.devices.amd.chips import arch_name, compute_partition, identify, identify_by_id
from bot.devices.amd.sensors import AmdCard
from bot.devices.gpu import Card, Gpu
from bot.devices.sysfs import read_int, read_properties, read_text

NODES = "class/kfd/kfd/topology/nodes"
MAX_PARTITIONS = 8


def render_node(minor: int) -> str:
    return f"/dev/dri/renderD{minor}"


def find_gpus(sysfs: Path) -> list[Gpu]:
    """In the runtime's order. A container cannot read the nodes of GPUs that it was not given."""
    cards: dict[str, Card] = {}
    gpus = []
    for node in _nodes(sysfs):
        properties = read_properties(node / "properties")
        if properties.get("simd_count") and properties.get("drm_render_minor"):
            card = _card(sysfs, node, properties)
            gpus.append(_describe(node, properties, cards.setdefault(card.address, card)))
    return gpus


def has_hidden_gpus(sysfs: Path) -> bool:
    return not all(read_text(node / "properties") for node in _nodes(sysfs))


def gpus_behind(sysfs: Path, render_minors: Iterable[int]) -> list[Gpu]:
    """What can be told of GPUs from their render nodes alone, where the topology is hidden."""
    gpus = []
    for minor in sorted(render_minors):
        # Only a card's first partition is a PCI device. The others follow it.
        folders = [_device(sysfs, minor - back) for back in range(MAX_PARTITIONS)]
        device = next((each for each in folders if (each / "device").exists()), folders[0])
        chip = identify_by_id(read_int(device / "device", 16) or 0)
        address = device.resolve().name if device.is_symlink() else device.parent.name
        # The pod has a sysfs of its own, so any folder that exists will do for the lock.
        card = AmdCard(address, device if device.is_dir() else sysfs, device)
        modes, node = _modes(card, None), render_node(minor)
        gpus.append(Gpu("amd", chip.model, chip.arch, 0, modes, None, None, card, node))
    return gpus


def _nodes(sysfs: Path) -> list[Path]:
    nodes = [node for node in (sysfs / NODES).glob("*") if node.name.isdecimal()]
    return sorted(nodes, key=lambda node: int(node.name))


def _device(sysfs: Path, render_minor: int) -> Path:
    return sysfs / f"class/drm/renderD{render_minor}/device"


def _card(sysfs: Path, node: Path, properties: dict[str, int]) -> Card:
    """The same from each of its partitions, even where the first is hidden.

    The lowest three bits of the PCI address number the partitions. `unique_id` is of no use:
    from Linux 6.18 each partition has its own.
    """
    minor, location = properties["drm_render_minor"], properties.get("location_id", 0)
    slot = f"{properties.get('domain', 0):04x}:{location >> 8:02x}:{location >> 3 & 31:02x}"
    pci, partition = sysfs / "bus/pci/devices", location & 7
    if (pci / f"{slot}.{partition}/drm/renderD{minor}").exists():
        # A PCI device of its own. A virtual machine can put several cards into one slot.
        return AmdCard(f"{slot}.{partition}", node, pci / f"{slot}.{partition}")
    first, device = node.with_name(str(int(node.name) - partition)), pci / f"{slot}.0"
    return AmdCard(
        address=f"{slot}.0",
        node=first if first.is_dir() else node,
        device=device if device.is_dir() else _device(sysfs, minor - partition),
    )


def _modes(card: Card, compute: str | None) -> str | None:
    modes = (
        read_text(card.device / "current_compute_partition") or compute,
        read_text(card.device / "current_memory_partition"),
    )
    return "/".join(filter(None, modes)) or None


def _describe(node: Path, properties: dict[str, int], card: Card) -> Gpu:
    compute_units = properties["simd_count"] // (properties.get("simd_per_cu") or 4)
    arch = arch_name(properties.get("gfx_target_version", 0))
    chip = identify(properties.get("device_id", 0), compute_units, arch)
    unique_id = properties.get("unique_id")
    return Gpu(
        vendor="amd",
        model=chip.model,
        arch=arch if properties.get("gfx_target_version") else chip.arch,
        compute_units=compute_units,
        partition=_modes(card, compute_partition(chip, properties.get("num_xcc", 0))),
        memory=read_properties(node / "mem_banks/0/properties").get("size_in_bytes"),
        uuid=f"GPU-{unique_id:016x}" if unique_id else None,
        render_node=render_node(properties["drm_render_minor"]),
        card=card,
    )
