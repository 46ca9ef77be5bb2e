/* Loads a module in the ways that OMR's and OpenJ9's own libraries do. It is valid C99 and C++11.
 */
#include "ut_stock.h"

#include "ut_odd.h" /* UT_MODULE_INFO stays that of the first */

#include <stdio.h>

static void take(int count)
{
    Trc_stock_Take(NULL, count, stock_UtModuleInfo.intf ? "loaded" : "unloaded");
}

static void other_engine_init(void *env, UtModuleInfo *info)
{
    (void)env;
    printf("%.*s has %d tracepoints\n", info->namelength, info->name, info->count);
}

int main(void)
{
    UtInterface *const ours = wtr_tdf_interface();
    UtModuleInterface other = *ours->module;
    other.TraceInit = other_engine_init;
    take(0);
    ours->module->TraceInit(NULL, &stock_UtModuleInfo);
    take(1);
    ours->module->TraceTerm(NULL, &UT_MODULE_INFO);
    take(0);
    other.TraceInit(NULL, &UT_MODULE_INFO);
    take(2);
    int failures = deregisterstockWithTrace(ours);
    take(0);
    failures += registerstockWithTrace(ours, NULL);
    take(3);
    UT_STOCK_MODULE_UNLOADED(ours);
    return failures || stock_UtModuleInfo.intf || odd_UtModuleInfo.intf;
}
