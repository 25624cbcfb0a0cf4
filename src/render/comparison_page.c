#include "render/comparison_page.h"

#include "base/error.h"
#include "render/page_file.h"

enum {
    ROW_LIMIT = 2000,
};

char *ct_comparison_page(const CtTable *table, const GPtrArray *others, const char *selection, GError **error)
{
    g_autofree char *json = NULL;
    size_t size = 0;
    CtDocument document = {open_memstream(&json, &size)};
    if (!document.out) {
        ct_fail_errno(error, "cannot write the page");
        return NULL;
    }
    ct_document_open(&document, NULL, '{');
    ct_document_open(&document, "comparison", '{');
    ct_page_write_lines(&document, "title", table->title);
    ct_document_text(&document, "selection", selection);
    ct_document_text(&document, "sortedBy", ct_table_column(table, table->sort_column)->name);
    ct_document_open(&document, "reports", '[');
    for (guint i = 0; i <= others->len; i++) {
        ct_document_open(&document, NULL, '{');
        ct_page_write_table(&document, i == 0 ? table : others->pdata[i - 1], ROW_LIMIT);
        ct_document_close(&document, '}');
    }
    ct_document_close(&document, ']');
    ct_document_close(&document, '}');
    ct_document_close(&document, '}');
    fclose(document.out);
    g_autoptr(GByteArray) bulk = g_byte_array_new();
    return ct_page_around(json, bulk);
}
