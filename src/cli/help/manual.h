/* What is said of one command, gathered from its option tables. --help, the man pages and docs/commands.md
 * are three ways to print it. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "render/style.h"

typedef struct {
    char *spelling;         /* "-o, --output"; or the name of a command */
    const char *value_name; /* or NULL */
    const char *help;
    const char *heading; /* of the group that it starts, which may be ""; NULL within a group */
} CtManualEntry;

typedef struct {
    char *name; /* "clocktick record" */
    const char *summary;
    const char *usage;    /* a line for each form, without the name */
    const char *examples; /* indented lines */
    const char *statuses;
    const char *topic; /* the page of docs/ that says more, or NULL */
    GArray *entries;   /* of CtManualEntry */
} CtManual;

/* For NULL it is that of clocktick as a whole, whose entries are the commands. */
CtManual *ct_manual_of(const CtCommand *command);
CtManual *ct_manual_of_vtl(void);
void ct_manual_free(CtManual *manual);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtManual, ct_manual_free)

/* For prose on standard output: as wide as the terminal, up to what is easy to read. */
CtStyle ct_manual_style(void);

/* To standard output. */
void ct_manual_print_help(const CtManual *manual);

/* docs/commands.md. */
void ct_manuals_print_markdown(FILE *out);

/* clocktick.1, vtl.1 and a clocktick-COMMAND.1 for each command. */
bool ct_manuals_write_man_pages(const char *folder, GError **error);
