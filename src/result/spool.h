/* Keeps bytes for later: in memory up to a limit, and past that in a nameless file in TMPDIR, as long as that
 * takes them. Private to result/. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct CtSpool CtSpool;

/* All zeros for no bytes. */
typedef struct {
    const void *memory; /* or NULL, with `offset` */
    uint64_t offset;
    size_t size;
} CtSpooled;

CtSpool *ct_spool_new(void);
void ct_spool_free(CtSpool *spool);

CtSpooled ct_spool_add(CtSpool *spool, const void *bytes, size_t size);

/* They must not outlive the spool. NULL if the file cannot be read. */
GBytes *ct_spool_read(const CtSpool *spool, const CtSpooled *spooled);
