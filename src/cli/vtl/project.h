/* The activities and results of the working directory:
 *
 *     vtl-results/a1/activity          the command line that defined it
 *     vtl-results/a1/r2/result.ctk     an ordinary result
 *
 * A number is claimed by making its folder, so several vtl may run at once. */
#pragma once

#include "cli/vtl/line.h"

/* With a `result` of 0 it is the activity itself. */
typedef struct {
    unsigned activity;
    unsigned result;
} CtVtlId;

/* "a1" or "a1::r2", and the path of a result's file. The caller frees them. */
char *ct_vtl_id_text(CtVtlId id);
char *ct_vtl_result_path(CtVtlId id);

/* Arrays of CtVtlId in order of number, which the caller frees. */
GArray *ct_vtl_activities(void);
GArray *ct_vtl_results(CtVtlId activity);

/* `name` is ACTIVITY or ACTIVITY::r2, where ACTIVITY is a1 or the name that it was given; of several with
 * one name, the newest. NULL means the newest of all. */
bool ct_vtl_find(const char *name, CtVtlId *id, GError **error);

/* The same, but an activity stands for its latest result, and NULL for the latest of all. */
bool ct_vtl_find_result(const char *name, CtVtlId *id, GError **error);

bool ct_vtl_add_activity(const CtVtlLine *definition, CtVtlId *id, GError **error);
CtVtlLine *ct_vtl_definition(CtVtlId id, GError **error);

/* Sets `id->result` to the next number, and makes its folder. */
bool ct_vtl_add_result(CtVtlId *id, GError **error);

/* Removes only what vtl wrote, and fails if that leaves something in the folder. */
bool ct_vtl_remove(CtVtlId id, GError **error);
