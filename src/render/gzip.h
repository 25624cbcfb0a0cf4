#pragma once

#include <glib.h>

/* The bytes in gzip's format. The caller frees them. */
GBytes *ct_gzip(const void *data, size_t size);
