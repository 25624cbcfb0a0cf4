/* The library routines of data/routines.ini. Any thread may call. */
#pragma once

#include <stdbool.h>

typedef enum {
    CT_ROUTINE_MATH,
    CT_ROUTINE_ALLOCATION,
    CT_ROUTINE_COPYING,
    CT_ROUTINE_NONE,
} CtRoutineKind;

/* Of what a call names: "exp@plt". A version for vectors is none. */
CtRoutineKind ct_routine_called(const char *name);

/* Whose work a function does, or every function of the module with that base name. */
CtRoutineKind ct_routine_served(const char *function);
CtRoutineKind ct_routine_of_module(const char *module);

/* Whether the module's nameless code may be memcpy. */
bool ct_routine_may_be_nameless(const char *module);

double ct_routine_least_instructions(CtRoutineKind kind);
