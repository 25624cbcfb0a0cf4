/* A process's executable memory: which image lies at each address. */
#pragma once

#include "symbols/image.h"

typedef struct CtSpace CtSpace;

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    CtImage *image; /* must outlive the space */
} CtMapping;

/* Where a process's address lies. The load bias is that address less this one. */
typedef struct {
    CtImage *image;
    uint64_t address; /* the image's own */
} CtPlace;

CtSpace *ct_space_new(void);
CtSpace *ct_space_copy(const CtSpace *space);
void ct_space_free(CtSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSpace, ct_space_free)

/* Replaces whatever was at those addresses. */
void ct_space_map(CtSpace *space, const CtMapping *mapping);

/* A CtMapping for each piece that lies between those addresses. The caller frees the array. */
GArray *ct_space_between(CtSpace *space, uint64_t start, uint64_t end);

/* Whether one mapping reaches from `low` up to `high`. */
bool ct_space_is_one_piece(CtSpace *space, uint64_t low, uint64_t high);

/* False if no executable memory is known at `address`. */
bool ct_space_resolve(CtSpace *space, uint64_t address, CtPlace *place);

/* Puts `to` wherever `from` is mapped. */
void ct_space_replace_image(CtSpace *space, const CtImage *from, CtImage *to);
