/* The state of the program at every byte of translated code, and how a record stores it.
 *
 * A large program has millions of pieces, and each is much like the one before. So a piece is stored as its
 * length, a byte that says how it differs, and whatever that byte has no room for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CT_PIECE_COPIED = 1 << 0,    /* the program's own bytes: the offset advances with the address */
    CT_PIECE_COUNTED = 1 << 1,   /* the whole block has been counted */
    CT_PIECE_PUSHED = 1 << 2,    /* a call has moved the stack pointer */
    CT_PIECE_LOOKING = 1 << 3,   /* an indirect branch is done, and its target is in r11 */
    CT_PIECE_TAKEN = 1 << 4,     /* the block's closing `loop` or `jrcxz` has jumped */
    CT_PIECE_REPEATING = 1 << 5, /* a `rep` instruction's iterations are yet to be counted */
    CT_PIECE_SYSCALL = 1 << 6,   /* rcx should hold the address after the block */
    CT_PIECE_CARRYING = 1 << 7,  /* if the zero flag is set, a counter's low byte has wrapped */
};

enum {
    CT_LONGEST_PIECE = 127,
    CT_PACKED_PIECE_LIMIT = 8, /* bytes */
};

/* A stretch of translated code, and the state of the program anywhere in it: just before the instruction at
 * `offset` from a position. */
typedef struct __attribute__((packed, aligned(2))) {
    uint32_t length : 7;
    uint32_t has_lanes : 1; /* a group's idle lanes have been counted, and some of it has yet to run */
    uint32_t position : 12; /* in a fragment, each block is one */
    uint32_t offset : 12;
    uint8_t spilled; /* the registers whose values are in the thread's context: see CT_SPILL */
    uint8_t flags;
} CtPiece;

/* The second byte. What follows it takes two bytes each, in this order. */
enum {
    CT_PACKED_STEP = 3,        /* added to the position; with all these bits, the position follows */
    CT_PACKED_OFFSET = 1 << 2, /* it follows, since it is not where the last piece ended or a new 0 */
    CT_PACKED_STATE = 1 << 3,  /* `spilled` and `flags` follow. Otherwise `spilled` is as it was */
    CT_PACKED_FLAGS_SHIFT = 4, /* and the flags fit in the rest of this byte */
};

static inline unsigned ct_piece_end_offset(const CtPiece *piece)
{
    return piece->offset + (piece->flags & CT_PIECE_COPIED ? piece->length : 0);
}

static inline uint8_t *ct_pieces_put(uint8_t *at, unsigned value)
{
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
    return at + 2;
}

/* Returns how many bytes it wrote. */
static inline size_t ct_pieces_pack(const CtPiece *pieces, size_t count, uint8_t *packed)
{
    uint8_t *at = packed;
    CtPiece last = {0};
    for (const CtPiece *piece = pieces; piece < pieces + count; last = *piece++) {
        uint8_t *start = at;
        at += 2;
        unsigned step = piece->position - last.position;
        unsigned form = step < CT_PACKED_STEP ? step : CT_PACKED_STEP;
        if (form == CT_PACKED_STEP)
            at = ct_pieces_put(at, piece->position);
        if (piece->offset != (step ? 0 : ct_piece_end_offset(&last))) {
            form |= CT_PACKED_OFFSET;
            at = ct_pieces_put(at, piece->offset);
        }
        if (piece->spilled != last.spilled || piece->flags >> CT_PACKED_FLAGS_SHIFT) {
            form |= CT_PACKED_STATE;
            at = ct_pieces_put(at, piece->spilled | piece->flags << 8);
        }
        start[0] = piece->length | piece->has_lanes << 7;
        start[1] = (uint8_t)(form | piece->flags << CT_PACKED_FLAGS_SHIFT);
    }
    return at - packed;
}

/* Gives 0 at the end, which is `*left` bytes on. */
static inline unsigned ct_pieces_take(const uint8_t **at, size_t *left)
{
    if (*left < 2)
        return 0;
    *at += 2;
    *left -= 2;
    return (*at)[-2] | (*at)[-1] << 8;
}

/* The piece that holds the byte at `distance` in the code, with its offset advanced to there. Its length is 0
 * if there is none. The packed bytes may be any. */
static inline CtPiece ct_pieces_find(const uint8_t *packed, size_t size, uint32_t distance)
{
    for (CtPiece piece = {0}; size >= 2; distance -= piece.length) {
        unsigned start = ct_pieces_take(&packed, &size), form = start >> 8, step = form & CT_PACKED_STEP;
        unsigned offset = step ? 0 : ct_piece_end_offset(&piece);
        piece.position = step == CT_PACKED_STEP ? ct_pieces_take(&packed, &size) : piece.position + step;
        piece.offset = form & CT_PACKED_OFFSET ? ct_pieces_take(&packed, &size) : offset;
        piece.flags = form >> CT_PACKED_FLAGS_SHIFT;
        if (form & CT_PACKED_STATE) {
            unsigned state = ct_pieces_take(&packed, &size);
            piece.spilled = (uint8_t)state;
            piece.flags = state >> 8;
        }
        piece.length = start & CT_LONGEST_PIECE;
        piece.has_lanes = start >> 7 & 1;
        if (distance < piece.length) {
            piece.offset += piece.flags & CT_PIECE_COPIED ? distance : 0;
            return piece;
        }
    }
    return (CtPiece){0};
}
