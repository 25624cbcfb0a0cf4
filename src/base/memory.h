/* Tells whether the limits on memory leave room. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether `size` more bytes could be allocated now. */
bool ct_memory_has_room(size_t size);
