/* Steps from a frame to its caller's, remembering what it learns of each address. One thread at a time may
 * call. The images must outlive the unwinder, and what it returns lasts as long as it does. */
#pragma once

#include "symbols/unwind_point.h"

typedef struct CtUnwinder CtUnwinder;

/* NULL if stacks cannot be unwound on that architecture. */
CtUnwinder *ct_unwinder_new(CtArch arch);
void ct_unwinder_free(CtUnwinder *unwinder);

const CtUnwindArch *ct_unwinder_arch(const CtUnwinder *unwinder);

/* For use while a thread is held. From now on symbols and DWARF are loaded only by ct_unwinder_load_deferred.
 * An answer that needed them is void, as ct_unwinder_has_deferred tells, and points may lack their routine.
 */
void ct_unwinder_defer_loading(CtUnwinder *unwinder);
bool ct_unwinder_has_deferred(const CtUnwinder *unwinder);
void ct_unwinder_load_deferred(CtUnwinder *unwinder);

/* NULL if the frame is not in executable memory. */
CtUnwindPoint *ct_unwinder_locate(CtUnwinder *unwinder, CtSpace *space, const CtUnwindFrame *frame);

/* Turns `frame`, which stands at `point`, into its caller's, and returns where that stands. Where there are
 * no tables it tries the usual frame shapes. NULL if there is no caller in executable memory; `frame` is then
 * changed only if a return address was found. */
CtUnwindPoint *ct_unwinder_step(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                CtStackMemory *memory, CtUnwindFrame *frame);

/* Whether a call instruction ends at `point`. A JIT's code is taken on trust. */
bool ct_unwind_point_is_call(CtUnwindPoint *point);

/* If the return address just after `point` marks the start of a fiber's stack, where it points; or NULL. */
CtUnwindPoint *ct_unwinder_fiber_start(CtUnwinder *unwinder, CtUnwindPoint *point);
