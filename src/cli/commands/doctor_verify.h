/* `doctor --verify`: whether each event that the analyses use counts true here. */
#pragma once

#include <glib.h>

#include "render/style.h"

/* Prints the table, with `machine` as its title or, outside text, its first note. Returns the exit status. */
int ct_doctor_verify(const char *machine, const CtStyle *style, GError **error);
