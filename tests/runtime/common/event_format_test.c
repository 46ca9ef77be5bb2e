#include "common/format/event_format.h"
#include "formatter/export/babeltrace.h"
#include "support/perf.h"

SUITE(kernel_format);

#define FIELD(declaration, offset, size, is_signed) \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define HEAD "name: ev\nID: 9\nformat:\n" FIELD("unsigned short common_type", 0, 2, 0) "\n"

static const char *forge(const char *fields, const void *raw, size_t size)
{
    FILE *const file = forge_perf_data("t.data", text_of(HEAD "%s", fields));
    forge_event(file, 8, 1000, raw, size);
    forge_end(file);
    return query("t.data", ".[].args");
}

Test(kernel_format, each_field_is_read_at_its_own_offset_with_its_size_and_sign)
{
    assert_text(
        forge(FIELD("s16 last", 14, 2, 1) FIELD("u8 byte", 2, 1, 0) FIELD("s8 low", 2, 1, 1)
                  FIELD("void * at", 4, 8, 0) FIELD("struct odd odd", 4, 3, 0),
              "..\xFE.\1\2\3\0\0\0\0\0..\xFF\xFF", 16),
        "{\"last\":-1,\"byte\":254,\"low\":-2,\"at\":\"0x30201\",\"odd\":{\"hex\":\"010203\"}}\n");
}

Test(kernel_format, array_sizes_may_be_sums_or_symbols_and_strings_need_no_terminator)
{
    assert_text(forge(FIELD("char comm[TASK_COMM_LEN]", 4, 4, 0) FIELD("char sum[3+1]", 8, 4, 0)
                          FIELD("mine_t pair[1 + 1]", 12, 4, 1) FIELD("u16 some[N]", 12, 4, 0)
                              FIELD("__u8 ip[4]", 8, 4, 0) FIELD("mine_t unknown[N]", 12, 4, 0)
                                  FIELD("char tail[]", 16, 0, 0) FIELD("u32 words[]", 16, 0, 0),
                      "....fullab\0z\xFF\xFF\2\0end!", 20),
                "{\"comm\":\"full\",\"sum\":\"ab\",\"pair\":[-1,2],\"some\":[65535,2],"
                "\"ip\":[97,98,0,122],\"unknown\":{\"hex\":\"ffff0200\"},\"tail\":\"end!\","
                "\"words\":[560229989]}\n");
}

Test(kernel_format, dynamic_fields_are_located_and_binary_data_keeps_its_nuls)
{
    assert_text(
        forge(
            FIELD("__data_loc char[] name", 4, 4, 0) FIELD("__rel_loc char[] rel", 8, 4, 0) FIELD(
                "__data_loc char[] buf", 4, 4, 0) FIELD("__rel_loc s16[] pair", 12, 4, 1)
                FIELD("__data_loc u8[] bytes", 4, 4,
                      0) "\nprint fmt: \"%s %s\", __get_str(name), __print_dynamic_array(buf, 1)\n",
            "....\x10\0\4\0\x08\0\3\0\x08\0\4\0a\0b\0hi\0.\xFE\xFF\5\0", 28),
        "{\"name\":\"a\",\"rel\":\"hi\",\"buf\":\"a\\u0000b\\u0000\",\"pair\":[-2,5],"
        "\"bytes\":[97,0,98,0]}\n");
}

Test(kernel_format, a_field_beyond_the_record_is_missing_and_fails_the_check)
{
    assert_text(forge(FIELD("__data_loc char[] wild", 4, 4, 0) FIELD("u64 late", 4, 8, 0)
                          FIELD("u8 fine", 2, 1, 0),
                      "..\7.\6\0\3\0", 8),
                "{\"fine\":7}\n");
    assert_contains(output_of("wraptrace format --kernel-style t.data"),
                    "sys:ev wild=??? late=??? fine=7\n");
    assert_contains(shell("wraptrace check t.data").err, "1 records do not match");
}

Test(kernel_format, a_format_that_is_refused_says_why_and_leaves_the_bytes)
{
    FILE *const file = forge_perf_data("t.data", HEAD "\tfield:int lost;\n");
    forge_event(file, 8, 1000, "abcd", 4);
    forge_end(file);
    const struct result result = shell("wraptrace format t.data");
    assert_count(result.status, 1);
    assert_contains(result.err, "the format of sys:ev is refused: a field has no offset or size");
    assert_contains(result.out, "sys:ev raw=61626364\n");
}

static void forge_wide_event(void)
{
    const char *fields = "";
    for (int i = 0; i < 40; i++)
        fields =
            text_of("%s\tfield:u8 f%d;\toffset:%d;\tsize:1;\tsigned:0;\n", fields, i, 2 + i % 2);
    forge(text_of("%s" FIELD("short list[2]", 4, 4, 1) FIELD("char text[4]", 8, 4, 0), fields),
          "..\1\2\xFD\xFF\4\0ok\0.", 12);
}

static int check_wide_record(const wtr_record *record, void *user)
{
    uint64_t values[2] = {0, 99};
    size_t count = 0;
    (void)user;
    assert_text(wtr_record_tracepoint(record), "sys:ev");
    assert_count(wtr_record_arg_count(record), 42);
    assert_text(wtr_record_arg_name(record, 39), "f39");
    assert_count(wtr_record_arg_type(record, 40), WTR_ARG_INT_ARRAY);
    assert_count(wtr_record_arg_array(record, 40, values, 1, &count), 0);
    cr_assert(count == 2 && (int64_t)values[0] == -3 && values[1] == 99);
    assert_count(wtr_record_arg_array(record, 41, values, 2, &count), -EINVAL);
    assert_count(wtr_record_arg_array(record, 42, values, 2, &count), -ERANGE);
    return 1;
}

Test(kernel_format, many_fields_and_arrays_reach_the_accessors_where_and_a_trace_file)
{
    wtr_reader *reader;
    forge_wide_event();
    output_of("wraptrace export --to wtr t.data -o t.wtr");
    assert_count(wtr_reader_open(&(const char *){"t.wtr"}, 1, NULL, &reader), 0);
    assert_count(wtr_reader_walk(reader, check_wide_record, NULL), 1);
    wtr_reader_close(reader);
    assert_text(output_of("wraptrace format --json t.wtr"),
                output_of("wraptrace format --json t.data"));
    assert_count(number_from("--where 'f39 == 2 && list < 0 && text == ok' t.wtr", "length"), 1);
    assert_count(number_from("--where 'list == 5' t.wtr", "length"), 0);
    assert_contains(output_of("wraptrace list t.wtr"), "f39 list text");
}

Test(kernel_format, many_fields_and_arrays_reach_the_exports)
{
    forge_wide_event();
    assert_text(
        output_of(
            "wraptrace export --to chrome t.data | jq -c '.traceEvents[-1].args | [.f39, .list]'"),
        "[2,[-3,4]]\n");
    assert_count(export_ctf("t.data").status, 0);
    assert_contains(output_of(BABELTRACE),
                    "f39 = 2, list_length = 2, list = [ [0] = -3, [1] = 4 ], text = \"ok\"");
    require("command -v protoc", "protoc is not installed");
    assert_contains(
        output_of("wraptrace export --to perfetto t.data | protoc --decode_raw | tr -d ' \\n'"),
        "10:\"list\"12{4:18446744073709551613}12{4:4}");
}

Test(kernel_format, fields_of_one_name_are_told_apart_everywhere)
{
    const char *const fields = FIELD("u8 type", 4, 1, 0) FIELD("u8 type", 5, 1, 0)
        FIELD("u8 type_2", 6, 1, 0) FIELD("u8 type", 7, 1, 0);
    assert_text(forge(fields, (const uint8_t[]){0, 0, 0, 0, 1, 2, 3, 4}, 8),
                "{\"type\":1,\"type_3\":2,\"type_2\":3,\"type_4\":4}\n");
    assert_count(number_from("--where 'type == 1 && type_3 == 2' t.data", "length"), 1);
    assert_contains(output_of("wraptrace export --to csv --select sys:ev t.data"),
                    ",\"type\",\"type_3\",\"type_2\",\"type_4\"\n");
    assert_count(export_ctf("t.data").status, 0);
    assert_contains(output_of(BABELTRACE), "type = 1, type_3 = 2, type_2 = 3, type_4 = 4");
}

Test(kernel_format, a_name_that_is_cut_or_that_is_the_chains_stays_unique)
{
    struct wtri_event_field fields[4];
    size_t count;
    const char *const text = text_of(FIELD("u8 a%070d", 4, 1, 0) FIELD("u8 a%070d", 5, 1, 0)
                                         FIELD("u8 callchain", 6, 1, 0),
                                     1, 2);
    cr_assert_null(wtri_event_format_parse(text, true, fields, &count));
    assert_text(fields[0].name, text_of("a%062d", 0));
    assert_text(fields[1].name, text_of("a%058d_2", 0));
    assert_text(fields[2].name, "callchain");
    assert_text(fields[3].name, "callchain_2");
}

/* Each field as name, offset, type (by its number) and bits. */
static const char *describe(const char *name)
{
    static struct wtri_event_field fields[WTRI_FIELDS_MAX];
    const char *const text = output_of("cat $SOURCE/../shared/perf/formats/%s.format", name);
    const char *list = "";
    size_t count;
    cr_assert_null(wtri_event_format_parse(text, false, fields, &count), "%s", name);
    for (size_t i = 0; i < count; i++) {
        const struct wtri_conversion *const conversion = &fields[i].conversion;
        list = conversion->type == WTRI_TYPE_STRING
                   ? text_of("%s %s@%u:text", list, fields[i].name, fields[i].offset)
                   : text_of("%s %s@%u:%c%u%s", list, fields[i].name, fields[i].offset,
                             conversion->letter, conversion->bits,
                             conversion->type == WTRI_TYPE_ARRAY ? "[]" : "");
    }
    return list;
}

Test(kernel_format, formats_of_a_real_kernel_are_understood)
{
    static const char *const cases[][2] = {
        {"sched.sched_switch",
         " prev_comm@8:text prev_pid@24:d32 prev_prio@28:d32 prev_state@32:d64"},
        {"sched.sched_process_exec", " filename@8:text"},
        {"sched.sched_process_fork", " child_comm@16:text"},
        {"raw_syscalls.sys_enter", " id@8:d64 args@16:u64[]"},
        {"syscalls.sys_enter_openat", " dfd@16:u64 filename@24:p64"},
        {"syscalls.sys_enter_write", " __buf_val@40:text"},
        {"signal.signal_generate", " code@16:d32 comm@20:text"},
        {"sock.inet_sock_set_state", " daddr@36:u8[] saddr_v6@40:u8[]"},
        {"sock.sock_exceed_buf_limit", " sysctl_mem@40:d64[]"},
        {"ipi.ipi_send_cpumask", " cpumask@8:u64[] callsite@16:p64"},
        {"dma.dma_map_sg", " dma_addrs@28:u64[] lengths@32:u32[] dir@36:u32"},
        {"kmem.kmalloc", " ptr@16:p64 bytes_req@24:u64"},
        {"ftrace.print", " ip@8:u64 buf@16:text"},
    };
    require("test -d $SOURCE/../shared/perf/formats", "the copies of tracefs formats are not here");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(describe(cases[i][0]), cases[i][1]);
}
