/* Names phases after the functions that set them apart. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct CtLabeller CtLabeller;

/* With `for_keys`, its labels are those that results store the user's names under, and must never change. */
CtLabeller *ct_labeller_new(bool for_keys);
void ct_labeller_free(CtLabeller *labeller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLabeller, ct_labeller_free)

/* The function `name` did `weight` of work in a piece of the run, whose index is below CT_PIECE_LIMIT. */
void ct_labeller_add(CtLabeller *labeller, guint piece, const char *name, bool in_library, double weight);

/* A different label for each of `count` phases, given each piece's phase. The caller frees the list. */
char **ct_labeller_labels(const CtLabeller *labeller, const guint *phase_of_piece, guint count);
