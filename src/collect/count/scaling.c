#include "collect/count/scaling.h"

#include <math.h>

#include "base/clock.h"

/* Over less than this, an interval's own rate is noisier than the rate of the run so far. */
static const uint64_t ENOUGH_RUNNING = CT_NS_PER_MS;

bool ct_scaling_advance(CtScaling *scaling, const CtPerfReading *reading, int64_t *count)
{
    uint64_t missed = reading->enabled > reading->running ? reading->enabled - reading->running : 0;
    if (reading->running == 0 && missed > 0)
        return false;
    uint64_t running = reading->running - scaling->last.running;
    *count = (int64_t)(reading->count - scaling->last.count);
    if (missed > scaling->made_up) {
        double rate =
            running >= ENOUGH_RUNNING ? (double)*count / running : (double)reading->count / reading->running;
        *count += llround(rate * (missed - scaling->made_up));
        scaling->made_up = missed;
    }
    scaling->last = *reading;
    return true;
}
