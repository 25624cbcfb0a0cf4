#include "analysis/annotate/annotation.h"

#include <math.h>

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
