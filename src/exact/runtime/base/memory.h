/* Where the runtime's own memory lies. Address space counts against `ulimit -v` even if it is only reserved,
 * so none is. Each table has a place of its own in a stretch that the kernel does not hand out, and grows
 * there without moving. None of it is written to a core file. */
#pragma once

#include "exact/runtime/base/system.h"

typedef enum {
    CT_PLACE_CONTROL,
    CT_PLACE_PROGRAM_FILE,
    CT_PLACE_JOURNAL,
    CT_PLACE_OTHER_JOURNAL,
    CT_PLACE_MAPPINGS,
    CT_PLACE_INDEX,
    CT_PLACE_ENTRIES,
    CT_PLACE_LINKS,
    CT_PLACE_TRANSLATIONS,
    CT_PLACE_COUNTERS,
    CT_PLACE_DEPENDENCIES,
    CT_PLACE_HEAT,
    CT_PLACE_RECORDS,
    CT_PLACE_WATCHES,
    CT_PLACE_INSTRUCTIONS,
    CT_PLACE_FIRST_INSTRUCTIONS,
    CT_PLACE_LOOPS,
    CT_PLACE_LAST_LEVEL,
    CT_PLACE_DATA_MAP,
    CT_PLACE_DATA_ORIGINS,
    CT_PLACE_COUNT,
} CtMemoryPlace;

enum {
    CT_PLACE_SIZE = 256 << 20,
};

/* Memory that grows in place. */
typedef struct {
    void *start;
    size_t limit;
    int protection;
    bool is_reserved; /* its whole range is the runtime's already */
    size_t size;
} CtArena;

extern const char ct_runtime_start[] __asm__("__ehdr_start");
extern const char ct_runtime_code_end[] __asm__("_etext");
extern const char ct_runtime_end[] __asm__("_end");

void ct_memory_init(void);

void *ct_place(CtMemoryPlace place);
CtArena ct_arena_at(CtMemoryPlace place);

/* A place for each thread, by any number from 0. */
void *ct_thread_place(unsigned number);

/* Finds up to `*size` bytes that 32 bits reach from the runtime and the libraries, and says how many. NULL
 * on failure. */
void *ct_place_near_code(size_t *size, bool *is_reserved);

/* Maps zeros at `address` or gives a negated errno, which is -EEXIST if something is there. */
long ct_map_private(void *address, size_t size, int protection);

/* Makes sure that the first `size` bytes can be used. */
bool ct_arena_grow(CtArena *arena, size_t size);

/* Puts a copy that no file is behind in the place of some readable pages. */
bool ct_detach_from_file(uint64_t start, uint64_t end, int protection);

/* Says that a mapping elsewhere is the runtime's too. */
void ct_memory_claim(const void *start, size_t size);
bool ct_memory_is_ours(uint64_t address);
