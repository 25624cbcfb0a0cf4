/* VTune's ITT finds its collector only through the environment. The variable is set only for a command that
 * seems to need it, since other programs should see no difference. */
#pragma once

#include <stdbool.h>

#define CT_ITT_VARIABLE "INTEL_LIBITTNOTIFY64"

/* Whether the program, or one that an early argument names, holds ITT or links to it. */
bool ct_command_uses_itt(char *const *command);
