/* The ways into translated code, and from one part of it to another. Callers hold the lock. */
#pragma once

#include "exact/runtime/base/context.h"
#include "exact/runtime/base/memory.h"

typedef enum {
    CT_ENTRY_PAD, /* where indirect jumps, calls and returns land */
    CT_ENTRY_BLOCK,
    CT_ENTRY_HOT, /* into a region. It takes the place of the blocks at its address */
    CT_ENTRY_REMOVED,
} CtEntryKind;

/* A place where translated code can be entered. */
typedef struct {
    uint64_t address;
    uint32_t host : 30;
    uint32_t kind : 2;
    uint32_t next;  /* in its hash bucket */
    uint32_t chain; /* the first incoming link, or the pad that this pad passes other targets to */
    union {
        uint32_t block;
        struct {
            int8_t pass_at;  /* from a pad to the operand of its jump to that next pad */
            uint8_t body_at; /* from a pad to its end */
        };
    };
} CtCacheEntry;

typedef enum {
    CT_LINK_BRANCH,
    CT_LINK_SYSCALL,  /* the runtime must see this call; the `syscall` instruction follows the jump */
    CT_LINK_STALE,    /* the block's bytes have changed */
    CT_LINK_INTERVAL, /* the thread's budget has run out; it goes on after the jump */
    CT_LINK_GUARD, /* an instruction that becomes a jump when its region is discarded, to drive threads out */
    CT_LINK_WATCH, /* a watched function is being called; it goes on after the jump */
    CT_LINK_TRACE, /* the trace is to be replayed; likewise */
} CtLinkKind;

/* A jump out of a block. It leads to a stub that enters the runtime, until its target has been translated. */
typedef struct {
    union {
        uint64_t target;
        struct { /* for CT_LINK_WATCH */
            uint64_t watched : 56;
            uint64_t function : 8;
        };
        struct { /* where the thread is, for CT_LINK_INTERVAL */
            uint32_t translation;
            uint16_t position;
            uint16_t counter; /* that charged, among the translation's */
        };
    };
    uint32_t operand; /* where its 32-bit distance is, in the cache */
    uint32_t next : 29;
    uint32_t kind : 3;
} CtLink;

/* How many entries and links there are. Those of one translation lie between two marks. */
typedef struct {
    uint32_t entries;
    uint32_t links;
} CtLinkMark;

enum {
    CT_PAD_TABLE_SIZE = 1 << 16,
};

/* `code` is the start of the cache. `pad_table` is filled in, and is indexed by a target's low 16 bits. */
bool ct_links_init(uint8_t *code, CtArena stubs);
void ct_links_use_table(uint64_t *pad_table);

/* For so many more of each. */
bool ct_links_make_room(size_t count);
CtLinkMark ct_links_mark(void);

/* No thread can reach the new entries until they are connected, or redirected to. */
void ct_links_add(const CtCacheEntry *entries, size_t entry_count, const CtLink *links, size_t link_count);

/* Sends threads to the entries from `first` on, in place of the earlier ones at their addresses. */
void ct_links_redirect(CtLinkMark first);
void ct_links_remove(CtLinkMark first, CtLinkMark end);

/* The newest entry of that kind, and the one before it. NULL if there is none. */
CtCacheEntry *ct_entry_find(uint64_t address, CtEntryKind kind);
CtCacheEntry *ct_entry_find_older(const CtCacheEntry *entry);

/* The hot entry if there is one, or else a block's. */
CtCacheEntry *ct_entry_find_best(uint64_t address);

/* Lets translated code reach `entry` by itself next time: through the link `exit`, or as a pad. */
void ct_entry_connect(CtCacheEntry *entry, uint32_t exit);

/* These two need no lock. */
const CtLink *ct_link_of_exit(uint32_t exit);
const CtLink *ct_link_of_stub(uint64_t address);
