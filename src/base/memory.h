/* Tells whether the limits on memory leave room, and makes fresh memory cheap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether `size` more bytes could be allocated now. */
bool ct_memory_has_room(size_t size);

/* Keeps large blocks out of the heap, where a table that doubles would leave its old room in memory. */
void ct_memory_map_large_blocks(void);

/* Backs the next part of the heap with huge pages, where the system gives them on request and no limit is
 * set. A view otherwise spends a tenth of its time on page faults. Call it before any thread is started. */
void ct_memory_use_huge_pages(void);
