#include "exact/runtime/cache/sites.h"

static CtSite sites[CT_PAD_TABLE_SIZE];
static unsigned newest;

unsigned ct_site_add(uint32_t block, bool is_jump)
{
    if (newest + 1 == CT_PAD_TABLE_SIZE)
        return CT_NO_SITE;
    sites[++newest] = (CtSite){block, is_jump};
    return newest;
}

unsigned ct_site_of_block(uint32_t block)
{
    unsigned low = CT_NO_SITE;
    for (unsigned high = newest + 1; high - low > 1;) {
        unsigned middle = (low + high) / 2;
        *(sites[middle].block <= block ? &low : &high) = middle;
    }
    return sites[low].block == block ? low : CT_NO_SITE;
}

CtSite *ct_site(unsigned site)
{
    return &sites[site];
}
