/* Shows the steps of base/step.h on a terminal, once they have taken a second. */
#pragma once

#include <glib.h>

/* For ct_steps_listen. */
void ct_busy_set(gboolean is_busy);

/* Takes the line off the screen, and keeps it off until released: around anything printed during a step. */
void ct_busy_hold(void);
void ct_busy_release(void);
