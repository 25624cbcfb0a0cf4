/* Tells the user what could not be counted, and what to do about it. */
#pragma once

#include <glib.h>

#include "exact/protocol.h"

/* `subject` is a program's path, or an address and its module. */
void ct_obstacle_note(GPtrArray *notes, CtObstacle obstacle, const char *subject);
