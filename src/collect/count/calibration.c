#include "collect/count/calibration.h"

#include <math.h>

#include "base/clock.h"
#include "base/notes.h"
#include "base/number.h"
#include "collect/count/counter.h"
#include "events/resolve/spec_list.h"

#define CLOCK_NAME "calibration-clock"

enum {
    SMALLEST_PRIME_PERIOD = 1000, /* below this, the step to a prime would change the rate noticeably */
};

static bool needs_period(const CtEventSpec *spec)
{
    return spec->can_sample && !spec->period && !spec->frequency && !ct_event_is_timer(&spec->attr);
}

static bool is_prime(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* A prime cannot fall into step with a loop, and so always land on the same instruction. */
static uint64_t period_for(double count, double nanoseconds)
{
    uint64_t period = MAX(llround(count / (nanoseconds / CT_NS_PER_SECOND * CT_CALIBRATED_RATE)), 1);
    while (period >= SMALLEST_PRIME_PERIOD && !is_prime(period))
        period++;
    return period;
}

typedef struct {
    GPtrArray *specs;
    CtCounter *counter;
    CtSelection *selection;
    GPtrArray *notes;
} Calibration;

static void choose_periods(CtSelection *selection, CtCounter *counter, GPtrArray *notes)
{
    double nanoseconds = ct_counter_total(counter, CLOCK_NAME);
    g_autoptr(GPtrArray) choices = ct_notes_new();
    for (guint i = 0; i < selection->specs->len; i++) {
        CtEventSpec *spec = selection->specs->pdata[i];
        double count = ct_counter_total(counter, spec->name);
        if (!needs_period(spec))
            continue;
        if (!(count > 0 && nanoseconds > 0)) {
            ct_notes_add_about(notes, (CtSubject){.events = spec->name},
                               "'%s' %s in the calibration run, so it is sampled as it would be without one.",
                               spec->name, count == 0 ? "never happened" : "could not be counted");
            continue;
        }
        spec->period = period_for(count, nanoseconds);
        ct_notes_add(choices, "%s %s", spec->name, ct_format_number(spec->period, CT_NUMBERS_GROUPED).text);
    }
    g_ptr_array_add(choices, NULL);
    g_autofree char *list = g_strjoinv("; ", (char **)choices->pdata);
    if (*list)
        ct_notes_add_about(notes, (CtSubject){CT_TOPIC_SETTINGS},
                           "calibrated sample-after values, for %s samples a CPU second: %s.",
                           ct_format_number(CT_CALIBRATED_RATE, CT_NUMBERS_GROUPED).text, list);
}

static bool open_counter(CtSession *session, guint index G_GNUC_UNUSED, void *data, GError **error)
{
    Calibration *calibration = data;
    calibration->counter = ct_counter_new(session, &(CtCounterOptions){calibration->specs}, error);
    if (calibration->counter)
        ct_session_add_source(session, ct_counter_source(calibration->counter));
    return calibration->counter != NULL;
}

static void close_counter(void *data)
{
    Calibration *calibration = data;
    if (calibration->counter)
        choose_periods(calibration->selection, calibration->counter, calibration->notes);
    g_clear_pointer(&calibration->counter, ct_counter_free);
}

bool ct_calibrate(CtSelection *selection, const CtSessionOptions *options, GPtrArray *notes,
                  CtOutcome *outcome, GError **error)
{
    const char *clock = options->target->kind == CT_TARGET_CPUS ? "cpu-clock/name=" CLOCK_NAME "/"
                                                                : "task-clock/name=" CLOCK_NAME "/";
    g_autoptr(GPtrArray) clocks = ct_event_specs_parse((const char *[]){clock, NULL}, error);
    if (!clocks)
        return false;
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(specs, g_memdup2(clocks->pdata[0], sizeof(CtEventSpec)));
    for (guint i = 0; i < selection->specs->len; i++) {
        CtEventSpec alone = *(const CtEventSpec *)selection->specs->pdata[i];
        alone.group = 0;
        if (needs_period(&alone))
            g_ptr_array_add(specs, g_memdup2(&alone, sizeof alone));
    }
    Calibration calibration = {specs, .selection = selection, .notes = notes};
    CtSessionOptions counting = *options;
    counting.runs = &(CtRunPlan){open_counter, close_counter, &calibration};
    counting.run_count = 1;
    off_t input = ct_input_position();
    g_autoptr(CtSession) session = ct_session_new(&counting, error);
    bool counted = session && ct_session_run(session, outcome, error);
    ct_input_rewind(input);
    return counted;
}
