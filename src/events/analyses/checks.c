#include "events/analyses/checks.h"

#include <string.h>

#include "base/data.h"
#include "events/syntax/name.h"

#ifdef __x86_64__
#define THIS_ARCH "x86_64"
#else
#define THIS_ARCH "aarch64"
#endif

static CtCheck read_check(GKeyFile *file, const char *group, unsigned threshold)
{
    g_autofree char *workload = ct_data_value(file, group, "workload");
    g_auto(GStrv) range = ct_data_words(file, group, "range");
    bool has_range = range[0] && threshold == 0;
    return (CtCheck){
        .workload = g_intern_string(workload),
        .least = has_range ? g_ascii_strtod(range[0], NULL) : 0,
        .most = has_range ? g_ascii_strtod(range[1], NULL) : 0,
        .is_common = g_key_file_has_key(file, group, "common", NULL) &&
                     threshold <= g_key_file_get_uint64(file, group, "common", NULL),
        .threshold = threshold,
    };
}

static CtCheck find_check(const char *key, const char *name, unsigned threshold)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_checks);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_autofree char *arch = ct_data_value(file, *group, "arch");
        if ((!arch || g_str_equal(arch, THIS_ARCH)) && ct_data_lists(file, *group, key, name))
            return read_check(file, *group, threshold);
    }
    return (CtCheck){0};
}

/* "event=0xaa,umask=0x3" of "cpu/event=0xaa,umask=0x3,cmask=2/"; NULL for any but a core's raw code. */
static char *raw_terms(const char *event)
{
    const char *terms = g_str_has_prefix(event, "cpu") ? strstr(event, "/event=") : NULL;
    const char *end = terms ? strstr(terms, ",cmask=") ?: strchr(terms + 1, '/') : NULL;
    return end ? g_strndup(terms + 1, end - terms - 1) : NULL;
}

CtCheck ct_check_of_event(const char *event)
{
    g_auto(CtEventName) name = ct_event_name_read(event);
    g_autofree char *terms = raw_terms(event);
    const char *mask = strstr(name.identity, "cmask=");
    unsigned threshold = mask ? g_ascii_strtoull(mask + strlen("cmask="), NULL, 0) : 0;
    return find_check("events", terms ?: g_strdelimit(name.name, ":", '.'), threshold);
}

CtCheck ct_check_of_quantity(const char *quantity)
{
    return find_check("quantity", quantity, 0);
}
