/* The portable archive's setup.so, which the launcher has the loader run before main. */
#define _GNU_SOURCE
#include <nss.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "launcher.h"

__attribute__((constructor)) static void set_up(void)
{
    environ = (char **)getauxval(AT_ENVIRONMENT);
    /* The other sources of names are modules of the system's C library. */
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}
