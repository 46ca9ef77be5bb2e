"""Run by python_test.c with pyarrow, pandas and DuckDB, where that has left its traces."""

import gc
import json
import os
import shutil
import subprocess
import sys
import unittest
import warnings
from pathlib import Path

import duckdb
import pyarrow

import wraptrace

OMR = Path(os.environ["SOURCE"], "tests/formatter/omr/traces")


def command(*arguments):
    lines = subprocess.check_output(["wraptrace", *arguments], stderr=subprocess.DEVNULL)
    return list(map(json.loads, lines.splitlines()))


def checked(rows):
    table = pyarrow.table(rows)
    table.validate(full=True)
    return table


def parquet(*arguments):
    return subprocess.run([sys.executable, "-m", "wraptrace", "parquet", *arguments],
                          capture_output=True, text=True)


def files_of(directory):
    return {path: path.stat().st_mtime_ns for path in Path(directory).rglob("*") if path.is_file()}


class Tables(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error")

    def test_columns_are_typed_and_null_where_a_value_is_missing(self):
        trace = wraptrace.open("t.wtr")
        table = checked(trace.table("py.values"))
        self.assertEqual(table.schema.field("time").type, pyarrow.timestamp("ns", "UTC"))
        self.assertEqual(table["time"].cast("int64")[0].as_py(), next(iter(trace)).time_ns)
        self.assertEqual(table.drop_columns(["time", "pid", "tid", "thread"]).to_pylist(), [
            {"task": None, "i": -1, "u": 2**64 - 1, "d": 2.5, "p": 16, "s": "é", "bad": "\ufffd",
             "null": None, "empty": b""}])
        self.assertEqual(checked(trace.table("py.large"))["bytes"][0].as_py(),
                         bytes(range(256)) * 40000)
        self.assertEqual(checked(trace.table("py.point"))["task"].to_pylist(), [9])
        minimal = checked(wraptrace.open("minimal.wtr").table("shop.sold"))
        self.assertEqual(minimal["sku"].null_count, len(minimal))
        self.assertEqual(len(minimal), 1000)

    def test_spans_are_those_of_the_command(self):
        for where in "id >= 0", "status == 503 && id > 100":
            table = checked(wraptrace.open("shop.wtr", where=where).spans("shop.checkout"))
            lines = command("spans", "--json", "--where", where, "shop.wtr")
            self.assertEqual(
                table.select(["duration_ns", "self_ns", "tid", "id", "status"]).to_pylist(),
                [{"duration_ns": line["duration_ns"], "self_ns": line["self_ns"],
                  "tid": line["tid"], **line["args"], **line["exit_args"]} for line in lines])
            self.assertGreater(len(table), 50)

    def test_each_row_has_its_own_thread(self):
        with warnings.catch_warnings(action="ignore"):
            trace = wraptrace.open("threads.wtr", "shop.wtr", OMR / "types.trc")
            rows = checked(trace.table()).select(["pid", "tid", "thread"]).to_pylist()
            self.assertEqual(rows, [{"pid": record.pid, "tid": record.tid, "thread": record.thread}
                                    for record in trace if not record.lost])
        self.assertGreater(len(rows), 2**16)

    def test_filters_order_and_pipes_apply(self):
        def numbers(**filters):
            return checked(wraptrace.open("t.wtr", **filters).table("seq.step"))["n"].to_pylist()
        self.assertEqual(numbers(where="n > 1", reverse=True), [4, 3, 2])
        self.assertEqual(numbers(limit=0), [])
        with subprocess.Popen(["cat", "shop.wtr"], stdout=subprocess.PIPE) as cat:
            piped = wraptrace.open(f"/dev/fd/{cat.stdout.fileno()}").spans("shop.checkout")
            self.assertEqual(len(checked(piped)), 1000)

    def test_pandas_and_duckdb_take_it_again_and_after_its_trace_is_gone(self):
        sold = wraptrace.open("shop.wtr").table("shop.sold")
        gc.collect()
        self.assertEqual(sold.to_pandas()["cents"].sum(), 499500)
        for _ in range(2):
            self.assertEqual(duckdb.sql("select sum(cents) from sold").fetchall(), [(499500,)])

    def test_losses_are_told_and_have_a_table(self):
        lost = command("format", "--json", "lossy.wtr")[0]["count"]
        trace = wraptrace.open("lossy.wtr")
        self.assertEqual(checked(trace.table("wtr.lost"))["count"].to_pylist(), [lost])
        with self.assertWarnsRegex(wraptrace.TraceWarning, f"lost, of any tracepoint: {lost}$"):
            self.assertEqual(len(checked(trace.table())), 1000 - lost)

    def test_other_formats_and_arrays(self):
        with warnings.catch_warnings(action="ignore"):
            trace = wraptrace.open(OMR / "types.trc", dat=[OMR / "shop.dat"])
            self.assertEqual(checked(trace.table("stock(shop).0"))["arg1"][0].as_py(), "tea")
            crash = checked(wraptrace.open("crash.wtr").table("wtr.crash"))
            *_, record = wraptrace.open("crash.wtr", select="wtr.crash")
        self.assertEqual(crash["callchain"].to_pylist(), [record.args["callchain"]])

    def test_a_method_trace_has_spans_by_method_and_by_tracepoint(self):
        subprocess.run(["wraptrace", "gen", OMR / "mt.tdf"], check=True)
        with self.assertWarnsRegex(UserWarning, "module dg"):
            trace = wraptrace.open(OMR.parent / "openj9/methods.trc", dat=["mt.dat"])
            signatures = checked(trace.spans("mt.Work.add"))["arg2"].to_pylist()
            self.assertEqual(len(checked(trace.spans("mt.3"))), 517)
        self.assertEqual(sorted(signatures), ["(I)I"] * 32 + ["(J)J"] * 32)

    def test_errors_name_their_cause(self):
        with self.assertRaisesRegex(ValueError, "no tracepoint 'shop.bought'"):
            wraptrace.open("shop.wtr").table("shop.bought")
        shutil.copy("shop.wtr", "shrinking.wtr")
        table = wraptrace.open("shrinking.wtr").table("shop.sold")
        os.truncate("shrinking.wtr", 200)
        with self.assertRaisesRegex(OSError, "it shrank"):
            pyarrow.table(table)

    def test_an_unused_stream_closes_its_files(self):
        before = len(os.listdir("/proc/self/fd"))
        wraptrace.open("shop.wtr").table("shop.sold").__arrow_c_stream__()
        gc.collect()
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)


class Dataset(unittest.TestCase):
    def test_hosts_add_to_one_directory_and_adding_again_changes_nothing(self):
        self.assertEqual(parquet("shop.wtr", "-o", "fleet", "--host", "web1").returncode, 0)
        self.assertEqual(parquet("other.wtr", "lossy.wtr", "t.wtr", "-o", "fleet").returncode, 0)
        before = files_of("fleet")
        shutil.copy("other.wtr", "copy.wtr")
        self.assertEqual(parquet("copy.wtr", "-o", "fleet").stdout, "copy.wtr: 0 new rows\n")
        self.assertEqual(files_of("fleet"), before)

        rows = duckdb.sql("""
            select host, source, count(*), sum(duration_ns), max(duration_ns)
            from read_parquet('fleet/*/*.parquet', hive_partitioning = 1, union_by_name = 1)
            where tracepoint = 'shop.checkout' group by all order by host""").fetchall()
        for row, (host, source) in zip(rows, [("other", "other.wtr"), ("web1", "shop.wtr")],
                                       strict=True):
            span, = command("stats", "--json", source)[0]["spans"]
            self.assertEqual(row, (host, source, 1000, span["total_ns"], span["max_ns"]))
        for query, value in [("arg_host from 'fleet/tracepoint=shop.sold/*.parquet'", "db"),
                             ("source from 'fleet/tracepoint=wtr.lost/*.parquet'", "lossy.wtr")]:
            self.assertEqual(duckdb.sql(f"select distinct {query}").fetchall(), [(value,)])

    def test_a_trace_that_has_grown_replaces_its_rows_and_is_not_replaced(self):
        subprocess.run(["wraptrace", "export", "--to", "wtr", "--limit", "300", "shop.wtr",
                        "-o", "start.wtr"], check=True)
        self.assertEqual(parquet("start.wtr", "shop.wtr", "start.wtr", "-o", "grown").stdout,
                         "start.wtr: 200 new rows\nshop.wtr: 1800 new rows\n"
                         "start.wtr: 0 new rows\n")

    def test_a_bad_input_is_named_and_hides_no_other(self):
        Path("text.wtr").write_text("no trace")
        result = parquet("text.wtr", "nowhere.wtr", "-", "shop.wtr", "-o", "mixed")
        self.assertEqual((result.returncode, result.stdout), (1, "shop.wtr: 2000 new rows\n"))
        self.assertRegex(result.stderr, "text.wtr: not a trace.*\n.*nowhere.wtr: No such.*\n.*pipe")
        result = parquet("shop.wtr", "-o", "text.wtr")
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, "^wraptrace: .*Not a directory.*text.wtr")


unittest.main()
