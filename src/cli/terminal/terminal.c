#include "cli/terminal/terminal.h"

#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    NARROWEST_TERMINAL = 40,
};

unsigned ct_terminal_width(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return 0;
    return MAX(size.ws_col, NARROWEST_TERMINAL);
}

static bool takes_escape_codes(FILE *out)
{
    return isatty(fileno(out)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool ct_terminal_has_colour(FILE *out)
{
    return takes_escape_codes(out) && !*(g_getenv("NO_COLOR") ?: "");
}

bool ct_terminal_takes_progress(void)
{
    if (!takes_escape_codes(stderr))
        return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}
