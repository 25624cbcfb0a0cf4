/* What a program can say of itself. include/clocktick.h and clocktick.f90 have the same numbers, and programs
 * that were built with them must keep working: append only. */
#pragma once

typedef enum {
    CT_MARKER_NONE,
    CT_MARKER_BEGIN,
    CT_MARKER_END,
    CT_MARKER_PAUSE,
    CT_MARKER_RESUME,
} CtMarkerAction;

enum {
    CT_MARKER_NAME_LIMIT = 112, /* bytes. The rest of a name is ignored */
};
