/* Gets the file of the second pool from the recorder. */
#pragma once

#include "exact/protocol.h"

/* A descriptor that closes on exec, or -1. */
int ct_pool_file_fetch(uint64_t name, uint64_t key);
