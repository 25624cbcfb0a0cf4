#include "collect/session/sources.h"

void ct_sources_start(const GArray *sources)
{
    for (guint i = 0; i < sources->len; i++) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        source->start(source->self);
    }
}

void ct_sources_stop(const GArray *sources)
{
    for (guint i = sources->len; i-- > 0;) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        source->stop(source->self);
    }
}

bool ct_sources_feed(const GArray *sources, uint64_t deadline)
{
    bool has_more = false;
    for (guint i = 0; i < sources->len; i++) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        has_more |= source->feed(source->self, has_more ? 0 : deadline);
    }
    return has_more;
}

void ct_sources_account(const GArray *sources, bool last)
{
    for (guint i = 0; i < sources->len; i++) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        source->account(source->self, last);
    }
}

bool ct_sources_take_samples(const GArray *sources)
{
    for (guint i = 0; i < sources->len; i++)
        if (g_array_index(sources, CtSource, i).samples)
            return true;
    return false;
}

uint64_t ct_sources_samples(const GArray *sources)
{
    uint64_t samples = 0;
    for (guint i = 0; i < sources->len; i++) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        samples += source->samples ? source->samples(source->self) : 0;
    }
    return samples;
}

void ct_sources_release(const GArray *sources)
{
    for (guint i = 0; i < sources->len; i++) {
        const CtSource *source = &g_array_index(sources, CtSource, i);
        if (source->release)
            source->release(source->self);
    }
}
