/* Looks for other tools' markers in a command's program, and in those that its early arguments name. They
 * reach the recorder only through the environment, and other programs should see no difference there. */
#pragma once

#include <stdbool.h>

/* Whether one holds ITT or links to it. */
bool ct_command_uses_itt(char *const *command);

/* Whether one takes MPI_Pcontrol from a shared library, so that a preloaded one can stand in. */
bool ct_command_imports_pcontrol(char *const *command);
