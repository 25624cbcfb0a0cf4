/* The one error type. Library code fills a GError and returns; only cli/ prints it. A message is a whole
 * explanation for the user: what was refused, why, and the way forward. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CT_ERROR (ct_error_quark())

typedef enum {
    CT_ERROR_USAGE,       /* the command line is wrong: an option, event, formula or key */
    CT_ERROR_INPUT,       /* a file is missing, damaged or past a limit */
    CT_ERROR_SYSTEM,      /* a system call or library failed */
    CT_ERROR_UNAVAILABLE, /* this machine or this user cannot do it */
} CtErrorCode;

GQuark ct_error_quark(void);

/* Sets `error` and returns false, for `return ct_fail(...)`. */
bool ct_fail(GError **error, CtErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* As ct_fail with CT_ERROR_SYSTEM, with the text of the current errno after a colon. */
bool ct_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
