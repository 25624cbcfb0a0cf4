#include "result/ceilings.h"

#include <math.h>

#define THREADS "ceiling_threads"
#define BUSY "ceiling_busy"
#define LLC_SIZE "ceiling_llc_size"

static const char *const names[CT_CEILING_COUNT] = {
    "double-scalar", "double-128",         "double-256", "double-512", "single-scalar", "single-128",
    "single-256",    "single-512",         "l1",         "l2",         "llc",           "memory-read",
    "memory",        "double-128-unfused",
};

const char *ct_ceiling_name(CtCeiling ceiling)
{
    return names[ceiling];
}

double ct_ceiling_per_thread(const CtCeilings *ceilings, CtCeiling ceiling, double threads)
{
    double alone = ceilings->one[ceiling], together = ceilings->all[ceiling];
    if (alone == 0)
        return NAN;
    /* More threads than were measured have cores, and perhaps sockets, of which nothing is known. */
    return together > 0 && threads > 1 ? fmin(alone, together / fmin(threads, ceilings->threads)) : alone;
}

static char *literal_name(CtCeiling ceiling, bool is_of_all)
{
    return g_strdelimit(g_strconcat("ceiling_", names[ceiling], is_of_all ? "_all" : "", NULL), "-", '_');
}

/* NULL if the name is not that of a rate or a size. */
static double *rate_named(CtCeilings *ceilings, const char *name)
{
    for (int i = 0; g_str_has_prefix(name, "ceiling_") && i < 2 * CT_CEILING_COUNT; i++) {
        g_autofree char *known = literal_name(i / 2, i % 2);
        if (g_str_equal(name, known))
            return &(i % 2 ? ceilings->all : ceilings->one)[i / 2];
    }
    return g_str_equal(name, LLC_SIZE) ? &ceilings->llc_size : NULL;
}

char *ct_ceilings_to_literals(const CtCeilings *ceilings)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, THREADS "=%u," BUSY "=%d," LLC_SIZE "=%.0f", ceilings->threads, ceilings->was_busy,
                    ceilings->llc_size);
    for (int i = 0; i < 2 * CT_CEILING_COUNT; i++) {
        g_autofree char *name = literal_name(i / 2, i % 2);
        double rate = (i % 2 ? ceilings->all : ceilings->one)[i / 2];
        if (rate > 0)
            g_string_append_printf(text, ",%s=%.0f", name, rate);
    }
    return g_string_free(text, false);
}

CtCeilings ct_ceilings_from_literals(const char *literals)
{
    CtCeilings ceilings = {0};
    g_auto(GStrv) terms = g_strsplit(literals, ",", -1);
    for (char **term = terms; *term; term++) {
        g_auto(GStrv) sides = g_strsplit(*term, "=", 2);
        guint64 value;
        if (g_strv_length(sides) != 2 ||
            !g_ascii_string_to_unsigned(sides[1], 10, 0, G_MAXINT64, &value, NULL))
            continue;
        double *rate = rate_named(&ceilings, sides[0]);
        if (rate)
            *rate = (double)value;
        else if (g_str_equal(sides[0], THREADS))
            ceilings.threads = MIN(value, G_MAXINT);
        else if (g_str_equal(sides[0], BUSY))
            ceilings.was_busy = value != 0;
    }
    return ceilings.threads > 0 ? ceilings : (CtCeilings){0};
}

bool ct_is_ceiling_literal(const char *name)
{
    return g_str_equal(name, THREADS) || g_str_equal(name, BUSY) || rate_named(&(CtCeilings){0}, name);
}
