#include "render/page_file.h"

#include "render/gzip.h"
#include "render/table.h"

/* Made by page/bundle.py. */
extern const unsigned char ct_page_start[], ct_page_end[];

char *ct_page_around(const char *json, GByteArray *bulk)
{
    g_byte_array_prepend(bulk, (const guint8 *)json, strlen(json) + 1);
    g_autoptr(GBytes) packed = ct_gzip(bulk->data, bulk->len);
    g_autofree char *base64 = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    return g_strconcat((const char *)ct_page_start, base64, ct_page_end, NULL);
}

void ct_page_write_lines(CtDocument *document, const char *name, const GPtrArray *lines)
{
    ct_document_open(document, name, '[');
    for (guint i = 0; i < lines->len; i++)
        ct_document_text(document, NULL, lines->pdata[i]);
    ct_document_close(document, ']');
}

void ct_page_write_table(CtDocument *document, const CtTable *table, guint top)
{
    ct_render_table(table, &(CtStyle){CT_FORMAT_JSON, .top = top, .top_was_set = true},
                    ct_document_member(document, "table"));
    ct_document_number(document, "rowCount", table->rows->len);
    ct_document_open(document, "keys", '[');
    for (guint i = 0; i < table->headings->len; i++)
        if (!ct_table_heading(table, i)->not_in_text)
            ct_document_text(document, NULL, ct_table_heading(table, i)->name);
    ct_document_close(document, ']');
    ct_document_open(document, "shown", '[');
    for (guint i = 0; i < table->columns->len; i++)
        if (!ct_table_column(table, i)->not_in_text)
            ct_document_text(document, NULL, ct_table_column(table, i)->name);
    ct_document_close(document, ']');
}
