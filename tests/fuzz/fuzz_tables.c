/* An input is three files of the kernel's event tables, each ended by a form feed, or else an archive. What
 * imports is then listed, explained and encoded. */
#include <string.h>

#include "base/cursor.h"
#include "events/catalogue/catalogue.h"
#include "events/catalogue/metric.h"
#include "events/kernel_tables/import.h"
#include "events/resolve/spec_list.h"
#include "events/spec.h"
#include "support.h"

#define MODEL "chip"

enum {
    ENTRIES_TRIED = 4,
};

static const char *write_tables(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"tree/x86/mapfile.csv", "tree/x86/standard.json",
                                        "tree/x86/" MODEL "/events.json"};
    if (size == 0 || data[size - 1] != '\f')
        return fuzz_write("archive", data, size);
    CtCursor input = ct_cursor(data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        CtCursor text = fuzz_take_piece(&input, "\f");
        fuzz_write(names[i], text.data, text.size);
    }
    return fuzz_path("tree");
}

static void use_entry(const CtEntry *entry)
{
    GError *error = NULL;
    if (entry->is_metric) {
        g_autoptr(CtMetric) metric =
            ct_metric_from_name(entry->name, &(CtMetricScope){.cpu = MODEL, .literals = "smt_on=1"}, &error);
        fuzz_check(metric, &error);
    } else {
        g_autoptr(GPtrArray) specs =
            ct_event_specs_parse_for(MODEL, (const char *const[]){entry->name, NULL}, &error);
        fuzz_check(specs, &error);
    }
    if (g_ascii_isalpha(*entry->name) && !strchr(entry->name, ' '))
        fuzz_command("explain %s --cpu " MODEL, entry->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    GError *error = NULL;
    CtImportCounts counts;
    if (!fuzz_check(ct_import_tables(write_tables(data, size), &counts, &error), &error))
        return 0;
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(NULL);
    g_assert(catalogue);
    const CtModel *model = ct_catalogue_model(catalogue, MODEL, &error);
    if (!fuzz_check(model, &error))
        return 0;
    g_autoptr(GPtrArray) entries = ct_catalogue_list(catalogue, model);
    for (guint i = 0, tried = 0; i < entries->len && tried < ENTRIES_TRIED; i++) {
        const CtEntry *entry = entries->pdata[i];
        if (entry->source == CT_SOURCE_KERNEL_TABLES) {
            use_entry(entry);
            tried++;
        }
    }
    fuzz_command("events --cpu " MODEL);
    return 0;
}
