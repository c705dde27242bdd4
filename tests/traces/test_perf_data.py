import struct
from pathlib import Path

from bot.traces.perf_data import separate_programs


def record(kind: int, flags: int, body: bytes) -> bytes:
    return struct.pack("IHH", kind, flags, 8 + len(body)) + body


def mapping(pid: int, time: int, generation: int) -> bytes:
    fields = pid, pid, generation, b"/libc.so", pid, pid, time
    return record(10, 0, struct.pack("II40xQ8x16sIIQ", *fields))


def recording(shell: int, forked: int, program: int) -> bytes:
    records = [
        mapping(2, 50, program),  # on another CPU, so it is written out of order
        record(3, 1 << 13, struct.pack("II8sIIQ", 1, 1, b"bash", 1, 1, 10)),
        mapping(1, 20, shell),
        record(7, 0, struct.pack("IIIIQ", 2, 1, 2, 1, 30)),
        mapping(2, 35, forked),
        record(3, 1 << 13, struct.pack("II8sIIQ", 2, 2, b"bench", 2, 2, 40)),
    ]
    data = b"".join(records)
    return struct.pack("8s32xQQ", b"PERFILE2", 56, len(data)) + data


def test_a_program_does_not_share_its_libraries_with_the_shell(tmp_path: Path) -> None:
    (path := tmp_path / "data").write_bytes(recording(9, 9, 9))
    separate_programs(path)
    assert path.read_bytes() == recording(1, 1, 2)


def test_a_file_that_is_cut_short_is_left_alone(tmp_path: Path) -> None:
    (path := tmp_path / "data").write_bytes(cut := recording(9, 9, 9)[:-20])
    separate_programs(path)
    assert path.read_bytes() == cut
