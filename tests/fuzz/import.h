/* Whatever imports must give a result that opens, and that is not damaged itself. */
#pragma once

#include <string.h>
#include <unistd.h>

#include "import/input.h"
#include "result/reader.h"
#include "support.h"

typedef bool Importer(const CtInput *input, CtWriter *writer, GError **error);

static void ignore_measurements(const CtMeasurement *measurements G_GNUC_UNUSED, size_t count G_GNUC_UNUSED,
                                void *data G_GNUC_UNUSED)
{
}

static void read_back(const char *path)
{
    g_autoptr(CtResult) result = ct_result_open(path, NULL);
    g_assert(result);
    for (CtId event = 1; event <= ct_result_count(result, CT_EVENTS); event++)
        ct_result_scan(result, event, 0, G_MAXUINT64, ignore_measurements, NULL);
    const GPtrArray *notes = ct_result_notes(result);
    for (guint i = 0; i < notes->len; i++)
        g_assert(!g_str_has_prefix(notes->pdata[i], path));
}

/* The bytes are passed as they are, not through a file, so that a read past their end is seen. */
static void fuzz_import(Importer *import, const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(parts, g_bytes_new_static(data, size));
    CtInput input = {&(CtImport){.symfs = fuzz_path("symfs/")}, "input", .parts = parts};
    const char *path = fuzz_path("imported.ctk");
    GError *error = NULL;
    CtWriter *writer = ct_writer_new(path, &error);
    bool imported = fuzz_check(import(&input, writer, &error) && ct_writer_publish(writer, &error), &error);
    ct_writer_free(writer);
    if (imported) {
        read_back(path);
        fuzz_command("report %s --by thread,cpu,socket,module", path);
        unlink(path);
    }
}
