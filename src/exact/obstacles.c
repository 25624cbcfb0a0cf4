#include "exact/obstacles.h"

#include "base/notes.h"

#define THREAD "a thread ran natively from "
#define UNCOUNTED " on, so what it and its later children did from there is not counted: "
#define PROGRAM " ran natively, so it and its children are not counted: "
#define SAMPLE " To profile it, leave --exact out."

static const struct {
    const char *before, *after;
} texts[CT_OBSTACLE_COUNT] = {
    [CT_OBSTACLE_INSTRUCTION] = {THREAD, UNCOUNTED "the translator does not know that instruction." SAMPLE},
    [CT_OBSTACLE_32_BIT_CODE] = {THREAD,
                                 UNCOUNTED "that is a far branch or a 32-bit system call, and 32-bit code "
                                           "cannot be translated." SAMPLE},
    [CT_OBSTACLE_TRAP_FLAG] = {THREAD, UNCOUNTED "it single-steps itself with the trap flag." SAMPLE},
    [CT_OBSTACLE_VSYSCALL] = {THREAD, UNCOUNTED "that is the obsolete vsyscall page. Link the program with a "
                                                "newer C library."},
    [CT_OBSTACLE_FULL] = {THREAD,
                          UNCOUNTED "its process has filled the translator's cache, of 4 million blocks "
                                    "or 384 MB. Count a shorter run."},
    [CT_OBSTACLE_UNCLASSIFIED] = {"the decoder does not know the instruction at ",
                                  ". It ran and is counted in instructions, but in no other column."},
    [CT_OBSTACLE_32_BIT_PROGRAM] = {"",
                                    PROGRAM "it is a 32-bit program. Build it for x86-64, or leave --exact "
                                            "out to sample it."},
    [CT_OBSTACLE_ARCHITECTURE] = {"", PROGRAM "it is for another architecture than x86-64."},
    [CT_OBSTACLE_PRIVILEGED] = {"",
                                PROGRAM "it is set-uid or set-gid, or has capabilities, which it would lose "
                                        "under translation. A plain copy of it can be counted."},
    [CT_OBSTACLE_UNREADABLE] = {"", PROGRAM "it could be executed but not opened for reading (chmod +r)."},
    [CT_OBSTACLE_FORMAT] = {"", PROGRAM "it is neither an x86-64 ELF program nor a #! script."},
    [CT_OBSTACLE_LOADING] = {"", PROGRAM "it could not be loaded beside the translator, which needs 2 GB of "
                                         "address space (ulimit -v) and memory that is both writable and "
                                         "executable."},
};

void ct_obstacle_note(GPtrArray *notes, CtObstacle obstacle, const char *subject)
{
    if (obstacle < CT_OBSTACLE_COUNT)
        ct_notes_add(notes, "%s%s%s", texts[obstacle].before, subject, texts[obstacle].after);
}
