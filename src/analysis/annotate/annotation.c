#include "analysis/annotate/annotation.h"

#include <math.h>

#include "base/notes.h"

void ct_annotation_free(CtAnnotation *annotation)
{
    g_ptr_array_unref(annotation->listings);
    g_hash_table_unref(annotation->lines);
    ct_table_free(annotation->table);
    g_clear_pointer(&annotation->loops, ct_table_free);
    g_free(annotation);
}

double ct_annotation_heat(const CtAnnotation *annotation, const CtListingEntry *entry)
{
    if (!entry->row || annotation->table->columns->len == 0)
        return 0;
    double value = entry->row->cells[annotation->table->sort_column].value;
    return isfinite(value) ? value : 0;
}

const char *ct_annotation_spell(const CtAnnotation *annotation, const CtListing *listing,
                                const CtListingEntry *entry)
{
    if (entry->length == 0)
        return NULL;
    g_autofree char *text = ct_instruction_text(listing->arch, entry->bytes, entry->length, entry->address,
                                                annotation->syntax, entry->operand)
                                ?: g_strdup_printf(".byte   0x%02x", entry->bytes[0]);
    if (g_str_has_prefix(text, CT_UNKNOWN_WORD))
        ct_notes_add(annotation->table->notes, "The code shown as " CT_UNKNOWN_WORD " has no spelling. %s",
                     ct_instruction_text_problem(listing->arch)
                         ?: "It is data, or a rare instruction of a recent extension.");
    return ct_table_text(annotation->table, text).text;
}
