/* One thread's wall-clock time. This is the part that does not depend on how its states are timed: by the
 * kernel's records of switches (switched_account.h), or by its totals in /proc (polled_account.h).
 *
 * Times are nanoseconds from the start of the run. */
#pragma once

#include "collect/perf/records.h"
#include "collect/wall/time_pool.h"

typedef enum {
    CT_IN_KERNEL,
    CT_UNSAMPLED,
    CT_UNSEEN_WAIT,
    CT_UNKNOWN_PLACE_COUNT,
} CtUnknownPlace;

/* What the accounts of one run share. */
typedef struct {
    CtWallSites sites;
    uint64_t period;    /* of the samples of running threads */
    bool sees_kernel;   /* they fall in the kernel too */
    bool are_irregular; /* one may stand for any number of periods */
    uint64_t start;     /* of measuring */
    /* Asks for a thread that is much in line for a CPU or in the kernel to be held, so as to learn where. */
    void (*request_hold)(pid_t pid, pid_t tid, CtHoldReason reason, void *data);
    void *data;
    CtId locations[CT_UNKNOWN_PLACE_COUNT];
} CtAccounts;

enum {
    CT_WAIT_CLASSES = 32,
    CT_READY_CLASSES = 2,
};

typedef struct CtAccount CtAccount;

/* `site` is where the observation found the thread in a new wait or ready, or NULL. */
typedef struct {
    void (*observe)(CtAccount *account, uint64_t time, const CtThreadObservation *observation,
                    CtWallSite *site);
    void (*sample)(CtAccount *account, uint64_t time, uint64_t period); /* before it is charged */
    void (*catch_up)(CtAccount *account, uint64_t time, bool is_end);
    void (*clear)(CtAccount *account);
} CtAccountMethods;

struct CtAccount {
    const CtAccountMethods *methods;
    CtAccounts *accounts;
    pid_t pid, tid;
    uint64_t running;    /* that has not been charged yet */
    uint64_t charged;    /* when some last was */
    CtWallSite *sampled; /* its latest sample, or NULL */
    CtWallSite *latest;  /* where it was last found in any state, or NULL */
    CtWallSite *unknown[CT_UNKNOWN_PLACE_COUNT];
    bool has_run_unsampled;
    uint64_t in_kernel; /* all that has been charged without a sample */
    CtWallSite *call;   /* which gets such time until `call_until`; or NULL */
    uint64_t call_until;
    CtTimePool *waits[CT_WAIT_CLASSES]; /* each NULL until it is used */
    CtTimePool *ready[CT_READY_CLASSES];
};

/* Of `size` bytes, which start with the CtAccount and are otherwise zero. */
void *ct_account_new(size_t size, const CtAccountMethods *methods, CtAccounts *accounts, pid_t pid,
                     pid_t tid);
void ct_account_free(CtAccount *account);

void ct_account_sample(CtAccount *account, uint64_t time, uint64_t period, CtWallSite *site);

/* Writes what is due at `time`, or everything if the account ends there. */
void ct_account_flush(CtAccount *account, uint64_t time, bool is_end);

/* For the two kinds of account. */

/* Only while the thread is alive, as far as ingest knows. The second's site is the account's own. */
CtWallSite *ct_account_new_unknown(const CtAccount *account, CtUnknownPlace place, CtState state);
CtWallSite *ct_account_unknown(CtAccount *account, CtUnknownPlace place);

/* Charges the time running that its samples have left over by now. */
void ct_account_charge_excess(CtAccount *account, uint64_t time);

/* A wait of at least this length is written by itself, and shorter ones are summed. Both the limit and the
 * time over which they are summed grow with the run, which keeps long results small. */
uint64_t ct_long_wait(uint64_t time);

/* Whether it is time to write the part of a wait that has gone on from `from`, after starting at `start`. */
bool ct_wait_is_due(uint64_t start, uint64_t from, uint64_t to);

/* Pools the time of waits, and a claim on it if `site` is not NULL. Each class is settled apart. */
void ct_account_pool_wait(CtAccount *account, unsigned class, const CtTimePiece *piece, CtWallSite *site,
                          uint64_t weight);

/* Time in line for a CPU, which goes to `site` unless another claims it. */
void ct_account_pool_ready(CtAccount *account, unsigned class, uint64_t from, uint64_t to, uint64_t amount,
                           CtWallSite *site);
