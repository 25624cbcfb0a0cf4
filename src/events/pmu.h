/* This machine's PMUs, as sysfs describes them. CLOCKTICK_SYSFS in the environment stands in for /sys. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether the kernel drives the processor's own counters. */
bool ct_pmus_have_core(void);

/* "0-3,8" as an ascending array of int. NULL if it is not such a list. */
GArray *ct_cpu_list_parse(const char *text);
