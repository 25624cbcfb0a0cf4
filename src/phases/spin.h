/* Recognises the code in which OpenMP and MPI runtimes wait without sleeping. How much of it runs depends on
 * timing and not on the program, so it is kept out of phases and of the instruction mix. */
#pragma once

#include "result/model.h"

#define CT_SPIN_LABEL "spin-wait"

typedef enum {
    CT_SPINS_NEVER,
    CT_SPINS_IF_ITS_CALLER_DOES,
    CT_SPINS_IF_IT_PAUSES, /* ask ct_code_pauses */
    CT_SPINS_ALWAYS,
} CtSpinRule;

/* By data/waiting.ini. Any thread may call. */
CtSpinRule ct_spin_rule(const char *module_path, const char *function_name);

/* Whether the code holds the instruction that a spinning loop uses to ease off: `pause`, or Arm's `yield`. */
bool ct_code_pauses(CtArch arch, const uint8_t *code, size_t size);
