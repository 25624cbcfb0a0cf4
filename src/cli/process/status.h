/* Exit statuses that are clocktick's own. */
#pragma once

enum {
    CT_STATUS_RUNNER_FAILED = 125,
    /* In a command's status, beside 128 + a signal: the program was killed by it, and so is clocktick. */
    CT_STATUS_KILLED = 0x100,
};
