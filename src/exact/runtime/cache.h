/* The translated code of an address space, which its threads share, and the ways from one part of it to
 * another. Nothing is ever reused, so a thread may finish discarded code in peace. Callers hold the lock. */
#pragma once

#include "exact/runtime/context.h"

typedef enum {
    CT_ENTRY_PAD, /* where indirect jumps, calls and returns land */
    CT_ENTRY_BLOCK,
} CtEntryKind;

/* A place where translated code can be entered. */
typedef struct {
    uint64_t address;
    uint32_t host;
    uint32_t next;  /* in its hash bucket */
    uint32_t chain; /* a block's first incoming link, or the pad that this pad passes other targets to */
    uint8_t kind;
    int8_t pass_at;  /* from a pad to the operand of its jump to that next pad */
    uint8_t body_at; /* from a pad to its end */
} CtEntry;

typedef enum {
    CT_LINK_BRANCH,
    CT_LINK_SYSCALL,  /* the runtime must see this call; the `syscall` instruction follows the jump */
    CT_LINK_STALE,    /* the block's bytes have changed */
    CT_LINK_INTERVAL, /* the thread's budget has run out; it goes on after the jump */
} CtLinkKind;

/* A jump out of a block. It leads to a stub that enters the runtime, until its target has been translated. */
typedef struct {
    uint64_t target;
    uint32_t operand; /* where its 32-bit distance is, in the cache */
    uint32_t next : 30;
    uint32_t kind : 2;
} CtLink;

/* A fragment that has been written at the cache's end. */
typedef struct {
    const CtFragmentRecord *record;
    uint32_t size;
    uint64_t low; /* the program's bytes that it depends on */
    uint64_t high;
    const CtEntry *entries;
    size_t entry_count;
    const CtLink *links;
    size_t link_count;
} CtTranslation;

enum {
    CT_FRAGMENT_ROOM = 1 << 17, /* more than any fragment's code or record takes */
    CT_PAD_TABLE_SIZE = 1 << 16,
};

/* Call it before mapping the program, so that the two end up within reach of each other. */
bool ct_cache_init(void);

/* Call it after: the table of pads needs a low address, of which the program has first choice. */
bool ct_cache_init_table(void);

/* Fills in where the cache lies and how much of it is used. */
void ct_cache_describe(CtSpaceHeader *header);

uint8_t *ct_cache_code(uint32_t host);

/* Where the next fragment goes, and its first block's number. False if the cache cannot grow. */
bool ct_cache_next(uint32_t *host, uint32_t *block);
void ct_cache_add(const CtTranslation *translation);

/* These two need no lock. The lengths are in instructions, by block. */
uint32_t ct_cache_block_count(void);
const uint8_t *ct_cache_block_lengths(void);

/* The 32-bit address of the table of pads, which the low 16 bits of a target index. */
uint32_t ct_cache_pad_table(void);

/* Where translated code can read `value`. A block may ask for one. */
const uint64_t *ct_cache_literal(uint64_t value);

CtEntry *ct_cache_find(uint64_t address, CtEntryKind kind);
const CtLink *ct_cache_link(uint32_t exit);

/* Lets translated code reach `entry` by itself next time: through the link `exit`, or as a pad. */
void ct_cache_connect(uint32_t exit, CtEntry *entry);

void ct_cache_discard(uint64_t start, uint64_t end);
void ct_cache_discard_at(uint32_t host);

/* Whether `address` is in translated code or a stub. It needs no lock. */
bool ct_cache_holds(uint64_t address);

/* The fragment and the piece at such an address. A stub is taken for the jump that led to it. */
const CtFragmentRecord *ct_cache_locate(uint64_t address, CtPiece *piece);
