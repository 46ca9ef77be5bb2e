/* Properties files as OpenJ9 has them, with one option on each line. */
#include "support/support.h"

SUITE(properties);

/* The options that are in force after reading the file, as `what` prints them. */
static const char *what_of(const char *text)
{
    write_file("t.properties", text, strlen(text));
    const struct result result =
        shell("WRAPTRACE=properties=t.properties,what host series 1 1 0 2>&1 | sed \"s|$PWD/||g\"");
    assert_count(result.status, 0);
    return result.out;
}

Test(properties, a_value_needs_no_braces)
{
    const char *const what = what_of("minimal=all\r\n"
                                     "// count=net\r\n"
                                     "maximal=shop,net{level3},!shop.sold\r\n"
                                     "buffers=32k,nodynamic\r\n"
                                     "output=d:\\logs\\shop#.trc,2m,3\r\n"
                                     "print=tpnid(db.4-7,db.9)\r\n"
                                     "trigger=tpnid{shop.1,sleep},group{io,snap}\r\n"
                                     "methods=a/B.*,!a/B.get*\r\n");
    assert_contains(what, "minimal=all,maximal={shop,net{level3},!shop.sold},print={tpnid(db.4-7,"
                          "db.9)},buffers=32k,");
    assert_contains(what, "output={d:\\logs\\shop#.trc,2m,3}");
    assert_contains(what, "trigger=tpnid{shop.1,sleep,0},trigger=tpnid{all{io},snap,0}");
    assert_contains(what, "methods={a/B.*,!a/B.get*}");
}

Test(properties, a_line_can_still_hold_several_options)
{
    static const char *const cases[][2] = {
        {"count=a,fatalassert", "count=a\nfatalassert"},
        {"count=a,b, print = c , exception ,", "count={a,b}\nprint={c , exception}"},
        {"count=a,,none,count=\"b,c\"", "none\ncount={b,c}"},
        {"buffers=dynamic,2k,ring=8k", "buffers=2k\nring=8k"},
        {"buffers=2k\nbuffers=nodynamic", "buffers=2k"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *const expected = what_of(cases[i][1]);
        assert_contains(expected, "wraptrace: none,");
        assert_text(what_of(cases[i][0]), expected);
    }
}

Test(properties, a_wrong_line_is_still_refused)
{
    static const char *const cases[][2] = {
        {"buffers=8k,nodinamic", "line 1, at position 12: unknown word 'nodinamic'"},
        {"persist=r.wtr,kepe", "at position 15: unknown option 'kepe'"},
        {"output=t.wtr,compres", "at position 14: 'compres' is not a size"},
        {"maximal=a,ouput=t.wtr", "at position 11: unknown option 'ouput'"},
        {"maximal=a,b{", "at position 12: this '{' is never closed"},
        {"\nexternal=all{entry}", "line 2, at position 1: OpenJ9's 'external' is not supported"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file("bad", cases[i][0], strlen(cases[i][0]));
        assert_count(wtr_configure("properties=bad"), -EINVAL);
        assert_contains(wtr_error_message(), cases[i][1]);
    }
    assert_count(wtr_configure("maximal=a,b"), -EINVAL); /* outside a file, braces are needed */
}
