#include "exact/native_timing.h"

#include <math.h>

#include "base/order.h"
#include "collect/sample/sampler.h"
#include "events/resolve/spec_list.h"
#include "ingest/executed.h"

enum {
    /* The loops of one function may belong to different phases, so it is matched in pieces of this many
     * bytes, where a piece has enough samples. */
    PIECE_SIZE = 256,
    ENOUGH_SAMPLES = 4,
};

static const uint32_t KERNEL = UINT32_MAX; /* as a function, since the translated run has one for all of it */

/* Its multiples fall evenly between 0 and 1, however many there are. */
static const double GOLDEN_STEP = 0.6180339887498949;

/* Of the translated run. */
typedef struct {
    uint64_t code; /* its function and piece */
    uint64_t time;
    double value; /* once sorted, with that of all before it */
    CtId thread;
    CtId cluster;
    CtId region;
} Sample;

struct CtNativeTiming {
    uint64_t frequency;
    GArray *samples;
    const Sample *latest; /* that was chosen; at first, the earliest */
    double choice;
    bool matches_regions;
    CtId translator; /* its location */
    CtSamplePlan *plan;
    CtSampler *sampler;
};

CtNativeTiming *ct_native_timing_new(uint64_t frequency)
{
    CtNativeTiming *timing = g_new(CtNativeTiming, 1);
    *timing = (CtNativeTiming){frequency, g_array_new(false, false, sizeof(Sample))};
    return timing;
}

void ct_native_timing_free(CtNativeTiming *timing)
{
    g_array_unref(timing->samples);
    g_free(timing);
}

static uint64_t code_of(const CtRawSample *raw, CtCodeKey key)
{
    if (raw->in_kernel)
        return (uint64_t)KERNEL << 32;
    return (uint64_t)key.function << 32 | (uint32_t)(key.address / PIECE_SIZE);
}

static void remember(const CtRawSample *raw, CtCodeKey key, CtMeasurement *measurement, void *self)
{
    CtNativeTiming *timing = self;
    Sample sample = {code_of(raw, key),   measurement->time,    (double)measurement->value,
                     measurement->thread, measurement->cluster, measurement->region};
    if (key.function || (raw->in_kernel && measurement->location != timing->translator))
        g_array_append_val(timing->samples, sample);
}

void ct_native_timing_watch(CtNativeTiming *timing, CtSession *session)
{
    CtIngest *ingest = ct_session_parts(session)->ingest;
    timing->translator = ct_executed_translator(ct_ingest_executed(ingest));
    ct_ingest_amend(ingest, remember, timing);
}

/* One of the samples whose code lies from `low` to `high`, by their values. NULL if there are under `fewest`.
 */
static const Sample *choose(const CtNativeTiming *timing, uint64_t low, uint64_t high, size_t fewest)
{
    const Sample *all = (const Sample *)timing->samples->data;
    size_t first = CT_PARTITION_POINT(i, timing->samples->len, all[i].code < low);
    size_t end = CT_PARTITION_POINT(i, timing->samples->len, all[i].code <= high);
    if (end - first < fewest)
        return NULL;
    double before = first > 0 ? all[first - 1].value : 0;
    double wanted = before + timing->choice * (all[end - 1].value - before);
    return all + first + CT_PARTITION_POINT(i, end - first - 1, all[first + i].value <= wanted);
}

/* Code that the translated run has no sample of goes with what ran just before it. */
static void match(const CtRawSample *raw, CtCodeKey key, CtMeasurement *measurement, void *self)
{
    CtNativeTiming *timing = self;
    uint64_t code = code_of(raw, key);
    timing->choice = fmod(timing->choice + GOLDEN_STEP, 1);
    const Sample *chosen = choose(timing, code, code, ENOUGH_SAMPLES)
                               ?: choose(timing, code & ~(uint64_t)UINT32_MAX, code | UINT32_MAX, 1);
    timing->latest = chosen ?: timing->latest;
    if (!timing->latest)
        return;
    measurement->time = timing->latest->time;
    measurement->thread = timing->latest->thread;
    measurement->cluster = timing->latest->cluster;
    if (timing->matches_regions)
        measurement->region = timing->latest->region;
}

static int compare_code(const void *left, const void *right)
{
    return CT_COMPARE(((const Sample *)left)->code, ((const Sample *)right)->code);
}

bool ct_native_timing_open(CtNativeTiming *timing, CtSession *session, bool matches_regions, GError **error)
{
    timing->matches_regions = matches_regions;
    Sample *samples = (Sample *)timing->samples->data;
    g_array_sort(timing->samples, compare_code);
    for (guint i = 0; i < timing->samples->len; i++) {
        samples[i].value += i > 0 ? samples[i - 1].value : 0;
        if (!timing->latest || samples[i].time < timing->latest->time)
            timing->latest = &samples[i];
    }

    const CtSessionParts *parts = ct_session_parts(session);
    ct_ingest_amend(parts->ingest, match, timing);
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *const[]){"cpu-clock", NULL}, error);
    timing->plan =
        specs ? ct_sample_plan_new(specs, &(CtSampling){.frequency = timing->frequency}, parts->notes, error)
              : NULL;
    timing->sampler = timing->plan ? ct_sampler_new(session, timing->plan, error) : NULL;
    if (timing->sampler)
        ct_session_add_source(session, ct_sampler_source(timing->sampler));
    return timing->sampler != NULL;
}

void ct_native_timing_close(CtNativeTiming *timing)
{
    g_clear_pointer(&timing->sampler, ct_sampler_free);
    g_clear_pointer(&timing->plan, ct_sample_plan_free);
}
