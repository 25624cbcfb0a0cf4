#include "exact/runtime/control/log.h"

#include <sys/resource.h>

enum {
    FIRST_LOG_SIZE = 256 << 10,
    BACKLOG_SHARE = 512, /* of a limited address space, for each thread */
};

bool ct_log_try_lock(CtContext *context)
{
    return !__atomic_exchange_n(&context->is_log_locked, true, __ATOMIC_ACQUIRE);
}

void ct_log_lock(CtContext *context)
{
    while (!ct_log_try_lock(context)) {
        ct_lock();
        ct_unlock();
    }
}

void ct_log_unlock(CtContext *context)
{
    __atomic_store_n(&context->is_log_locked, false, __ATOMIC_RELEASE);
}

uint64_t ct_log_backlog(CtContext *context)
{
    CtLogHeader *log = &ct_context_header(context)->log;
    if (__atomic_load_n(&log->read, __ATOMIC_ACQUIRE) == log->written)
        log->base = log->written;
    return log->written - log->base;
}

static bool extend(CtContext *context, uint64_t backlog, uint64_t wanted, CtPoolNeed need, bool has_lock)
{
    if (CT_MAX(backlog, wanted) > CT_LOG_SIZE || !ct_recorder_is_alive() ||
        backlog > ct_limit(RLIMIT_AS) / BACKLOG_SHARE)
        return false;
    if (!has_lock)
        ct_lock();
    bool has_room = ct_pool_extend(&ct_context_header(context)->log.memory, ct_context_log(context),
                                   &context->log_size, CT_MAX(wanted, FIRST_LOG_SIZE), need);
    if (!has_lock)
        ct_unlock();
    return has_room;
}

uint8_t *ct_log_reserve(CtContext *context, uint32_t counters, CtPoolNeed need, bool has_lock)
{
    uint64_t backlog = ct_log_backlog(context);
    uint64_t wanted =
        backlog + (uint64_t)(counters + CT_COUNTER_GROUP) * CT_LOG_ENTRY_LIMIT + CT_MARKER_NAME_LIMIT;
    bool has_room = backlog <= CT_LOG_SIZE && wanted <= context->log_size;
    return has_room || extend(context, backlog, wanted, need, has_lock) ? ct_context_log(context) + backlog
                                                                        : NULL;
}
