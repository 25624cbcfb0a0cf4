/* The clocktick command that a line of vtl stands for: what is printed is what is parsed and run. */
#pragma once

#include "cli/command.h"

typedef struct {
    const CtCommand *command;
    GPtrArray *words;       /* from the command's name on */
    CtArguments *arguments; /* once it is parsed */
} CtEquivalent;

CtEquivalent ct_equivalent_start(const CtCommand *command);
void ct_equivalent_clear(CtEquivalent *equivalent);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtEquivalent, ct_equivalent_clear)

/* Copies the words. */
void ct_equivalent_add(CtEquivalent *equivalent, ...) G_GNUC_NULL_TERMINATED;

/* To standard error. */
void ct_equivalent_say(const CtEquivalent *equivalent);

/* Says it, and sets `arguments`. */
bool ct_equivalent_parse(CtEquivalent *equivalent, GError **error);
