#include "analysis/code/block_records.h"

CtBlockRecords ct_block_records(const CtResult *result, size_t record_size)
{
    size_t stride = sizeof(CtBlockLink) + record_size;
    return (CtBlockRecords){g_new0(uint32_t, ct_result_count(result, CT_LOCATIONS) + 1),
                            g_array_new(FALSE, TRUE, stride), stride};
}

void ct_block_records_clear(CtBlockRecords *records)
{
    g_free(records->firsts);
    g_array_unref(records->records);
}

void *ct_block_records_add(CtBlockRecords *records, CtId location, uint32_t extent)
{
    guint index = records->records->len;
    CtBlockLink *link =
        (CtBlockLink *)(g_array_set_size(records->records, index + 1)->data + index * records->stride);
    *link = (CtBlockLink){extent, records->firsts[location]};
    records->firsts[location] = index + 1;
    return link + 1;
}
