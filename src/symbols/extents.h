/* Where functions start and end according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbols/binary.h"

/* A sorted array of CtRange. */
GArray *ct_extents_read(const CtBinary *binary);
