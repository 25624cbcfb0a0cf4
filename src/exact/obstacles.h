/* Tells the user what could not be counted, and what to do about it. */
#pragma once

#include "collect/session/session.h"
#include "exact/protocol.h"

/* Leaves a note and, if something ran uncounted, marks the run as partial. `subject` is a program's path, or
 * an address and its module. */
void ct_obstacle_note(const CtSessionParts *parts, CtObstacle obstacle, const char *subject);

/* Likewise for what the runtime had no shared memory for. */
void ct_obstacle_note_loss(const CtSessionParts *parts);

/* Says why the command was not started, and returns false. */
bool ct_obstacle_refuse(CtObstacle obstacle, const char *program, GError **error);
