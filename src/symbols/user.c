/* The kernel keeps credentials for each thread, and judges access to files by the file-system ids, the groups
 * and the effective capabilities. Only those are changed, so the user gains no power over the recorder. */
#include "symbols/user.h"

#include <errno.h>
#include <glib.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdatomic.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"

enum {
    NOBODY = 65534,
    ID_KINDS = 4, /* real, effective, saved and file-system, as /proc lists them */
    ACCOUNT_SIZE = 16384,
};

struct CtUser {
    uid_t id;
    gid_t group;
    GArray *groups;
};

typedef struct {
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
} Capabilities;

static GMutex lock;
static GPtrArray *users;

/* The recorder's own, from when the first other user was met. */
static CtUser self;
static Capabilities own_capabilities;

static GArray *new_groups(int count)
{
    return g_array_set_size(g_array_sized_new(FALSE, TRUE, sizeof(gid_t), count + 1), count);
}

static bool access_capabilities(long call, Capabilities *capabilities)
{
    return syscall(call, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, capabilities) == 0;
}

static void remember_self(void)
{
    self = (CtUser){geteuid(), getegid(), new_groups(getgroups(0, NULL))};
    int count = getgroups(self.groups->len, (gid_t *)self.groups->data);
    g_array_set_size(self.groups, MAX(count, 0));
    access_capabilities(SYS_capget, &own_capabilities);
}

static gboolean same_user(const void *left, const void *right)
{
    const CtUser *a = left, *b = right;
    return a->id == b->id && a->group == b->group && a->groups->len == b->groups->len &&
           memcmp(a->groups->data, b->groups->data, a->groups->len * sizeof(gid_t)) == 0;
}

/* Takes its groups. */
static const CtUser *intern(CtUser user)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!users) {
        remember_self();
        users = g_ptr_array_new();
    }
    guint index = users->len;
    if (g_ptr_array_find_with_equal_func(users, &user, same_user, &index))
        g_array_unref(user.groups);
    else
        g_ptr_array_add(users, g_memdup2(&user, sizeof user));
    return users->pdata[index];
}

const CtUser *ct_user_by_id(uid_t id)
{
    struct passwd account, *found = NULL;
    char text[ACCOUNT_SIZE];
    getpwuid_r(id, &account, text, sizeof text, &found);
    if (!found)
        return intern((CtUser){id, NOBODY, new_groups(0)});
    int count = 0;
    getgrouplist(found->pw_name, found->pw_gid, &(gid_t){0}, &count);
    GArray *groups = new_groups(count);
    if (getgrouplist(found->pw_name, found->pw_gid, (gid_t *)groups->data, &count) < 0)
        count = 0;
    return intern((CtUser){id, found->pw_gid, g_array_set_size(groups, count)});
}

uid_t ct_user_id(const CtUser *user)
{
    return user ? user->id : geteuid();
}

static GArray *read_ids(const char *status, const char *label)
{
    GArray *ids = new_groups(0);
    char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : NULL; at && g_ascii_isdigit(at[strspn(at, " \t")]);) {
        gid_t id = g_ascii_strtoull(at, &at, 10);
        g_array_append_val(ids, id);
    }
    return ids;
}

/* False if it has gone. A set-uid program that acts as root is still the user's who started it. */
static bool find_user(int32_t pid, const CtUser **user)
{
    g_autofree char *status = ct_proc_read("%d/status", pid);
    if (!status)
        return false;
    g_autoptr(GArray) ids = read_ids(status, "\nUid:");
    g_autoptr(GArray) group_ids = read_ids(status, "\nGid:");
    if (ids->len != ID_KINDS || group_ids->len != ID_KINDS)
        return false;
    int kind = g_array_index(ids, uid_t, ID_KINDS - 1) != 0 ? ID_KINDS - 1 : 0;
    uid_t id = g_array_index(ids, uid_t, kind);
    *user = id ? intern((CtUser){id, g_array_index(group_ids, gid_t, kind), read_ids(status, "\nGroups:")})
               : NULL;
    return true;
}

const CtUser *ct_user_of_process(int32_t pid, uid_t claimed)
{
    static atomic_bool has_met_others;
    const CtUser *user = NULL;
    if (geteuid() != 0)
        return NULL;
    if (!find_user(pid, &user) && (claimed || has_met_others))
        user = claimed ? ct_user_by_id(claimed) : intern((CtUser){NOBODY, NOBODY, new_groups(0)});
    if (user)
        has_met_others = true;
    return user;
}

const CtUser *ct_rights_user(CtRights *rights)
{
    if (!rights->user && rights->pid > 0 && (geteuid() != 0 || !find_user(rights->pid, &rights->user)))
        rights->pid = 0;
    return rights->user;
}

/* The C library's setgroups would change every thread. The other two only tell what the id was before. */
static bool set_ids(const CtUser *user)
{
    setfsgid(user->group);
    setfsuid(user->id);
    return syscall(SYS_setgroups, user->groups->len, user->groups->data) == 0 &&
           (gid_t)setfsgid(-1) == user->group && (uid_t)setfsuid(-1) == user->id;
}

bool ct_user_assume(const CtUser *user)
{
    if (!user)
        return true;
    Capabilities none = own_capabilities;
    for (size_t i = 0; i < G_N_ELEMENTS(none.words); i++)
        none.words[i].effective = 0;
    if (set_ids(user) && access_capabilities(SYS_capset, &none))
        return true;
    ct_user_resume(user);
    errno = EPERM;
    return false;
}

void ct_user_resume(const CtUser *user)
{
    if (!user)
        return;
    int cause = errno;
    access_capabilities(SYS_capset, &own_capabilities);
    set_ids(&self);
    /* The change cleared this, and a command that is forked later would inherit that. */
    prctl(PR_SET_DUMPABLE, 1);
    errno = cause;
}
