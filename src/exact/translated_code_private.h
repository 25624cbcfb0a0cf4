/* What the files that implement translated_code.h share. */
#pragma once

#include "exact/translated_code_types.h"

typedef struct {
    CtId location;
    uint16_t extent; /* 0 until the block is known to be a single stretch of instructions */
    bool is_edge;
    CtId last; /* the location of its last instruction, once that has been asked for */
} CtKnownCounter;

struct CtTranslatedCode {
    const CtTranslatedCodeServices *services;
    CtTranslatedCode *parent;
    int32_t pid;
    CtSpaceHeader header;
    CtExtent journal;  /* the extent that is being read */
    uint32_t position; /* among its records */
    bool is_damaged;
    GArray *modules; /* CtLoadedImage, after the parent's */
    CtLoadedImage generated;
    const CtImage *named_image; /* the latest fragment's, which the next two describe */
    uint32_t image_feature;
    bool image_waits;
    GPtrArray *chunks;       /* of the journal, which hold the translations */
    GPtrArray *translations; /* CtTranslationRecord, in the order of both their counters and their code */
    GArray *locations;       /* a CtKnownCounter for each counter */
    CtCounterTraits *traits;
    GHashTable *corrections; /* by thread slot */
    GHashTable *paths;       /* likewise, a GQueue of CtPathRecords */
};

/* The image that a module's code came from, or that of generated code. */
CtLoadedImage ct_translated_code_origin(CtTranslatedCode *code, uint32_t module);

void ct_translated_code_note_obstacle(CtTranslatedCode *code, CtObstacle obstacle, uint32_t module,
                                      uint64_t address);

/* The last translation whose member at `field` is at most `value`, or NULL. */
const CtTranslationRecord *ct_translated_code_find_translation(const CtTranslatedCode *code, size_t field,
                                                               uint32_t value);

/* These two look in its ancestors too, and give NULL if the counter is not known. */
const CtFragmentRecord *ct_translated_code_fragment(const CtTranslatedCode *code, uint32_t block);
CtKnownCounter *ct_translated_code_known(const CtTranslatedCode *code, uint32_t counter);

/* The instruction that holds the byte at `offset` from a block's start. Past the fragment's last instruction,
 * that one stands in for the next. */
CtId ct_translated_code_locate(CtTranslatedCode *code, const CtFragmentRecord *fragment, uint32_t block,
                               size_t offset);
