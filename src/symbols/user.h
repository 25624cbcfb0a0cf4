/* Whose rights apply to the files that a program names. Root may record anyone's program, and must not open
 * for it what its user could not. NULL stands for the recorder's own rights. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Lasts for ever, and equal users are the same pointer. */
typedef struct CtUser CtUser;

/* Who runs that process: NULL if root does, or if the recorder is not root. If it has gone, `claimed` unless
 * that is 0; failing that nobody, once any process has been another user's. */
const CtUser *ct_user_of_process(int32_t pid, uid_t claimed);

/* With the groups that the system lists for it. */
const CtUser *ct_user_by_id(uid_t id);
uid_t ct_user_id(const CtUser *user);

/* Gives this thread that user's rights to files, until ct_user_resume. False, with errno set and nothing to
 * undo, if it cannot. */
bool ct_user_assume(const CtUser *user);
void ct_user_resume(const CtUser *user);

/* The rights for one program's files. A process that is root's may yet become another user's. */
typedef struct {
    const CtUser *user;
    int32_t pid; /* or 0 */
} CtRights;

const CtUser *ct_rights_user(CtRights *rights);
