/* Exit statuses that are clocktick's own. */
#pragma once

enum {
    CT_STATUS_RUNNER_FAILED = 125,
    /* In a command's status, beside 128 + a signal: the program was killed by it, and so is clocktick. */
    CT_STATUS_KILLED = 0x100,
    /* Beside the program's own status, even 0: it stands although an error is reported. */
    CT_STATUS_OF_PROGRAM = 0x200,
};
