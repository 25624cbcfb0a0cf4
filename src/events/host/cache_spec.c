#include "events/host/cache_spec.h"

#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

#include "base/error.h"

#define OTHER_MACHINE " (--cache)"
#define EXAMPLE "L1=48K:12,L2=2M:16,LLC=32M:16"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    GIB = 1 << 30,
    PAGE = 4 * KIB,
    FASTEST_WAY = 16 * PAGE, /* the model samples the fewest sets if ways are multiples of this */
    MOST_WAYS = 32,
    USUAL_WAYS = 16,
};

static const struct {
    const char *name;
    uint64_t largest;
} levels[CT_HOST_CACHE_COUNT] = {{"L1", MIB}, {"L2", 16 * MIB}, {"LLC", 2ULL * GIB}};

typedef struct {
    char text[24];
} SizeText;

static SizeText size_text(uint64_t size)
{
    SizeText result;
    uint64_t unit = size % GIB == 0 ? GIB : size % MIB == 0 ? MIB : size % KIB == 0 ? KIB : 1;
    g_snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", size / unit,
               unit == GIB   ? "G"
               : unit == MIB ? "M"
               : unit == KIB ? "K"
                             : "");
    return result;
}

/* The largest up to `size` that the model can have. L1 has a power of two of sets, and a way of the others is
 * whole pages. */
static uint64_t fitting_size(CtHostCacheLevel level, uint64_t size, unsigned ways)
{
    uint64_t way = MAX(MIN(size, levels[level].largest) / ways, level == CT_HOST_L1 ? KIB : PAGE);
    return ways * (level == CT_HOST_L1 ? 1ULL << (g_bit_storage(way) - 1) : way - way % PAGE);
}

/* This machine's if they fit. */
static unsigned choose_ways(CtHostCacheLevel level, uint64_t size, unsigned own)
{
    const unsigned choices[] = {own, level == CT_HOST_L1 ? USUAL_WAYS / 2 : USUAL_WAYS, 12, 8, 10, 11};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        if (choices[i] > 0 && choices[i] <= MOST_WAYS && fitting_size(level, size, choices[i]) == size)
            return choices[i];
    return choices[1];
}

static bool read_size(const char *number, const char *unit, uint64_t *size)
{
    int shift = !*unit ? 0 : 10 * (int)(1 + strcspn("KMG", (char[]){g_ascii_toupper(*unit), 0}));
    double bytes = g_ascii_strtod(number, NULL) * (double)(1ULL << shift);
    *size = bytes < (double)G_MAXINT64 ? (uint64_t)bytes : G_MAXINT64;
    return *size > 0;
}

static bool read_level(const char *text, CtCacheSpec *spec, GError **error)
{
    enum {
        NAME = 1,
        NUMBER,
        UNIT,
        WAYS,
        FIELDS
    };
    g_autoptr(GRegex) form =
        g_regex_new("^ *(L1|L2|LLC|L3)D?=([0-9]+(?:\\.[0-9]+)?)([KMG]?)(?:i?B)?(?::([0-9]{1,6}))? *$",
                    G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_auto(GStrv) fields = g_regex_match(form, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
    uint64_t size;
    if (!fields || !read_size(fields[NUMBER], fields[UNIT], &size))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--cache does not understand '%s'. It takes the size and the ways of L1, L2 or LLC, "
                       "as in " EXAMPLE ".",
                       text);
    CtHostCacheLevel level = fields[NAME][1] == '1'   ? CT_HOST_L1
                             : fields[NAME][1] == '2' ? CT_HOST_L2
                                                      : CT_HOST_L3;
    const char *name = levels[level].name;
    if (spec->levels[level].size)
        return ct_fail(error, CT_ERROR_USAGE, "--cache gives %s twice.", name);
    bool has_ways = g_strv_length(fields) == FIELDS;
    unsigned ways = has_ways ? g_ascii_strtoull(fields[WAYS], NULL, 10)
                             : choose_ways(level, size, ct_host_cache(MAX(sched_getcpu(), 0), level).ways);
    if (ways < 1 || ways > MOST_WAYS)
        return ct_fail(error, CT_ERROR_USAGE, "--cache gives %s %u ways, but it can have 1 to %d.", name,
                       ways, MOST_WAYS);
    if (size > levels[level].largest)
        return ct_fail(error, CT_ERROR_USAGE, "--cache %s is too large: %s can have %s at most.", text, name,
                       size_text(levels[level].largest).text);
    if (fitting_size(level, size, ways) != size)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--cache %s is no real cache: each of its %u ways must be %s. Try %s=%s:%u.", text,
                       ways, level == CT_HOST_L1 ? "a power of two, from 1K" : "a multiple of 4K", name,
                       size_text(fitting_size(level, size, ways)).text, ways);
    spec->levels[level].size = size;
    spec->levels[level].ways = ways;
    return true;
}

static bool read_levels(const char *text, CtCacheSpec *spec, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    if (!*parts)
        return read_level(text, spec, error);
    for (char **part = parts; *part; part++)
        if (!read_level(*part, spec, error))
            return false;
    return true;
}

/* They are taken to be spread evenly over the host's last levels. */
static unsigned count_sharers(unsigned ranks)
{
    unsigned caches = 0;
    for (int cpu = 0; ranks > 1 && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        CtHostCache last = ct_host_cache(cpu, CT_HOST_L3);
        caches += last.size && last.first_sharer == cpu;
    }
    return caches ? (ranks + caches - 1) / caches : 1;
}

/* Without an L3, the last level is no more than L2. */
static bool add_host_level(CtHostCacheLevel level, unsigned ranks, CtCacheSpec *spec, GError **error)
{
    CtHostCache own = ct_host_cache(MAX(sched_getcpu(), 0), level);
    if (!own.size && level == CT_HOST_L3)
        own = ct_host_cache(MAX(sched_getcpu(), 0), CT_HOST_L2);
    if (!own.size && !spec->levels[level].size)
        return ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "this machine does not say how large its %s is. Give the caches, as in --cache " EXAMPLE ".",
            levels[level].name);
    unsigned ways = choose_ways(level, own.size, own.ways);
    uint64_t size = fitting_size(level, own.size, ways);
    if (!spec->levels[level].size && level == CT_HOST_L3 && (spec->sharers = count_sharers(ranks)) > 1) {
        uint64_t unit = (uint64_t)ways * FASTEST_WAY;
        size = (MAX(size / spec->sharers, spec->levels[CT_HOST_L2].size) + unit - 1) / unit * unit;
    }
    if (!spec->levels[level].size) {
        spec->levels[level].size = size;
        spec->levels[level].ways = ways;
    }
    spec->is_host &= spec->levels[level].size == size && spec->levels[level].ways == ways;
    return true;
}

bool ct_cache_spec_parse(const char *text, unsigned ranks, CtCacheSpec *spec, GError **error)
{
    *spec = (CtCacheSpec){.is_host = true};
    if (text && !read_levels(text, spec, error))
        return false;
    for (CtHostCacheLevel level = 0; level < CT_HOST_CACHE_COUNT; level++) {
        if (!add_host_level(level, ranks, spec, error))
            return false;
        if (level > 0 && spec->levels[level].size < spec->levels[level - 1].size)
            return ct_fail(error, CT_ERROR_USAGE, "%s=%s would be smaller than %s=%s. Give both to --cache.",
                           levels[level].name, size_text(spec->levels[level].size).text,
                           levels[level - 1].name, size_text(spec->levels[level - 1].size).text);
    }
    return true;
}

char *ct_cache_spec_to_string(const CtCacheSpec *spec)
{
    GString *text = g_string_new(NULL);
    for (CtHostCacheLevel level = 0; level < CT_HOST_CACHE_COUNT; level++)
        g_string_append_printf(text, "%s%s=%s:%u", level ? "," : "", levels[level].name,
                               size_text(spec->levels[level].size).text, spec->levels[level].ways);
    return g_string_free(g_string_append(text, spec->is_host ? "" : OTHER_MACHINE), false);
}

bool ct_cache_spec_of_event(const CtEvent *event, CtCacheSpec *spec)
{
    *spec = (CtCacheSpec){.is_host = !g_str_has_suffix(event->encoding, OTHER_MACHINE)};
    g_autofree char *text = g_strndup(event->encoding, strcspn(event->encoding, " "));
    return event->method == CT_METHOD_SIMULATED && read_levels(text, spec, NULL) &&
           spec->levels[CT_HOST_L1].size && spec->levels[CT_HOST_L2].size && spec->levels[CT_HOST_L3].size;
}
