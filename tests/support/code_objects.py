"""AMD GPU binaries written by hand, for the tests that run without a compiler."""

import json
import struct
import zlib

import msgspec
import zstandard

S_NOP, S_ENDPGM = struct.pack("<I", 0xBF800000), struct.pack("<I", 0xBF810000)
_KEYS = {
    "vgprs": ".vgpr_count",
    "sgprs": ".sgpr_count",
    "spills": ".vgpr_spill_count",
    "sgpr_spills": ".sgpr_spill_count",
    "scratch": ".private_segment_fixed_size",
    "lds": ".group_segment_fixed_size",
    "dynamic_stack": ".uses_dynamic_stack",
    "lanes": ".wavefront_size",
    "threads": ".max_flat_workgroup_size",
}


def kernel(symbol, code=S_ENDPGM, **figures):
    figures = {"vgprs": 8, "sgprs": 16, "threads": 256} | figures
    entry = {".name": symbol, ".symbol": f"{symbol}.kd"}
    return entry | {_KEYS[name]: value for name, value in figures.items()}, code


def reach(distance):
    """The gfx9 instructions that put an address, `distance` after their first, into s[4:5]."""
    words = 0xBE841C00, 0x8004FF04, distance - 4, 0x8205FF05, -(distance < 0)
    return struct.pack("<IIiIi", *words)


def elf(sections, *, abi=0, machine=62, flags=0):
    """`sections` are (name, type, content, link), then maybe an info. Each has the address 0."""
    names = b"\0" + b"".join(name + b"\0" for name, *_ in sections)
    body, table = b"", bytes(64)
    for name, kind, content, link, *info in [*sections, (b"", 3, names, 0)]:
        fields = names.index(name + b"\0"), kind, 64 + len(body), len(content), link
        table += struct.pack("<II16xQQII16x", *fields, *info or [0])
        body += content + bytes(-len(content) % 8)
    count = len(sections) + 2
    fields = abi, 3, machine, 1, 64 + len(body), flags, 64, 64, count, count - 1
    return b"\x7fELF\2\1\1" + struct.pack("<B8xHHI16xQIH4xHHH", *fields) + body + table


def code_object(*kernels, target="gfx942", functions=None, sized=True, flags=0):
    """`functions` come after the kernels, with no gaps. With no `target`, it is of version 3."""
    metadata = {"amdhsa.kernels": [entry for entry, _ in kernels]}
    if target:
        metadata["amdhsa.target"] = f"amdgcn-amd-amdhsa--{target}"
    packed = msgspec.msgpack.encode(metadata)
    note = struct.pack("<III", 7, len(packed), 32) + b"AMDGPU\0\0" + packed
    text, symbols, names = b"", bytes(24), b"\0"
    for name, code in (
        {entry[".name"]: code for entry, code in kernels} | (functions or {})
    ).items():
        symbols += struct.pack("<IBxHQQ", len(names), 0x12, 2, len(text), len(code) * sized)
        names += name.encode() + b"\0"
        text += code
    sections = [
        (b".note", 7, note, 0),
        (b".text", 1, text, 0),
        (b".symtab", 2, symbols, 4),
        (b".strtab", 3, names, 0),
    ]
    return elf(sections, abi=64, machine=224, flags=flags)


def bundle(**by_target):
    parts = {"host-x86_64-unknown-linux--": b""}
    parts |= {f"hipv4-amdgcn-amd-amdhsa--{name}": each for name, each in by_target.items()}
    header, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(parts)), b""
    start = len(header) + sum(24 + len(name) for name in parts)
    for name, content in parts.items():
        header += struct.pack("<QQQ", start + len(body), len(content), len(name)) + name.encode()
        body += content
    return header + body


def compressed(content, version=2, method="zstd", stated=None):
    packed = zstandard.compress(content) if method == "zstd" else zlib.compress(content)
    size = len(content) if stated is None else stated
    sizes = {
        1: lambda: struct.pack("<I", size),
        2: lambda: struct.pack("<II", 24 + len(packed), size),
        3: lambda: struct.pack("<QQ", 32 + len(packed), size),
    }[version]()
    return b"CCOB" + struct.pack("<HH", version, method == "zstd") + sizes + bytes(8) + packed


def host(*bundles, section=b".hip_fatbin"):
    """A program or library, with a bundle for each of its translation units."""
    return elf([(b".text", 1, b"\xc3", 0), (section, 1, bytes(16).join(bundles), 0)])


def library(*kernels, target="gfx942"):
    return host(bundle(**{target: code_object(*kernels, target=target)}))


def archive(*members):
    headers = (f"{n}.o/".ljust(48) + f"{len(each):<10}`\n" for n, each in enumerate(members))
    entries = (h.encode() + m + b"\n" * (len(m) % 2) for h, m in zip(headers, members, strict=True))
    return b"!<arch>\n" + b"".join(entries)


def triton_variant(folder, tile, code=S_ENDPGM, warps=4, shared=0, **figures):
    """The files of one variant of the kernel `mm` in Triton's cache."""
    source = f"tt.func public @mm(%a: !tt.ptr<f16>) {{\n%0 = tt.load %p : tensor<{tile}xf16>\n}}"
    return {
        f"{folder}/mm.hsaco": code_object(kernel("mm", code, threads=64 * warps, **figures)),
        f"{folder}/mm.json": json.dumps({"num_warps": warps, "shared": shared}).encode(),
        f"{folder}/mm.ttir": source.encode(),
    }


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
