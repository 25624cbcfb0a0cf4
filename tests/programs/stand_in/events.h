/* The events that are open, and how much of the time each would be on a counter. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "rules.h"

enum {
    MOST_DESCRIPTORS = 4096,
    MOST_IN_GROUPS = 256,
};

typedef struct {
    bool is_open;
    bool is_hardware;
    struct perf_event_attr attr; /* as it was asked for */
    uint64_t id;
    uint32_t pmu;
    Family family;
    uint64_t code;
    uint64_t counters;
    int leader;
    int tid;
    int cpu;
    double factor;        /* 1 for an event that counts true */
    uint64_t known_count; /* where that is worked out, and no clock stands in */
} Event;

static Event events[MOST_DESCRIPTORS];

static Event *hardware_event(int fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS && events[fd].is_hardware ? &events[fd] : NULL;
}

typedef struct {
    const Event *members[MOST_IN_GROUPS];
    int count;
} Crowd;

/* The scarcest choose first, so a failure shows early. */
static bool assign(const Crowd *crowd, bool placed[], uint64_t taken)
{
    int next = -1, fewest = 65, waiting = 0;
    uint64_t wanted = 0;
    for (int i = 0; i < crowd->count; i++) {
        uint64_t vacant = placed[i] ? 0 : crowd->members[i]->counters & ~taken;
        wanted |= vacant;
        waiting += !placed[i];
        if (!placed[i] && __builtin_popcountll(vacant) < fewest) {
            fewest = __builtin_popcountll(vacant);
            next = i;
        }
    }
    if (next < 0 || waiting > __builtin_popcountll(wanted))
        return next < 0;
    const Event *event = crowd->members[next];
    placed[next] = true;
    for (int counter = 63; counter >= 0; counter--) {
        uint64_t needed = takes_pair(event->family, event->code) ? UINT64_C(3) << counter : ONLY(counter);
        if ((event->counters & ONLY(counter)) && !(needed & taken) && assign(crowd, placed, taken | needed))
            return true;
    }
    placed[next] = false;
    return false;
}

static bool fits(const Crowd *crowd)
{
    bool placed[MOST_IN_GROUPS] = {false};
    return assign(crowd, placed, 0);
}

static void add_group(Crowd *crowd, int leader)
{
    for (int fd = 0; fd < MOST_DESCRIPTORS && crowd->count < MOST_IN_GROUPS - 1; fd++)
        if (events[fd].is_hardware && events[fd].leader == leader)
            crowd->members[crowd->count++] = &events[fd];
}

static bool compete(const Event *one, const Event *other)
{
    return other->is_hardware && one->pmu == other->pmu && one->tid == other->tid && one->cpu == other->cpu;
}

/* The kernel places the watchdog's cycles, then the groups in order until one does not fit. At each tick
 * another group is first. */
static double share_of(const Event *event, bool has_watchdog)
{
    int leaders[MOST_IN_GROUPS], count = 0, turns = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS && count < MOST_IN_GROUPS; fd++) {
        bool is_new = compete(event, &events[fd]);
        for (int i = 0; is_new && i < count; i++)
            is_new = leaders[i] != events[fd].leader;
        if (is_new)
            leaders[count++] = events[fd].leader;
    }
    Event watchdog = {.counters = counters_for(event->family, generic_code(event->family, 0), 0)};
    for (int first = 0; first < count; first++) {
        Crowd crowd = {{&watchdog}, has_watchdog && event->family <= ARM};
        for (int i = 0; i < count; i++) {
            int leader = leaders[(first + i) % count];
            add_group(&crowd, leader);
            if (!fits(&crowd))
                break;
            turns += leader == event->leader;
        }
    }
    return (double)turns / count;
}
