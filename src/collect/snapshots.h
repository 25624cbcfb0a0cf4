/* Reads whole stacks on behalf of an unwinder that is not keeping up, as while it loads its first symbols:
 * by the time it came to read them itself, a short program would be gone. One thread at a time may call. */
#pragma once

#include "collect/records.h"

typedef struct CtSnapshots CtSnapshots;

CtSnapshots *ct_snapshots_new(void);
void ct_snapshots_free(CtSnapshots *snapshots);

/* If the sample's thread is due for one, points the sample at a snapshot, which lasts until the next call. */
void ct_snapshots_take(CtSnapshots *snapshots, bool is_behind, CtRecord *sample);

void ct_snapshots_forget(CtSnapshots *snapshots, int32_t tid);
