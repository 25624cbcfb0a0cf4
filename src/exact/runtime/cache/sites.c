#include "exact/runtime/cache/sites.h"

#include "base/order.h"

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
    unsigned site = CT_PARTITION_POINT(i, newest, sites[i + 1].block <= block);
    return sites[site].block == block ? site : CT_NO_SITE;
}

CtSite *ct_site(unsigned site)
{
    return &sites[site];
}
