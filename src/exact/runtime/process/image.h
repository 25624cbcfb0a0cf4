/* The runtime's own executable, which every program that is followed starts as. */
#pragma once

#include "exact/protocol.h"
#include "exact/runtime/base/system.h"

/* Keeps what is needed to execute it again. */
void ct_image_init(const CtHandover *handover);

/* The handover for the next program, without what is particular to that. */
CtHandover ct_image_handover(void);

/* Leaves none of its file mapped, which the kernel requires before it takes another as the executable. */
bool ct_image_detach(void);

/* Returns only on failure, with a negated errno. */
long ct_image_execute(const char **arguments, const char **environment);
