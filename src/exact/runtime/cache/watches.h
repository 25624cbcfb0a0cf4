/* The addresses at which a thread enters the runtime: those of the functions that the recorder has listed
 * (CtWatchedFunction), which are numbered from 1. The block at such an address starts with a CT_LINK_WATCH,
 * and no region holds it. Callers hold the lock, except where it says so. */
#pragma once

#include "exact/runtime/base/context.h"

/* Looks for the functions in a file, of which the bytes from `offset` are being mapped from `start` to `end`.
 */
void ct_watches_find(int descriptor, uint64_t file_size, uint64_t offset, uint64_t start, uint64_t end,
                     uint32_t module);

/* The function's number, or 0. */
unsigned ct_watch_at(uint64_t address, uint32_t module);

/* A signal may send a thread that has passed a watch back to the address. These two make sure that each call
 * is seen once. The first needs no lock, and says whether the thread is at a new call. `resume` is where it
 * goes on. The second is for a thread that a signal has found at `host`, before a block's first instruction.
 */
bool ct_watch_pass(CtContext *context, uint32_t resume);
void ct_watch_interrupt(CtContext *context, uint64_t host, const CtMachine *machine);
