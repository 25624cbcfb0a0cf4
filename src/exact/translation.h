/* The journal's records of translated code.
 *
 * Code is first translated in fragments, where every block has a counter, and is known by that counter's
 * number. Hot blocks are translated again in regions, which have fewer counters (counter_plan.h). Both say
 * what state the program is in at every byte, for signals and for samples. */
#pragma once

#include "exact/counter_plan.h"
#include "exact/pieces.h"
#include "exact/protocol.h"

/* How every kind of record starts. */
typedef struct {
    CtJournalRecord record;
    uint32_t host; /* from the start of the cache */
    uint32_t first_counter;
    uint64_t counter_count : 16;
    uint64_t pieces_size : 24;
    uint64_t pieces_at : 24; /* from the start of the record */
} CtTranslationRecord;

/* Instructions that run together. Blocks of no instructions may follow one, and stand for parts of it:
 * first the `rep` instruction that ends it, to count its iterations, and then each group of instructions that
 * share a mask, to count the lanes that are masked off. */
typedef struct {
    uint16_t offset; /* from the fragment's address */
    uint16_t size;
    uint16_t instructions;
} CtFragmentBlock;

/* Consecutive blocks. A CtFragmentBlock for each counter follows, then the pieces and the program's bytes. */
typedef struct {
    CtTranslationRecord translation;
    uint64_t address;
    uint32_t module; /* or 0 */
    uint32_t code_size;
} CtFragmentRecord;

/* Where a thread is, in the program and in the counter plan. On the way from one block to the next, `address`
 * is that of the next, `size` is 0, and `block` may be either. */
typedef struct {
    uint64_t address;
    uint32_t block;
    uint32_t size : 14;
    uint32_t vertex : 10;
    uint32_t call : 8; /* the innermost CtInlinedCall that is under way */
} CtPosition;

/* A call that a region makes without an entry on the shadow stack. Number 0 stands for none. */
typedef struct {
    uint32_t block; /* that ends with it, or the counter of its edge */
    uint16_t caller;
    uint16_t depth; /* from 1 */
} CtInlinedCall;

/* Its CtPositions follow, then its CtVertexes, a CtCountedEdge for each counter, its CtInlinedCalls if paths
 * are sampled, and the pieces. */
typedef struct {
    CtTranslationRecord translation;
    uint32_t position_count;
    uint16_t vertex_count;
    uint16_t call_count;
} CtRegionRecord;

/* The landing pad of one indirect call or jump, for one of its targets. Its pieces follow. It has one
 * counter, which counter plans name as if it were a block's. */
typedef struct {
    CtTranslationRecord translation;
    uint64_t address; /* of the target */
    uint32_t from;    /* the block that ends with the branch */
    uint32_t to;      /* a block that starts at the target */
} CtEdgeRecord;

static inline const uint8_t *ct_translation_pieces(const CtTranslationRecord *translation)
{
    return (const uint8_t *)translation + translation->pieces_at;
}

static inline const CtFragmentBlock *ct_fragment_blocks(const CtFragmentRecord *fragment)
{
    return (const CtFragmentBlock *)(fragment + 1);
}

static inline const uint8_t *ct_fragment_code(const CtFragmentRecord *fragment)
{
    const CtTranslationRecord *translation = &fragment->translation;
    return ct_translation_pieces(translation) + translation->pieces_size;
}

static inline const CtPosition *ct_region_positions(const CtRegionRecord *region)
{
    return (const CtPosition *)(region + 1);
}

/* It is empty for all but regions, since the others count everything. */
static inline CtCounterPlan ct_translation_plan(const CtTranslationRecord *translation)
{
    if (translation->record.kind != CT_JOURNAL_REGION)
        return (CtCounterPlan){0};
    const CtRegionRecord *region = (const CtRegionRecord *)translation;
    const CtVertex *vertices = (const CtVertex *)(ct_region_positions(region) + region->position_count);
    const CtCountedEdge *edges = (const CtCountedEdge *)(vertices + region->vertex_count);
    return (CtCounterPlan){vertices, region->vertex_count, edges, translation->counter_count};
}

static inline const CtInlinedCall *ct_translation_calls(const CtTranslationRecord *translation)
{
    CtCounterPlan plan = ct_translation_plan(translation);
    return plan.edges ? (const CtInlinedCall *)(plan.edges + plan.edge_count) : NULL;
}

static inline uint32_t ct_translation_position_count(const CtTranslationRecord *translation)
{
    bool is_region = translation->record.kind == CT_JOURNAL_REGION;
    return is_region ? ((const CtRegionRecord *)translation)->position_count : translation->counter_count;
}

static inline CtPosition ct_translation_position(const CtTranslationRecord *translation, unsigned index)
{
    if (translation->record.kind == CT_JOURNAL_REGION)
        return ct_region_positions((const CtRegionRecord *)translation)[index];
    const CtEdgeRecord *edge = (const CtEdgeRecord *)translation;
    if (translation->record.kind == CT_JOURNAL_EDGE)
        return (CtPosition){edge->address, edge->to};
    const CtFragmentRecord *fragment = (const CtFragmentRecord *)translation;
    const CtFragmentBlock *block = &ct_fragment_blocks(fragment)[index];
    return (CtPosition){fragment->address + block->offset, translation->first_counter + index, block->size};
}

/* The piece at `host`, with its offset advanced to there. Its length is 0 if `host` is past the end. */
static inline CtPiece ct_translation_piece_at(const CtTranslationRecord *translation, uint32_t host)
{
    return ct_pieces_find(ct_translation_pieces(translation), translation->pieces_size,
                          host - translation->host);
}
