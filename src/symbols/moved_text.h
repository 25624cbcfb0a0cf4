/* To put its code on huge pages, a process copies it to anonymous memory at the same addresses. The kernel
 * then knows of no file there, but the code is still the file's. */
#pragma once

#include "symbols/images.h"
#include "symbols/space.h"

/* Puts `image` where `raw` is, except where that holds a copy of a file's code. */
void ct_space_map_keeping_text(CtSpace *space, CtImages *images, const CtRawMapping *raw, CtImage *image);
