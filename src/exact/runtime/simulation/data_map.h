/* Says whose each line of the program's memory is: a variable's, an allocation's or a stack's. The latest
 * claim on a line stands. Any thread may call at any time, unless it says otherwise. */
#pragma once

#include "exact/cache_protocol.h"
#include "exact/runtime/base/system.h"

/* The numbers of two origins. */
enum {
    CT_UNKNOWN_DATA,
    CT_STACK_DATA,
};

bool ct_data_map_init(void);

/* Gives its number, or CT_UNKNOWN_DATA if there is no room. The caller holds the lock. */
uint32_t ct_data_add(CtDataOrigin origin);
CtDataOrigin ct_data_origin(uint32_t data);

void ct_data_claim(uint64_t start, uint64_t size, uint32_t data);

uint32_t ct_data_at(uint64_t line);
