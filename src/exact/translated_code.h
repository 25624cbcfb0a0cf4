/* The code that one address space has translated, as its journal tells it. */
#pragma once

#include "exact/extra_counts.h"
#include "exact/translated_code_types.h"

/* Counted by reference. `journal` is the first extent, and `parent` is that of header->parent, or NULL.
 * `services` must outlive it. */
CtTranslatedCode *ct_translated_code_new(const CtTranslatedCodeServices *services, CtExtent journal,
                                         const CtSpaceHeader *header, CtTranslatedCode *parent);
CtTranslatedCode *ct_translated_code_ref(CtTranslatedCode *code);
void ct_translated_code_unref(CtTranslatedCode *code);

/* Takes in what has been added to the journal. `pid` is a process that has this address space. */
void ct_translated_code_update(CtTranslatedCode *code, int32_t pid);

/* Gives back what is left of the journal, once the address space is gone. */
void ct_translated_code_end(CtTranslatedCode *code);

uint32_t ct_translated_code_counter_count(const CtTranslatedCode *code);

const CtCounterTraits *ct_translated_code_traits(const CtTranslatedCode *code);

/* An array of the CtCorrectionRecords of that thread's slot since the last call, or NULL. The caller frees
 * it. */
GArray *ct_translated_code_take_corrections(CtTranslatedCode *code, uint32_t thread);

/* Moves the CtPathRecords of that thread's slot that are from before `time` to `paths`, which owns them. */
void ct_translated_code_take_paths(CtTranslatedCode *code, uint32_t thread, uint64_t time, GPtrArray *paths);

/* The location of a block's first or last instruction, or 0 if the block is not known. */
CtId ct_translated_code_first_location(CtTranslatedCode *code, uint32_t block);
CtId ct_translated_code_last_location(CtTranslatedCode *code, uint32_t block);

/* Likewise, of the one that starts at `offset`. */
CtId ct_translated_code_location(CtTranslatedCode *code, uint32_t block, uint32_t offset);

/* What the counter counts if that is an indirect branch, and otherwise NULL. */
const CtEdgeRecord *ct_translated_code_edge(const CtTranslatedCode *code, uint32_t counter);

/* Instructions that lie in one function or, with an `extent` of 0, one instruction and its extra amounts. */
typedef struct {
    CtId location;
    uint32_t extent;
    int amounts[CT_EXTRA_COUNT];
} CtBlockPart;

enum {
    CT_BLOCK_PART_LIMIT = 256,
};

/* Describes the bytes `from` to `to` of a block, where UINT_MAX is its end, and returns how many parts.
 */
size_t ct_translated_code_describe(CtTranslatedCode *code, uint32_t block, unsigned from, unsigned to,
                                   CtBlockPart parts[CT_BLOCK_PART_LIMIT]);

/* The counter of idle lanes for the group that holds `*offset` of a block, or CT_NO_BLOCK. The offset becomes
 * one into the group. */
uint32_t ct_translated_code_find_lanes(const CtTranslatedCode *code, uint32_t block, uint32_t *offset);

/* Whether the kernel, entered from `address`, is working for the translator. */
bool ct_translated_code_is_overhead(const CtTranslatedCode *code, uint64_t address);

/* The location that a sample at `address` belongs to, or 0 if that is neither translated code nor the
 * runtime. It adds the sample's flags to `flags`. */
CtId ct_translated_code_sample_location(CtTranslatedCode *code, uint64_t address, uint32_t *flags);
