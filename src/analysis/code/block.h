/* The instructions behind an exact count, from the code bytes in the result. */
#pragma once

#include "isa/classify.h"
#include "result/reader.h"

typedef struct {
    uint64_t address;
    uint32_t count; /* 1, or all the rest of the block from an instruction that does not decode */
    bool decoded;
    CtWork work;
} CtBlockInstruction;

typedef struct {
    GArray *instructions; /* CtBlockInstruction, of the block last read */
    CtId location;
    uint32_t extent;
} CtBlockReader;

/* Serves one result. */
CtBlockReader ct_block_reader(void);
void ct_block_reader_clear(CtBlockReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtBlockReader, ct_block_reader_clear)

/* Costs nothing if it is the same block again. */
void ct_block_reader_read(CtBlockReader *reader, CtResult *result, CtId location, uint32_t extent);

/* Whether its last instruction does. */
bool ct_block_calls_or_returns(CtResult *result, CtId location, uint32_t extent);

/* False if the code is not stored or does not decode. */
bool ct_classify_at(CtResult *result, CtId function, uint64_t address, CtWork *work);
