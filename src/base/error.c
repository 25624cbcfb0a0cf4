#include "base/error.h"

#include <errno.h>

GQuark ct_error_quark(void)
{
    return g_quark_from_static_string("clocktick");
}

bool ct_fail(GError **error, CtErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(CT_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool ct_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ct_fail(error, CT_ERROR_SYSTEM, "%s: %s", what, g_strerror(cause));
}
