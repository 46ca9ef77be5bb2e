/* Generates a module's header, source and messages. The macros expand to <wraptrace/tdf.h>. */
#include "gen/tdf.h"

#define REGISTER "int32_t register%sWithTrace(UtInterface *intf, UtModuleInfo *container)"
#define DEREGISTER "int32_t deregister%sWithTrace(UtInterface *intf)"

static const char *file_name(const struct wtri_tdf *tdf)
{
    const char *const slash = strrchr(tdf->path, '/');
    return slash ? slash + 1 : tdf->path;
}

static void put_literal(const char *text, struct wtri_text *out)
{
    wtri_text_char(out, '"');
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at < ' ' || *at > '~')
            wtri_text_printf(out, "\\%03o", *at);
        else
            wtri_text_printf(out, strchr("\"\\?", *at) ? "\\%c" : "%c", *at);
    }
    wtri_text_char(out, '"');
}

static size_t count_sites(const struct wtri_tdf *tdf)
{
    size_t count = 0;
    for (size_t number = 0; number < wtri_tdf_count(tdf); number++)
        count += !wtri_tdf_at(tdf, number)->is_obsolete;
    return count;
}

static size_t count_operands(const struct wtri_omr_template *template)
{
    size_t count = template->wire_count;
    for (size_t i = 0; i < template->wire_count; i++)
        count += template->wires[i] == WTRI_OMR_WIRE_COUNTED;
    return count;
}

static void put_signature(const struct wtri_tdf_tracepoint *point, size_t parameters,
                          struct wtri_text *out)
{
    wtri_text_printf(out, "#define %s(%s", point->symbol, point->has_env ? "thr" : "");
    for (size_t i = 1; i <= parameters; i++)
        wtri_text_printf(out, "%sP%zu", i > 1 || point->has_env ? ", " : "", i);
    wtri_text_char(out, ')');
}

static void put_operands(const struct wtri_omr_template *template, struct wtri_text *out)
{
    const struct wtri_conversion *conversion = template->parsed.conversions;
    for (size_t i = 0, parameter = 1; i < template->wire_count; i++, parameter++) {
        const uint8_t wire = template->wires[i];
        if (wire == WTRI_OMR_WIRE_NOTHING) {
            wtri_text_printf(out, "(void)(P%zu), ", parameter);
            continue;
        }
        if (wire == WTRI_OMR_WIRE_COUNTED) {
            wtri_text_printf(out, "WTR_TDF_COUNTED_(P%zu, P%zu), ", parameter, parameter + 1);
            parameter++;
        } else {
            wtri_text_printf(out, "WTR_TDF_%s_(P%zu), ",
                             wire == WTRI_OMR_WIRE_STRING           ? "STRING"
                             : conversion->type == WTRI_TYPE_DOUBLE ? "DOUBLE"
                                                                    : "WORD",
                             parameter);
        }
        conversion++;
    }
}

static void put_macro(const struct wtri_tdf *tdf, const struct wtri_tdf_tracepoint *point,
                      size_t site, struct wtri_text *out)
{
    const bool is_assertion = point->type == WTRI_OMR_TYPE_ASSERT;
    struct wtri_omr_template template;
    wtri_omr_template_translate(wtri_tdf_template(point), &template);
    const size_t parameters = !is_assertion    ? count_operands(&template)
                              : point->has_env ? 0
                                               : wtri_tdf_parameters(point->text);
    wtri_text_printf(out, "#if UT_TRACE_OVERHEAD >= %u\n", point->overhead);
    put_signature(point, parameters, out);
    if (is_assertion) {
        wtri_text_printf(out, " WTR_TDF_ASSERT_(&ut_%s_sites[%zu], %s, (%s))\n", tdf->module, site,
                         point->has_env ? "thr" : "0", point->text);
    } else {
        wtri_text_printf(out, " WTR_TDF_HIT_(&ut_%s_sites[%zu], %zu, (", tdf->module, site,
                         parameters);
        put_operands(&template, out);
        wtri_text_printf(out, "(void)%s))\n", point->has_env ? "(thr)" : "0");
    }
    if (point->has_test)
        wtri_text_printf(out, "#define TrcEnabled_%s (wtr_enabled_(&ut_%s_sites[%zu]) != 0)\n",
                         point->symbol, tdf->module, site);
    wtri_text_string(out, "#else\n");
    put_signature(point, parameters, out);
    wtri_text_string(out, " do {} while (0)\n");
    if (point->has_test)
        wtri_text_printf(out, "#define TrcEnabled_%s 0\n", point->symbol);
    wtri_text_string(out, "#endif\n\n");
}

/* If two tracepoints share a symbol, the later one gets the macro. */
static bool is_superseded(const struct wtri_tdf *tdf, size_t number)
{
    for (size_t later = number + 1; later < wtri_tdf_count(tdf); later++)
        if (!wtri_tdf_at(tdf, later)->is_obsolete &&
            strcmp(wtri_tdf_at(tdf, later)->symbol, wtri_tdf_at(tdf, number)->symbol) == 0)
            return true;
    return false;
}

static void put_banner(const struct wtri_tdf *tdf, struct wtri_text *out)
{
    wtri_text_printf(out,
                     "/* Module %s, as `wraptrace gen` made it. Change its .tdf file instead. */\n",
                     tdf->module);
}

void wtri_tdf_write_header(const struct wtri_tdf *tdf, struct wtri_text *out)
{
    const char *const module = tdf->module;
    char capitals[256] = "";
    for (size_t i = 0; module[i] && i < sizeof capitals - 1; i++)
        capitals[i] =
            (char)(module[i] >= 'a' && module[i] <= 'z' ? module[i] - 'a' + 'A' : module[i]);
    put_banner(tdf, out);
    wtri_text_printf(out, "#ifndef UTE_%s_MODULE_HEADER\n#define UTE_%s_MODULE_HEADER\n\n",
                     capitals, capitals);
    wtri_text_string(
        out, "#if __has_include(\"ute_module.h\")\n#include \"ute_module.h\"\n"
             "#define WTR_TDF_HAS_OMR_TYPES_\n#endif\n"
             "#include <wraptrace/tdf_module.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    wtri_text_printf(out, "extern wtr_site ut_%s_sites[];\nvoid ut_%s_register(int is_loaded);\n",
                     module, module);
    wtri_text_printf(out, "extern UtModuleInfo %s_UtModuleInfo;\n", module);
    wtri_text_printf(out, REGISTER ";\n" DEREGISTER ";\n", module, module);
    wtri_text_string(out, "#ifdef __cplusplus\n}\n#endif\n\n");
    wtri_text_printf(out,
                     "#ifndef UT_MODULE_INFO\n#define UT_MODULE_INFO "
                     "(*wtr_tdf_loaded_(&%s_UtModuleInfo))\n#endif\n\n",
                     module);
    for (int is_loaded = 1; is_loaded >= 0; is_loaded--) {
        const char *const word = is_loaded ? "LOADED" : "UNLOADED";
        wtri_text_printf(
            out, "#define UT_%s_MODULE_%s(intf) WTR_TDF_REGISTER_(ut_%s_register, %d, intf)\n",
            capitals, word, module, is_loaded);
        wtri_text_printf(
            out, "#undef UT_MODULE_%s\n#define UT_MODULE_%s(intf) UT_%s_MODULE_%s(intf)\n\n", word,
            word, capitals, word);
    }
    for (size_t number = 0, site = 0; number < wtri_tdf_count(tdf); number++) {
        const struct wtri_tdf_tracepoint *const point = wtri_tdf_at(tdf, number);
        if (!point->is_obsolete && !is_superseded(tdf, number))
            put_macro(tdf, point, site, out);
        site += !point->is_obsolete;
    }
    wtri_text_string(out, "#endif\n");
}

/* Prints the WTR_TYPE_ letter of each operand. */
static void put_types(const struct wtri_template *parsed, struct wtri_text *out)
{
    for (const struct wtri_conversion *conversion = parsed->conversions;
         conversion < parsed->conversions + parsed->count; conversion++)
        wtri_text_string(out, conversion->precision == WTRI_STAR      ? "is"
                              : conversion->type == WTRI_TYPE_STRING  ? "s"
                              : conversion->type == WTRI_TYPE_DOUBLE  ? "d"
                              : wtri_conversion_size(conversion) == 8 ? "l"
                                                                      : "i");
}

static void put_site(const struct wtri_tdf *tdf, size_t number, struct wtri_text *out)
{
    const struct wtri_tdf_tracepoint *const point = wtri_tdf_at(tdf, number);
    const struct wtri_omr_type *const type = &wtri_omr_types[point->type];
    struct wtri_omr_template template;
    wtri_omr_template_translate(wtri_tdf_template(point), &template);
    wtri_text_printf(out, "    WTR_TDF_SITE_(%d, %u, %u, \"%s\", \"%s\", ", type->kind,
                     tdf->is_auxiliary ? 0 : point->level, point->line, tdf->module, point->symbol);
    put_literal(point->groups, out);
    if (*type->group)
        wtri_text_printf(out, " \"%s%s\"", *point->groups ? "," : "", type->group);
    wtri_text_string(out, ", ");
    put_literal(file_name(tdf), out);
    wtri_text_string(out, ",\n                  ");
    put_literal(template.format, out);
    wtri_text_printf(out, ", \"%u,%zu\", \"", point->type, number);
    put_types(&template.parsed, out);
    wtri_text_string(out, "\"),\n");
}

/* Prints `before`, the name and `after` for each submodule. */
static void put_submodules(const struct wtri_tdf *tdf, const char *before, const char *after,
                           struct wtri_text *out)
{
    for (const char *at = tdf->submodules; at && *(at += strspn(at, ", \t"));
         at += strcspn(at, ", \t"))
        wtri_text_printf(out, "%s%.*s%s", before, (int)strcspn(at, ", \t"), at, after);
}

/* What code written for OMR's tracegen uses to load a module, besides the macros. */
static void put_omr_registration(const char *module, struct wtri_text *out)
{
    wtri_text_printf(out, "static char name[] = \"%s\";\n", module);
    wtri_text_printf(out, "static wtr_tdf_module_ module = {{8}, ut_%s_register};\n", module);
    wtri_text_printf(out, "UtModuleInfo %s_UtModuleInfo = WTR_TDF_MODULE_INFO_(name, module);\n\n",
                     module);
    wtri_text_printf(
        out,
        REGISTER
        "\n{\n    (void)intf;\n    (void)container;\n    ut_%s_register(1);\n    return 0;\n}\n\n",
        module, module);
    wtri_text_printf(
        out, DEREGISTER "\n{\n    (void)intf;\n    ut_%s_register(0);\n    return 0;\n}\n\n",
        module, module);
}

void wtri_tdf_write_source(const struct wtri_tdf *tdf, struct wtri_text *out)
{
    const char *const module = tdf->module;
    const size_t count = count_sites(tdf);
    put_banner(tdf, out);
    wtri_text_printf(out, "#include \"ut_%s.h\"\n\n", module);
    put_omr_registration(module, out);
    wtri_text_printf(out,
                     "#ifdef WTR_DISABLE\n\nvoid ut_%s_register(int is_loaded)\n{\n    "
                     "(void)is_loaded;\n}\n\n#else\n\n",
                     module);
    wtri_text_printf(out, "wtr_site ut_%s_sites[%zu]%s", module, count ? count : 1,
                     count ? " = {\n" : "");
    for (size_t number = 0; number < wtri_tdf_count(tdf); number++)
        if (!wtri_tdf_at(tdf, number)->is_obsolete)
            put_site(tdf, number, out);
    wtri_text_string(out, count ? "};\n\n" : ";\n\n");
    put_submodules(tdf, "WTR_TDF_SUBMODULE_ void ut_", "_register(int is_loaded);\n\n", out);
    wtri_text_printf(out, "void ut_%s_register(int is_loaded)\n{\n", module);
    wtri_text_printf(out, "    wtr_tdf_register_(ut_%s_sites, %zu, is_loaded);\n", module, count);
    wtri_text_printf(
        out, "    %s_UtModuleInfo.intf = is_loaded ? wtr_tdf_interface()->module : WTR_NULL_;\n",
        module);
    put_submodules(tdf, "    wtr_tdf_register_submodule_(ut_", "_register, is_loaded);\n", out);
    wtri_text_string(
        out, "}\n\n__attribute__((destructor(101))) WTR_UNTRACED_ static void forget(void)\n{\n");
    wtri_text_printf(out, "    wtr_tdf_forget_(ut_%s_sites, %zu);\n}\n\n#endif\n", module, count);
}

void wtri_tdf_write_messages(const struct wtri_tdf *tdf, struct wtri_text *out)
{
    for (size_t number = 0; number < wtri_tdf_count(tdf); number++) {
        const struct wtri_tdf_tracepoint *const point = wtri_tdf_at(tdf, number);
        wtri_text_printf(out, "%s.%zu %u %u %u N %s \"%s%s\"\n", tdf->module, number, point->type,
                         point->overhead, point->level, point->symbol,
                         wtri_omr_types[point->type].marks, wtri_tdf_template(point));
    }
}
