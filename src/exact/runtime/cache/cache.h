/* The translated code of an address space, which its threads share. Nothing is ever reused, so a thread may
 * finish discarded code in peace. Callers hold the lock. */
#pragma once

#include "exact/runtime/cache/dependencies.h"
#include "exact/runtime/cache/links.h"
#include "exact/translation.h"

enum {
    /* More than any one translation takes. */
    CT_TRANSLATION_BYTES = 192 << 10, /* of code, or of its record */
    CT_TRANSLATION_ITEMS = 2048,      /* counters, entries, links or literals */
    /* An indirect branch in a fragment keeps its latest targets, in a history that some others share. */
    CT_HISTORY_LENGTH = 32,
    CT_HISTORY_COUNT = 2048,
};

typedef enum {
    CT_COUNTS_BLOCK,
    CT_COUNTS_FIXED_BLOCK, /* which no region can hold */
    CT_COUNTS_EDGE,
} CtCounterKind;

typedef struct {
    int16_t instructions; /* that one count stands for. An edge that skips some has a negative number */
    uint8_t kind;
} CtCounterUse;

/* Code that has been written at the cache's end. */
typedef struct {
    const CtTranslationRecord *record;
    uint32_t size;
    const CtDependencies *dependencies;
    const CtCounterUse *counters;
    const CtCacheEntry *entries;
    size_t entry_count;
    const CtLink *links;
    size_t link_count;
} CtTranslation;

/* Call it before mapping the program, so that the two end up within reach of each other. */
bool ct_cache_init(void);

/* Call it after: two tables need low addresses, of which the program has first choice. */
bool ct_cache_init_table(void);

/* Fills in where the cache lies and how much of it is used. */
void ct_cache_describe(CtSpaceHeader *header);

uint8_t *ct_cache_code(uint32_t host);

/* The number of the next translation, where it goes, and its first counter. False if the cache cannot grow.
 */
bool ct_cache_next(uint32_t *number, uint32_t *host, uint32_t *counter);
void ct_cache_add(const CtTranslation *translation);

/* These three need no lock. Regions mark no counters, so the groups that hold theirs have marks that stay. */
uint32_t ct_cache_counter_count(void);
const CtCounterUse *ct_cache_counters(void);
const uint8_t *ct_cache_marks(void);

/* For a fragment's counter that a region raises. */
void ct_cache_keep_marked(uint32_t counter);

/* It needs no lock. */
const CtTranslationRecord *ct_cache_translation(uint32_t number);

CtPosition ct_cache_block_position(uint32_t block);

/* Their addresses fit in 32 bits. */
const uint64_t *ct_cache_pad_table(void);
const uint64_t *ct_cache_history(uint32_t block);

/* Where translated code can read `value`. */
const uint64_t *ct_cache_literal(uint64_t value);

void ct_cache_discard(uint64_t start, uint64_t end);
void ct_cache_discard_at(uint32_t host);

/* Whether `address` is in translated code or a stub. It needs no lock. */
bool ct_cache_holds(uint64_t address);

/* Such an address from the start of the cache, and its translation and piece. A stub is taken for the jump
 * that led to it. */
uint32_t ct_cache_host(uint64_t address);
const CtTranslationRecord *ct_cache_locate(uint64_t address, CtPiece *piece);
