#include "collect/doctor/trial.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notes.h"
#include "collect/perf/open.h"
#include "collect/perf/records.h"
#include "collect/perf/refusal.h"
#include "collect/perf/ring.h"
#include "collect/sample/plan.h"
#include "events/resolve/spec_list.h"

enum {
    TRIAL_STACK_SIZE = 256,
    TRIAL_RING_SIZE = 64 * 1024,
    TRIAL_NANOSECONDS = 10 * 1000 * 1000,
    SPINS_PER_PAGE = 100000,
    MOST_SLOTS = 64,
};

void ct_trial_clear(CtTrial *trial)
{
    g_clear_pointer(&trial->refusal, g_free);
}

static void work(void)
{
    for (uint64_t end = ct_clock_read(CLOCK_THREAD_CPUTIME_ID) + TRIAL_NANOSECONDS;
         ct_clock_read(CLOCK_THREAD_CPUTIME_ID) < end;) {
        volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return;
        for (unsigned i = 0; i < SPINS_PER_PAGE; i++)
            *page = (char)i;
        munmap((void *)page, 1);
    }
}

typedef struct {
    const CtStream *stream;
    CtTrial *trial;
} Reader;

static void count_sample(const struct perf_event_header *header, void *data)
{
    const Reader *reader = data;
    CtRecord record;
    if (!ct_record_parse(header, &reader->stream->attr, &record) || record.kind != CT_RECORD_SAMPLE)
        return;
    reader->trial->samples++;
    reader->trial->exact_samples += record.sample.exact;
    reader->trial->samples_with_stack += record.sample.registers && record.sample.stack_size > 0;
}

static void sample_stream(CtStream *stream, CtTrial *trial)
{
    int fd = ct_open_first(stream->spec, &stream->attr, CT_PERF_SELF);
    if (fd < 0) {
        trial->refusal = ct_refusal_explain(stream->spec, &stream->attr, CT_PERF_SELF, -fd);
        return;
    }
    CtRing *ring = ct_ring_new(CT_ANY_CPU, TRIAL_RING_SIZE, TRIAL_RING_SIZE);
    if (ring && ct_ring_connect(ring, fd)) {
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        work();
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        ct_ring_read(ring, count_sample, &(Reader){stream, trial});
    } else {
        trial->refusal = ct_refusal_of_ring(errno);
    }
    g_clear_pointer(&ring, ct_ring_free);
    close(fd);
}

CtTrial ct_trial_sample(const char *event)
{
    CtTrial trial = {0};
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){event, NULL}, &error);
    CtSampling sampling = {.stack_size = TRIAL_STACK_SIZE};
    g_autoptr(CtSamplePlan) plan = specs ? ct_sample_plan_new(specs, &sampling, notes, &error) : NULL;
    if (!plan)
        trial.refusal = g_strdup(error->message);
    /* On a hybrid CPU, only the core type that this thread is on has anything to say. */
    for (size_t i = 1; plan && i < plan->stream_count && !trial.refusal && trial.samples == 0; i++)
        sample_stream(&plan->streams[i], &trial);
    return trial;
}

char *ct_trial_open(const char *event, CtPerfScope scope)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){event, NULL}, &error);
    if (!specs)
        return g_strdup(error->message);
    const CtEventSpec *spec = specs->pdata[0];
    struct perf_event_attr attr = spec->attr;
    attr.disabled = true;
    int fd = ct_open_first(spec, &attr, scope);
    if (fd < 0)
        return ct_refusal_explain(spec, &attr, scope, -fd);
    close(fd);
    return NULL;
}

unsigned ct_trial_slots(const char *event)
{
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){event, NULL}, NULL);
    if (!specs)
        return 0;
    struct perf_event_attr attr = ((const CtEventSpec *)specs->pdata[0])->attr;
    attr.read_format = CT_PERF_READ_TIMES;
    int fds[MOST_SLOTS];
    unsigned opened = 0, running = 0;
    for (CtPerfScope scope = CT_PERF_SELF; opened == running && opened < MOST_SLOTS; scope.group = fds[0]) {
        int fd = ct_perf_open(&attr, scope);
        if (fd < 0)
            break;
        fds[opened++] = fd;
        /* A group can open and yet never fit, as when a watchdog holds a counter. */
        CtPerfReading reading;
        running += ct_perf_read(fd, &reading) && reading.running > 0;
    }
    while (opened > 0)
        close(fds[--opened]);
    return running;
}
