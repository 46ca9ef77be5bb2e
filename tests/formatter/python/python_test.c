#include "support/support.h"

SUITE(python);

#define PYTHON "PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 "

static void record_some(void)
{
    enum {
        LARGE = 256 * 40000
    };
    static const struct {
        int32_t x;
        double y;
    } point = {7, 0.5};
    uint8_t *const large = keep(malloc(LARGE));
    for (size_t i = 0; i < LARGE; i++)
        large[i] = (uint8_t)i;
    configure("output=live.wtr,wait=forever");
    WTR_EVENT(py, values, "i=%d u=%llu d=%g p=%p s=%s bad=%s null=%s empty=%*ph", -1, ~0ULL, 2.5,
              (void *)16, "\u00e9", "\xff", getenv("no such name"), 0, "");
    WTR_EVENT(py, point, "task=%d" WTR_TASK " point=%*ph" WTR_MEDIA_TYPE("application/x-point"), 9,
              (int)sizeof point, &point);
    WTR_EVENT(py, large, "bytes=%*ph", LARGE, large);
    for (int n = 0; n < 5; n++) {
        usleep(100);
        WTR_EVENT(seq, step, "n=%d", n);
    }
    assert_count(wtr_flush(), 0);
    output_of("wraptrace export --to wtr live.wtr -o t.wtr 2>log; WRAPTRACE=ring=2k host snap 1000 "
              "lossy.wtr");
}

/* Into the directory `site`. */
static void install_package(void)
{
    require(PYTHON "-c 'import setuptools, wheel, pip'",
            "Python's pip, setuptools or wheel is missing");
    const struct result result = shell(
        "cp -r \"$SOURCE\"/formatter/python source;" PYTHON
        "-m pip install -q --no-index --no-build-isolation --no-cache-dir --target site ./source &&"
        "test -f site/wraptrace/py.typed");
    cr_assert(result.status == 0, "%s", result.err);
}

Test(python, the_package_installs_with_pip_and_passes_its_tests)
{
    skip_under_qemu("the host's Python cannot load the library");
    skip_under_asan("Python cannot load a library that is built with it");
    install_package();
    record_some();
    const struct result result =
        shell("PYTHONPATH=site " PYTHON "\"$SOURCE\"/tests/formatter/python/package.py");
    cr_assert(result.status == 0, "%s", result.err);
    assert_contains(result.err, "Ran 10 tests");
    assert_text(output_of("sed -n 's/^Version:/wraptrace/p' site/*.dist-info/METADATA"),
                output_of("wraptrace --version"));
    assert_text(output_of("sed -n '/^```python/,/^```$/{/```/!p}' \"$SOURCE\"/docs/python.md | "
                          "PYTHONPATH=site " PYTHON),
                "event py.point 0.5\n");
    assert_contains(shell("WRAPTRACE_READER_LIBRARY=nowhere PYTHONPATH=site " PYTHON
                          "-c 'import wraptrace; wraptrace.open(\"t.wtr\")'")
                        .err,
                    "libwraptrace-reader.so.0 cannot be loaded");
}

#define TABLES_PYTHON "PYTHONPATH=$PWD/site $BUILD/../tables/bin/python "

Test(python, tables_and_datasets_work_with_pyarrow_pandas_and_duckdb)
{
    skip_under_qemu("the host's Python cannot load the library");
    skip_under_asan("Python cannot load a library that is built with it");
    require(TABLES_PYTHON "-c 'import duckdb, pandas, pyarrow'",
            "there is no pyarrow: ./dev gets it with micromamba");
    install_package();
    record_some();
    output_of("for name in shop other; do WRAPTRACE=output=$name.wtr shop 1000; done;"
              "WRAPTRACE=none,minimal=shop,output=minimal.wtr shop 1000");
    output_of("WRAPTRACE=output=threads.wtr,wait=forever host series 4 20000 16");
    shell("ulimit -c 0; WRAPTRACE=crash=crash.wtr shop 100000000000 & "
          "until grep -q 'SigCgt.*[4-7c-f]..$' /proc/$!/status; do sleep 0.01; done; kill -SEGV "
          "$!; wait");
    const struct result result = shell(TABLES_PYTHON "$SOURCE/tests/formatter/python/tables.py");
    cr_assert(result.status == 0, "%s", result.err);
    assert_contains(result.err, "Ran 13 tests");
    assert_contains(output_of("cp shop.wtr t.wtr; sed -n '/^```python/,/^```$/{/```/!p}' "
                              "$SOURCE/docs/tables.md |" TABLES_PYTHON "-W error"),
                    "499500");
    const struct result bare =
        shell("PYTHONPATH=$PWD/site " PYTHON "-S -m wraptrace parquet t.wtr -o d");
    assert_count(bare.status, 2);
    assert_contains(bare.err, "parquet needs pyarrow");
}
