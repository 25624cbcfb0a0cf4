/* Goes through a run's wall-clock, with the class of each measurement. */
#pragma once

#include "analysis/parallel/classifier.h"

/* `value` nanoseconds of one thread, spread evenly from `from` to `to`. */
typedef struct {
    const CtMeasurement *measurement;
    CtStackClass class;
    CtStackEnd stack_end; /* of the stack that gave the class */
    uint64_t from;
    uint64_t to;
} CtThreadTime;

/* How many of them lie between two times within it. */
static inline double ct_thread_time_within(const CtThreadTime *time, uint64_t from, uint64_t to)
{
    return (double)time->measurement->value * ((double)(to - from) / (double)(time->to - time->from));
}

typedef void CtThreadTimeVisitor(const CtThreadTime *time, void *data);

/* Time without a stack, such as an ordinary user's in the kernel, is judged by the thread's measurements
 * around it. */
void ct_wall_scan(CtClassifier *classifier, CtResult *result, CtId event, CtThreadTimeVisitor *visit,
                  void *data);
