/* What this user can measure on this machine, found by trying. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *subject;
    bool works;
    char *detail; /* how to use it, or why it does not work and what to change */
} CtFinding;

/* An array of CtFinding that owns their details. */
GArray *ct_doctor_run(void);
