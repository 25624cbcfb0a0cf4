#include "collect/session/outcome.h"

CtOutcome ct_outcome_join(const CtOutcome *earlier, const CtOutcome *later)
{
    CtOutcome joined = *later;
    joined.samples += earlier->samples;
    joined.seconds += earlier->seconds;
    bool both_exited = earlier->ending == CT_ENDED_BY_EXIT && later->ending == CT_ENDED_BY_EXIT;
    if (both_exited && earlier->exit_status > 0) {
        joined.exit_status = earlier->exit_status;
        joined.fatal_signal = earlier->fatal_signal;
    }
    return joined;
}
