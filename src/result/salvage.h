/* Recovers the rows of a result whose end is cut off. Private to result/. */
#pragma once

#include "result/schema.h"

/* A temporary database of format `version` with each row that can still be read from `damaged`, whose file
 * has `size` bytes. NULL if no measurement can. */
sqlite3 *ct_salvage(sqlite3 *damaged, int version, uint64_t size);
