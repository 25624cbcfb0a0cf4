/* The account of a thread whose every switch on and off a CPU is recorded. */
#pragma once

#include "collect/wall/account.h"

/* From `time` on the thread is in `state`: running, ready if it has just been created, or CT_STATE_NONE if
 * its next record will tell. */
CtAccount *ct_switched_account_new(CtAccounts *accounts, pid_t pid, pid_t tid, uint64_t time, CtState state);

/* `state` is as in a CT_RECORD_SWITCH. */
void ct_switched_account_switch(CtAccount *account, uint64_t time, CtState state);
