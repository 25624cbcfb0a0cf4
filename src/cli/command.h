/* What a command is: its help, its options and its function. commands.c lists them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CT_DEFAULT_RESULT "clocktick.ctk"

/* As a value_name, it makes an option take every word up to the next option. */
#define CT_SEVERAL_FILES "FILE..."

typedef struct {
    const char *name;       /* without the dashes */
    char letter;            /* or 0 */
    const char *value_name; /* NULL if it takes no value */
    const char *help;       /* NULL hides it: for another tool's spelling */
} CtOption;

typedef struct CtArguments CtArguments;

enum {
    CT_OPTION_GROUP_LIMIT = 7,
    CT_IMPLIED_LIMIT = 2,
};

typedef struct CtCommand {
    const char *name;
    const char *alias;
    const char *summary;
    const char *usage; /* what follows the name */
    const char *examples;
    const char *topic;                                  /* the page of docs/ that says more */
    const char *statuses;                               /* to exit with, if they are not the usual ones */
    const CtOption *options[CT_OPTION_GROUP_LIMIT + 1]; /* tables that end with {0} */
    /* Its options end at the first operand, and it fails with 125 to keep clear of the program's status. */
    bool runs_program;
    const char *implied[CT_IMPLIED_LIMIT]; /* flags that count as given */
    const struct CtCommand *with_program;  /* takes its place where the line has a `--`; or NULL */
    /* Returns the exit status. If it sets `error`, main prints that, and chooses the status unless this
     * returned one above zero. */
    int (*run)(const CtArguments *arguments, GError **error);
} CtCommand;

/* Whether help and completion show it. Of two options with one name, the command has the first. */
bool ct_command_shows(const CtCommand *command, const CtOption *option);

/* NULL on misuse. The arguments borrow from `argv`, whose first element is the command's name. */
CtArguments *ct_arguments_parse(const CtCommand *command, int argc, char **argv, GError **error);
void ct_arguments_free(CtArguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtArguments, ct_arguments_free)

/* As if it had been given last. `value` is borrowed. */
void ct_arguments_add(CtArguments *arguments, const char *name, const char *value);

/* Options go by their long names. One that the command does not have counts as not given. */
bool ct_arguments_has(const CtArguments *arguments, const char *name);

/* The last value given, or `fallback`. */
const char *ct_arguments_value(const CtArguments *arguments, const char *name, const char *fallback);

/* Every value given, and the operands. Both end with NULL. */
char *const *ct_arguments_values(const CtArguments *arguments, const char *name);
char *const *ct_arguments_operands(const CtArguments *arguments);

/* False if one of the option's values is not a folder. */
bool ct_arguments_check_folders(const CtArguments *arguments, const char *name, GError **error);

/* These leave the output alone if the option was not given. A count may be written 1e6, 1M or 1,000,000;
 * seconds may end in s, ms or m; `choices` ends with NULL. */
bool ct_arguments_count(const CtArguments *arguments, const char *name, uint64_t least, uint64_t most,
                        uint64_t *count, GError **error);
bool ct_arguments_seconds(const CtArguments *arguments, const char *name, double *seconds, GError **error);
bool ct_arguments_choice(const CtArguments *arguments, const char *name, const char *const *choices,
                         int *index, GError **error);
