#include "report/counters.h"

#include "export/fields.h"

#include <errno.h>

static double number_of(const struct wtri_value *value)
{
    const wtr_arg_type type = wtri_value_type(&value->conversion);
    return type == WTR_ARG_DOUBLE ? (double)wtri_value_real(value)
           : type == WTR_ARG_INT  ? (double)(int64_t)value->word
                                  : (double)value->word;
}

static void add_value(struct wtri_counter_column *column, double value)
{
    column->min = column->count > 0 && column->min < value ? column->min : value;
    column->max = column->count > 0 && column->max > value ? column->max : value;
    column->last = value;
    column->count++;
}

int wtri_counters_add(struct wtri_counters *counters, const struct wtri_step *step, size_t column)
{
    struct wtri_fields quantities;
    quantities.count = 0;
    wtri_fields_add_quantities(&quantities, step->record);
    for (size_t i = 0; i < quantities.count; i++) {
        const char *const name = quantities.items[i].name;
        struct {
            const void *process, *display;
            char argument[WTRI_NAME_SIZE];
        } key = {step->track->process, step->info->display, ""};
        const size_t length = strnlen(name, sizeof key.argument);
        const size_t size = 2 * sizeof(void *) + length;
        memcpy(key.argument, name, length);
        struct wtri_counter *counter = wtri_table_find(&counters->counters, &key, size);
        if (!counter && counters->counters.count == WTRI_COUNTERS_MAX) {
            counters->left_out++;
            continue;
        }
        if (!counter &&
            !(counter = wtri_table_add(&counters->counters, &key, size, sizeof *counter)))
            return -ENOMEM;
        counter->process = step->track->process;
        counter->title = step->info->display->title;
        counter->argument = name;
        add_value(&counter->columns[column], number_of(&quantities.items[i].value));
    }
    return 0;
}
