#include "collect/limits.h"

static struct rlimit raise_limit(int resource)
{
    struct rlimit old = {0};
    if (getrlimit(resource, &old) == 0)
        setrlimit(resource, &(struct rlimit){old.rlim_max, old.rlim_max});
    return old;
}

CtLimits ct_limits_raise(void)
{
    return (CtLimits){true, raise_limit(RLIMIT_NOFILE), raise_limit(RLIMIT_MEMLOCK)};
}

void ct_limits_restore(const CtLimits *limits)
{
    if (!limits->is_saved)
        return;
    setrlimit(RLIMIT_NOFILE, &limits->files);
    setrlimit(RLIMIT_MEMLOCK, &limits->locked_memory);
}
