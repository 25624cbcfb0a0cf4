#include "exact/obstacles.h"

#include "base/error.h"
#include "base/notes.h"

#define SAMPLE " To profile it, leave --exact out."

static const char *const causes[CT_OBSTACLE_COUNT] = {
    [CT_OBSTACLE_INSTRUCTION] = "the translator does not know that instruction." SAMPLE,
    [CT_OBSTACLE_32_BIT_CODE] =
        "that is a far branch or a 32-bit system call, and 32-bit code cannot be translated." SAMPLE,
    [CT_OBSTACLE_TRAP_FLAG] = "it single-steps itself with the trap flag." SAMPLE,
    [CT_OBSTACLE_VSYSCALL] = "that is the obsolete vsyscall page. Link the program with a newer C library.",
    [CT_OBSTACLE_STRICT_SECCOMP] =
        "it entered seccomp's strict mode, which allows the translator no calls." SAMPLE,
    [CT_OBSTACLE_FULL] = "the translator's cache cannot grow. It has reached 4 million blocks or 384 MB, or "
                         "the limit on the process's memory (ulimit -v or -d).",
    [CT_OBSTACLE_32_BIT_PROGRAM] =
        "it is a 32-bit program. Build it for x86-64, or leave --exact out to sample it.",
    [CT_OBSTACLE_ARCHITECTURE] = "it is for another architecture than x86-64.",
    [CT_OBSTACLE_PRIVILEGED] = "it is set-uid or set-gid, or has capabilities, which it would lose under "
                               "translation. A plain copy of it can be counted.",
    [CT_OBSTACLE_UNREADABLE] = "it can be executed but not opened for reading (chmod +r).",
    [CT_OBSTACLE_FORMAT] = "it is neither an x86-64 ELF program nor a #! script.",
    [CT_OBSTACLE_LOADING] = "it does not fit beside the translator under the limit on memory (ulimit -v or "
                            "-d), or memory that is both writable and executable is forbidden.",
    [CT_OBSTACLE_DESCRIPTORS] = "the limit on open files (ulimit -n) leaves no descriptor to load it with.",
    [CT_OBSTACLE_ISOLATED] = "it has both an IPC and a network namespace of its own, or is otherwise (as by "
                             "ulimit -f) cut off from the "
                             "recorder's shared memory. Run clocktick inside the container.",
    [CT_OBSTACLE_FILTERED] = "a seccomp filter was installed for it, which forbids calls that the translator "
                             "needs. Put clocktick after the program that installs the filter.",
    [CT_OBSTACLE_TRACED] = "a debugger or a tracer started it, which must see its own code.",
};

static void note_thread(const CtSessionParts *parts, CtObstacle obstacle, const char *place)
{
    ct_notes_add(parts->notes,
                 "a thread ran natively from %s on, so what it and its later children did from there is not "
                 "counted: %s",
                 place, causes[obstacle]);
    ct_writer_mark_partial(parts->writer, parts->run, "a thread could not be counted to its end");
}

static void note_program(const CtSessionParts *parts, CtObstacle obstacle, const char *path)
{
    ct_notes_add(parts->notes, "%s ran natively, so it and its children are not counted: %s", path,
                 causes[obstacle]);
    ct_writer_mark_partial(parts->writer, parts->run, "a program could not be counted");
}

void ct_obstacle_note(const CtSessionParts *parts, CtObstacle obstacle, const char *subject)
{
    if (obstacle == CT_OBSTACLE_UNCLASSIFIED)
        ct_notes_add(parts->notes,
                     "the decoder does not know the instruction at %s. It ran and is counted in "
                     "instructions, but in no other column.",
                     subject);
    else if (obstacle > CT_OBSTACLE_NONE && obstacle < CT_OBSTACLE_UNCLASSIFIED)
        note_thread(parts, obstacle, subject);
    else if (obstacle > CT_OBSTACLE_UNCLASSIFIED && obstacle < CT_OBSTACLE_COUNT)
        note_program(parts, obstacle, subject);
}

void ct_obstacle_note_loss(const CtSessionParts *parts)
{
    ct_notes_add(
        parts->notes,
        "some of the program is not counted, because it could get no more of the memory that it shares with "
        "the recorder. It entered both an IPC and a network namespace of its own, or met a limit (ulimit -v "
        "or -f, ipcs -l).");
    ct_writer_mark_partial(parts->writer, parts->run, "some counts could not reach the recorder");
}

bool ct_obstacle_refuse(CtObstacle obstacle, const char *program, GError **error)
{
    bool is_known = obstacle < CT_OBSTACLE_COUNT && causes[obstacle];
    return ct_fail(error, CT_ERROR_UNAVAILABLE, "'%s' was not started, because it cannot be counted: %s",
                   program, causes[is_known ? obstacle : CT_OBSTACLE_LOADING]);
}
