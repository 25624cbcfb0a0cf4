/* libpfm4 describes an event and, under it, its masks; each pair becomes an entry "EVENT.MASK". It would
 * gladly encode any CPU's event as a raw code, so it is only ever asked about the PMUs of a given model and
 * never left to detect the CPU. Encoding is slow, so an entry keeps the name and is encoded on demand. */
#include "events/catalogue/libpfm.h"

#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/lazy.h"
#include "events/models/pmu_formats.h"

#define FUNCTIONS(each)                                                                                      \
    each(pfm_initialize) each(pfm_strerror) each(pfm_get_pmu_info) each(pfm_find_event)                      \
        each(pfm_get_event_next) each(pfm_get_event_info) each(pfm_get_event_attr_info)                      \
            each(pfm_get_os_event_encoding)

/* The user, kernel, interrupt and enable bits of a counter's register, which the kernel sets itself. */
static const uint64_t control_bits = 0x530000;

static struct {
    FUNCTIONS(CT_LAZY_MEMBER)
} api;

/* Every PMU, without the second and later boxes of a kind. */
static GArray *known_pmus;

static size_t length_without_number(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static void list_pmus(void)
{
    known_pmus = g_array_new(FALSE, FALSE, sizeof(pfm_pmu_info_t));
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (api.pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS)
            continue;
        const char *number = pmu.name + length_without_number(pmu.name);
        if (pmu.type != PFM_PMU_TYPE_UNCORE || !*number || g_str_equal(number, "0"))
            g_array_append_val(known_pmus, pmu);
    }
}

bool ct_libpfm_load(GError **error)
{
    static const CtLazySymbol symbols[] = {FUNCTIONS(CT_LAZY_SYMBOL){0}};
    if (known_pmus)
        return true;
    if (!ct_lazy_load("libpfm.so.4", "libpfm4", symbols, error))
        return false;
    /* The library takes its settings from the environment, which a profiled program must inherit unchanged.
     */
    char *settings[] = {"LIBPFM_ENCODE_INACTIVE=1", NULL};
    char **own = environ;
    environ = settings;
    int status = api.pfm_initialize();
    environ = own;
    if (status != PFM_SUCCESS)
        return ct_fail(error, CT_ERROR_SYSTEM, "libpfm4 does not start: %s.", api.pfm_strerror(status));
    list_pmus();
    return true;
}

/* One PMU's part of a search. */
typedef struct {
    const CtModel *model;
    const pfm_pmu_info_t *info;
    const char *pmu;
    const char *family;
    GPtrArray *entries;
} Search;

static void add_entry(const Search *search, const pfm_event_info_t *event, const pfm_event_attr_info_t *mask)
{
    g_autofree char *name = g_strjoin(".", event->name, mask ? mask->name : NULL, NULL);
    g_autofree char *key = ct_name_key(name);
    if (!ct_key_is_in(key, search->family) ||
        g_strv_contains((const char *const *)search->model->wrong, name))
        return;
    g_autofree char *definition =
        g_strconcat(search->info->name, "::", event->name, mask ? ":" : NULL, mask ? mask->name : NULL, NULL);
    bool is_precise = mask ? mask->is_precise : event->is_precise;
    CtEntry entry = {
        .name = name,
        .key = key,
        .pmu = search->pmu,
        .definition = definition,
        .description = mask ? mask->desc : event->desc,
        .details = mask ? event->desc : NULL,
        .source = CT_SOURCE_LIBPFM,
        .precision = is_precise ? CT_PRECISION_OPTIONAL : CT_PRECISION_NONE,
        .is_obsolete = event->equiv != NULL,
    };
    ct_entries_add(search->entries, &entry);
}

static void add_event(const Search *search, const pfm_event_info_t *event)
{
    bool has_masks = false;
    /* Each call builds all of the event's attributes anew. The masks come before the modifiers. */
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (api.pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            break;
        has_masks = true;
        add_entry(search, event, &mask);
    }
    if (!has_masks)
        add_entry(search, event, NULL);
}

/* With a name, only the event that has it. */
static void add_events(const Search *search, const char *name)
{
    for (int index = search->info->first_event; index >= 0; index = api.pfm_get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof event};
        if (api.pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
            (!name || g_ascii_strcasecmp(event.name, name) == 0))
            add_event(search, &event);
    }
}

static void add_event_called(const Search *search, const char *name)
{
    g_autofree char *qualified = g_strconcat(search->info->name, "::", name, NULL);
    int index = api.pfm_find_event(qualified);
    pfm_event_info_t event = {.size = sizeof event};
    if (index < 0 || api.pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    /* For an alias the library finds the event that it stands for, whose masks are not the alias's. */
    if (g_ascii_strcasecmp(event.name, name) == 0)
        add_event(search, &event);
    else
        add_events(search, name);
}

/* A key does not show where the event ends and the mask begins, so each '_' is tried. */
static void add_family(const Search *search)
{
    g_autofree char *name = g_strdup(search->family);
    for (char *end = name + strlen(name); end; end = strrchr(name, '_')) {
        *end = '\0';
        add_event_called(search, name);
    }
}

bool ct_libpfm_is_pmu_of(const CtModel *model, const char *prefix)
{
    return (*model->libpfm && g_ascii_strcasecmp(prefix, model->libpfm) == 0) ||
           (*model->uncore && g_ascii_strncasecmp(prefix, model->uncore, strlen(model->uncore)) == 0);
}

/* Without the box's number. */
static char *kernel_family(GKeyFile *pmus, const CtModel *model, const char *prefix)
{
    if (g_ascii_strcasecmp(prefix, model->libpfm) == 0)
        return g_strdup("cpu");
    const char *box = prefix + strlen(model->uncore);
    box += *box == '_';
    g_autofree char *unit = g_strndup(box, length_without_number(box));
    return ct_pmu_formats_pmu_of_unit(pmus, unit);
}

char *ct_libpfm_kernel_pmu(const CtModel *model, const char *prefix)
{
    g_autoptr(GKeyFile) pmus = ct_data_load(ct_data_pmus);
    g_autofree char *family = kernel_family(pmus, model, prefix);
    const char *number = g_str_equal(family, "cpu") ? "" : prefix + length_without_number(prefix);
    return g_strconcat(family, *number ? "_" : "", number, NULL);
}

char *ct_libpfm_prefix(const CtModel *model, const char *event)
{
    for (unsigned i = 0; known_pmus && i < known_pmus->len; i++) {
        const char *prefix = g_array_index(known_pmus, pfm_pmu_info_t, i).name;
        g_autofree char *qualified = g_strconcat(prefix, "::", event, NULL);
        if (ct_libpfm_is_pmu_of(model, prefix) && api.pfm_find_event(qualified) >= 0)
            return g_strdup(prefix);
    }
    return NULL;
}

void ct_libpfm_collect(GKeyFile *pmus, const CtModel *model, const char *family, GPtrArray *entries)
{
    for (unsigned i = 0; i < known_pmus->len; i++) {
        const pfm_pmu_info_t *info = &g_array_index(known_pmus, pfm_pmu_info_t, i);
        /* The names of all uncore events start alike, and a server has a dozen PMUs to search. */
        bool may_have_it = !family || info->type != PFM_PMU_TYPE_UNCORE || g_str_has_prefix(family, "UNC");
        if (!may_have_it || !ct_libpfm_is_pmu_of(model, info->name))
            continue;
        g_autofree char *pmu = kernel_family(pmus, model, info->name);
        Search search = {model, info, pmu, family, entries};
        if (family)
            add_family(&search);
        else
            add_events(&search, NULL);
    }
}

void ct_libpfm_collect_pmus(GKeyFile *pmus, const CtModel *model, GPtrArray *names)
{
    for (unsigned i = 0; i < known_pmus->len; i++) {
        const char *prefix = g_array_index(known_pmus, pfm_pmu_info_t, i).name;
        if (ct_libpfm_is_pmu_of(model, prefix))
            g_ptr_array_add(names, kernel_family(pmus, model, prefix));
    }
}

char *ct_libpfm_encode(const char *name, GError **error)
{
    /* Room for config and config1. An event that needs more has no layout that the kernel shares. */
    uint64_t codes[2] = {0};
    pfm_pmu_encode_arg_t encoding = {.size = sizeof encoding, .codes = codes, .count = G_N_ELEMENTS(codes)};
    int status = api.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &encoding);
    if (status != PFM_SUCCESS) {
        ct_fail(error, CT_ERROR_USAGE, "libpfm4 cannot encode %s: %s.", name,
                status == PFM_ERR_TOOSMALL ? "it needs several filter registers" : api.pfm_strerror(status));
        return NULL;
    }
    uint64_t config = codes[0] & ~control_bits;
    return codes[1] ? g_strdup_printf("config=0x%" PRIx64 ",config1=0x%" PRIx64, config, codes[1])
                    : g_strdup_printf("config=0x%" PRIx64, config);
}
