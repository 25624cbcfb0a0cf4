/* A shared library with markers of its own, in C or C++. */
#include <clocktick.h>

#include "work.h"

WORK(in_step_library)

#ifdef __cplusplus
extern "C"
#endif
    void
    call_library(long steps)
{
    clocktick_begin("library");
    in_step_library(steps);
    clocktick_end("library");
}
