/* The account of a thread that is known only from observations. */
#pragma once

#include "collect/wall/account.h"

/* `first` is the thread's first observation, which was made at `time`, and is still to be observed. */
CtAccount *ct_polled_account_new(CtAccounts *accounts, pid_t pid, pid_t tid, uint64_t time,
                                 const CtThreadObservation *first);
