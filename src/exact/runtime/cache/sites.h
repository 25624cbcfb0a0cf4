/* Numbers the indirect calls and jumps, so that each has landing pads of its own, which count. Callers hold
 * the lock.
 *
 * A site looks a target up by its address plus the site's number. So among the pads that share an entry of
 * the table, the target alone says which site a pad belongs to. */
#pragma once

#include "exact/runtime/cache/links.h"

enum {
    CT_NO_SITE = 0, /* a look-up that counts nothing */
};

typedef struct {
    uint32_t block; /* that ends with it */
    bool is_jump;
    bool is_switch; /* it has jumped from within a frame, so it is no tail call */
} CtSite;

/* Blocks must come in order. CT_NO_SITE once the numbers have run out. */
unsigned ct_site_add(uint32_t block, bool is_jump);
unsigned ct_site_of_block(uint32_t block);
CtSite *ct_site(unsigned site);

/* What stands for the address of that site's CT_ENTRY_PAD for `target`. */
static inline uint64_t ct_site_key(unsigned site, uint64_t target)
{
    return target + site + ((uint64_t)site << 48);
}

static inline CtCacheEntry *ct_site_find_pad(unsigned site, uint64_t target)
{
    return ct_entry_find(ct_site_key(site, target), CT_ENTRY_PAD);
}
