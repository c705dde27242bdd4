"""rocprofv3's database, and the directories of newer versions of rocprof-compute."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from bot.errors import InputError
from bot.formats import MAX_BYTES, read_path, rocpd
from tests.support.formats import failures, read, sample, values

TABLES = """
    CREATE TABLE rocpd_info_kernel_symbol_a1 (id INTEGER, guid TEXT, display_name TEXT);
    CREATE TABLE rocpd_kernel_dispatch_a1 (
        kernel_id INTEGER, guid TEXT, start BIGINT, "end" BIGINT,
        grid_size_x INTEGER, grid_size_y INTEGER, grid_size_z INTEGER);
    CREATE VIEW rocpd_info_kernel_symbol AS SELECT * FROM rocpd_info_kernel_symbol_a1;
    CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_a1;
    INSERT INTO rocpd_info_kernel_symbol_a1 VALUES
        (1, 'a', 'axpy(float*, int)'), (2, 'a', 'scan.kd'), (3, 'a', '__amd_rocclr_copyBuffer');
    INSERT INTO rocpd_kernel_dispatch_a1 VALUES
        (1, 'a', 18014398509481001, 18014398509488002, 64, 1, 1), (1, 'a', 0, 9000, 64, 1, 1),
        (1, 'a', 0, 6000, 64, 1, 1), (2, 'a', 0, 500, 64, 1, 1), (2, 'a', 0, 8000, 64, 16, 1),
        (3, 'a', 0, 1, 1, 1, 1);
"""
VIEW = """
    CREATE VIEW kernels AS SELECT S.display_name AS name, K.start, K.end,
        (K.end - K.start) AS duration,
        K.grid_size_x AS grid_x, K.grid_size_y AS grid_y, K.grid_size_z AS grid_z
    FROM rocpd_kernel_dispatch K JOIN rocpd_info_kernel_symbol S ON S.id = K.kernel_id;
"""
ROWS = {
    ("axpy(float*, int)", "time"): 7.001e-6,
    ("scan #grid=64", "time"): 5e-7,
    ("scan #grid=1024", "time"): 8e-6,
}
AXPY = "axpy(float*, int)", "time"


def database(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize("script", [TABLES + VIEW, TABLES, "PRAGMA journal_mode=WAL;" + TABLES])
def test_a_database_is_read_and_left_as_it_was(tmp_path, script):
    path = database(tmp_path / "a b?#1_results.db", script)
    before = path.read_bytes()
    assert values(read_path(path)) == values(read_path(path, "rocpd")) == ROWS
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE other (a)", "not a whole rocpd database: 'no such table"),
        ("CREATE TABLE kernels (name, duration)", "holds no kernel; run rocprofv3 with --kernel"),
        ("CREATE VIEW kernels AS SELECT zeroblob(9) AS name, 1 AS duration", "not authorized"),
        (
            "CREATE VIEW kernels AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
            " SELECT 'k' AS name, max(i) AS duration FROM n",
            "more than the limit of 0.1 s",
        ),
    ],
)
def test_a_database_that_is_refused(tmp_path, monkeypatch, script, message):
    monkeypatch.setattr(rocpd, "MAX_SECONDS", 0.1)
    with pytest.raises(InputError, match=message):
        read_path(database(tmp_path / "results.db", script))


def test_a_database_that_is_cut_short_or_holds_text_for_a_time(tmp_path):
    script = "CREATE TABLE kernels (name, duration); INSERT INTO kernels VALUES ('k', 'x')"
    path = database(tmp_path / "results.db", script)
    assert list(failures(read_path(path))) == [("k", "time")]
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="not a whole rocpd database"):
        read_path(path)


@pytest.fixture
def workload(tmp_path):
    for name in "sysinfo.csv", "roofline.csv":
        (tmp_path / name).write_text(sample(f"workload/{name}"))
    return tmp_path


@pytest.mark.parametrize(("ending", "pack"), [(".csv", bytes), (".csv.gz", gzip.compress)])
def test_a_file_for_each_pass(workload, ending, pack):
    first = sample("workload/pmc_perf.csv")
    second = first.replace("498002", "499002") + "4,2,scan,1000,3000,SQ_WAVES,1.0\n"
    for number, text in enumerate([first, second]):
        (workload / f"results_pmc_perf_{number}{ending}").write_bytes(pack(text.encode()))
    reading = read_path(workload)
    assert (values(reading)[AXPY], values(reading)["scan", "time"]) == (7.001e-6, 2e-6)
    assert (len(reading.rows), reading.machine.gpu) == (5, "MI300X")


def test_a_database_for_each_pass(workload):
    for name in "pmc_perf_0", "pmc_perf_1":
        database(workload / "out" / name / "host" / "7_results.db", TABLES + VIEW)
    assert {key: v for key, v in values(read_path(workload)).items() if key[1] == "time"} == ROWS


def test_passes_without_times_are_not_hidden_by_the_roofline(workload):
    (workload / "results_0.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r"results_0.csv: it holds no times of kernels"):
        read_path(workload)


def test_the_size_limit_applies_after_unpacking(workload):
    megabyte = gzip.compress(b"0" * (1 << 20))
    causes = {"limit of 128 MiB": megabyte * ((MAX_BYTES >> 20) + 1), "cut short": megabyte[:-9]}
    for cause, data in causes.items():
        (workload / "results_0.csv.gz").write_bytes(data)
        with pytest.raises(InputError, match=f"results_0.csv.gz: .*{cause}"):
            read_path(workload)


def test_a_summary_for_each_domain_adds_no_row():
    text = sample("rocprof-summary.txt")
    assert read(text.replace("3 SUMMARY", "3 KERNEL_DISPATCH SUMMARY") + text) == read(text)
