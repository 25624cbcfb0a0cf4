#include "analysis/annotate/hot_spots.h"

#include "analysis/code/code.h"
#include "base/order.h"

static int compare_lines(const void *left, const void *right)
{
    const CtHotLine *a = left, *b = right;
    return CT_COMPARE(b->heat, a->heat);
}

GArray *ct_hot_lines(const CtAnnotation *annotation)
{
    GArray *lines = g_array_new(false, false, sizeof(CtHotLine));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* each line's index, from 1 */
    for (guint l = 0; l < annotation->listings->len; l++) {
        const CtListing *listing = annotation->listings->pdata[l];
        for (int i = 0; i < listing->count; i++) {
            const CtListingEntry *entry = &listing->entries[i];
            CtHotLine hot = {entry->call_site ? entry->call_site : entry->source,
                             ct_annotation_heat(annotation, entry)};
            if (!hot.line || hot.heat <= 0)
                continue;
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, hot.line));
            if (place)
                g_array_index(lines, CtHotLine, place - 1).heat += hot.heat;
            else
                g_hash_table_insert(places, (void *)hot.line,
                                    GUINT_TO_POINTER(g_array_append_val(lines, hot)->len));
        }
    }
    g_array_sort(lines, compare_lines);
    return lines;
}

static void describe_loop(CtHotLoop *loop)
{
    bool has_scalar_flops = false;
    for (int i = 0; i < loop->listing->count; i++) {
        const CtListingEntry *entry = &loop->listing->entries[i];
        if (entry->loop != loop->head)
            continue;
        if (loop->instructions++ == 0)
            loop->first = i;
        loop->last = i;
        CtWork work;
        if (ct_instruction_classify(loop->listing->arch, entry->bytes, entry->length, &work) &&
            work.flops > 0) {
            loop->arithmetic = MAX(loop->arithmetic, work.class);
            loop->is_scalable |= work.scalable;
            has_scalar_flops |= work.class == CT_CLASS_SCALAR_FP;
        }
    }
    loop->is_partly_scalar = has_scalar_flops && loop->arithmetic != CT_CLASS_SCALAR_FP;
}

CtHotLoop ct_hottest_loop(const CtAnnotation *annotation)
{
    CtHotLoop hottest = {.arithmetic = CT_CLASS_INTEGER};
    for (guint l = 0; l < annotation->listings->len; l++) {
        const CtListing *listing = annotation->listings->pdata[l];
        g_autofree double *heats = g_new0(double, listing->count);
        for (int i = 0; i < listing->count; i++) {
            int head = listing->entries[i].loop;
            if (head == CT_CODE_NOWHERE)
                continue;
            heats[head] += ct_annotation_heat(annotation, &listing->entries[i]);
            if (heats[head] > hottest.heat) {
                hottest.listing = listing;
                hottest.head = head;
                hottest.heat = heats[head];
            }
        }
    }
    if (hottest.listing)
        describe_loop(&hottest);
    return hottest;
}

static int compare_heats(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return CT_COMPARE(b, a);
}

double ct_heat_of_top(const CtAnnotation *annotation, uint64_t count)
{
    g_autoptr(GArray) heats = g_array_new(false, false, sizeof(double));
    for (guint l = 0; l < annotation->listings->len; l++) {
        const CtListing *listing = annotation->listings->pdata[l];
        for (int i = 0; i < listing->count; i++) {
            double heat = ct_annotation_heat(annotation, &listing->entries[i]);
            if (heat > 0)
                g_array_append_val(heats, heat);
        }
    }
    g_array_sort(heats, compare_heats);
    return heats->len > 0 ? g_array_index(heats, double, CLAMP(count, 1, heats->len) - 1) : 0;
}
