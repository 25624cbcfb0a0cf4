#include "events/host/tracepoint.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/suggest.h"
#include "base/text.h"
#include "events/host/sysfs.h"

#define NOT_PERMITTED                                                                                        \
    "no permission to read the tracepoints in /sys/%s. Run as root, or have root open them to your group: "  \
    "'mount -o remount,mode=750,gid=GROUP /sys/kernel/tracing'."

/* The place of the events folder under /sys. */
static const char *find_events(GError **error)
{
    static const char *const places[] = {"kernel/tracing/events", "kernel/debug/tracing/events"};
    bool forbidden = false;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = ct_sysfs_path(places[i]);
        if (access(path, R_OK | X_OK) == 0)
            return places[i];
        /* debugfs is closed to ordinary users whether or not tracefs is inside it. */
        forbidden |= i == 0 && errno == EACCES;
    }
    if (forbidden)
        ct_fail(error, CT_ERROR_UNAVAILABLE, NOT_PERMITTED, places[0]);
    else
        ct_fail(error, CT_ERROR_UNAVAILABLE,
                "tracepoints are listed in tracefs, which is not mounted. As root, run "
                "'mount -t tracefs nodev /sys/kernel/tracing'.");
    return NULL;
}

static GStrv list_matches(const char *place, const char *system, const char *event)
{
    static const char *const controls[] = {"enable", "filter", NULL};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_auto(GStrv) systems = ct_sysfs_list("%s", place);
    for (char **folder = systems; *folder; folder++) {
        if (!ct_text_matches(system, *folder))
            continue;
        g_auto(GStrv) events = ct_sysfs_list("%s/%s", place, *folder);
        for (char **name = events; *name; name++) {
            g_autofree char *whole = g_strconcat(*folder, ":", *name, NULL);
            if (ct_text_matches(event, *name) && !g_strv_contains(controls, *name))
                g_strv_builder_add(names, whole);
        }
    }
    return g_strv_builder_end(names);
}

GStrv ct_tracepoint_systems(void)
{
    const char *place = find_events(NULL);
    return place ? ct_sysfs_list("%s", place) : g_new0(char *, 1);
}

bool ct_tracepoint_has_system(const char *system)
{
    const char *place = find_events(NULL);
    g_auto(GStrv) names = place ? list_matches(place, system, "*") : NULL;
    return names && names[0];
}

GStrv ct_tracepoints_match(const char *system, const char *event, GError **error)
{
    const char *place = find_events(error);
    if (!place)
        return NULL;
    g_auto(GStrv) names = list_matches(place, system, event);
    if (names[0])
        return g_steal_pointer(&names);
    if (!error)
        return NULL;
    g_auto(GStrv) all = list_matches(place, "*", "*");
    g_autofree char *typed = g_strconcat(system, ":", event, NULL);
    g_autofree char *sentence = ct_suggest(typed, (const char *const *)all);
    ct_fail(error, CT_ERROR_USAGE, "this kernel has no such tracepoint.%s They are listed in /sys/%s.",
            sentence, place);
    return NULL;
}

bool ct_tracepoint_id(const char *name, uint64_t *id, GError **error)
{
    const char *place = find_events(error);
    if (!place)
        return false;
    g_autofree char *folder = g_strdelimit(g_strdup(name), ":", '/');
    g_autofree char *text = ct_sysfs_read("%s/%s/id", place, folder);
    if (text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, id, NULL))
        return true;
    if (geteuid() != 0)
        return ct_fail(error, CT_ERROR_UNAVAILABLE, NOT_PERMITTED, place);
    return ct_fail(error, CT_ERROR_UNAVAILABLE, "the kernel gives %s no id, so only ftrace can use it.",
                   name);
}
