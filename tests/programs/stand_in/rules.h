/* Which counters an event may use on each family of cores, and at each precision. The rules are those of
 * Linux 6.12's arch/x86/events, with SMT on, and owe nothing to clocktick's own data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CORE2,
    BONNELL,
    SILVERMONT,
    GOLDMONT,
    NEHALEM,
    WESTMERE,
    SANDYBRIDGE,
    IVYBRIDGE,
    HASWELL, /* and Broadwell */
    SKYLAKE,
    GOLDMONTPLUS, /* from here on, any event can be precise */
    TREMONT,
    GRACEMONT,
    CRESTMONT,
    SKYMONT,
    ICELAKE, /* from here on, there are slots */
    GOLDENCOVE,
    LIONCOVE,
    K10, /* from here on it is not Intel */
    BULLDOZER,
    ZEN,
    ARM,
    UNCORE,
    FABRIC,
    IBS,
    FAMILY_COUNT
} Family;

static const struct {
    const char *name;
    int counters;
} families[FAMILY_COUNT] = {
    {"core2", 2},        {"bonnell", 2},     {"silvermont", 2}, {"goldmont", 4},  {"nehalem", 4},
    {"westmere", 4},     {"sandybridge", 4}, {"ivybridge", 4},  {"haswell", 4},   {"skylake", 4},
    {"goldmontplus", 4}, {"tremont", 4},     {"gracemont", 6},  {"crestmont", 8}, {"skymont", 8},
    {"icelake", 8},      {"goldencove", 8},  {"lioncove", 10},  {"k10", 4},       {"bulldozer", 6},
    {"zen", 6},          {"arm", 6},         {"uncore", 4},     {"fabric", 16},   {"ibs", 1},
};

/* A set of counters has a bit for each. */
#define ONLY(number) (UINT64_C(1) << (number))
#define FIRST(count) (ONLY(count) - 1)
#define FIXED(number) ONLY(32 + (number))
#define FRACTION(number) ONLY(48 + (number))

enum {
    CYCLES = 0x3c,
    INSTRUCTIONS = 0xc0,
    SLOTS = 0x400,
};

static bool is_intel(Family family)
{
    return family < K10;
}

static bool is_amd(Family family)
{
    return family >= K10 && family <= ZEN;
}

static bool has_slots(Family family)
{
    return family >= ICELAKE && family <= LIONCOVE;
}

static bool is_fraction(Family family, uint64_t code)
{
    return has_slots(family) && (code & ~UINT64_C(0x700)) == 0x8000 && (family != ICELAKE || code < 0x8400);
}

static unsigned most_precise(Family family)
{
    return !is_intel(family) ? 0 : family == GOLDMONT || family >= IVYBRIDGE ? 3 : 2;
}

static bool within(unsigned value, unsigned first, unsigned last)
{
    return value >= first && value <= last;
}

/* The general counters, before any precision. `both` is the unit mask and the event. */
static uint64_t intel_general(Family family, unsigned both)
{
    unsigned event = both & 0xff;
    uint64_t all = FIRST(families[family].counters);
    switch (family) {
    case CORE2:
        if (event == 0x10 || event == 0x14 || event == 0x18 || event == 0xa1 || event == 0xc9 ||
            event == 0xcb)
            return ONLY(0);
        return within(event, 0x11, 0x13) || event == 0x19 ? ONLY(1) : all;
    case NEHALEM:
        return within(event, 0x40, 0x43) || event == 0x48 || event == 0x4e || event == 0x51 || event == 0x63
                   ? FIRST(2)
                   : all;
    case WESTMERE:
        return event == 0x60 || event == 0xb3 ? ONLY(0) : event == 0x51 || event == 0x63 ? FIRST(2) : all;
    case SANDYBRIDGE:
        return event == 0x48 || both == 0x2a3 || both == 0x6a3 ? ONLY(2) : event == 0xcd ? ONLY(3) : all;
    case IVYBRIDGE:
    case HASWELL:
        return both == 0x148 || both == 0x8a3 || both == 0xca3 ? ONLY(2) : all;
    case ICELAKE:
        if (event == 0xa3)
            return both == 0x4a3 || both == 0x10a3 || both == 0x14a3 ? all : FIRST(4);
        return within(event, 0x03, 0x0a) || within(event, 0x1f, 0x28) || event == 0x32 ||
                       within(event, 0x48, 0x56) || within(event, 0x60, 0x8b) || within(event, 0xa8, 0xb0) ||
                       within(event, 0xb7, 0xbd) || within(event, 0xd0, 0xe6) || within(event, 0xef, 0xf4)
                   ? FIRST(4)
                   : all;
    case GOLDENCOVE:
        if (both == 0x4a4 || both == 0x8a4 || both == 0x2cd || event == 0xce)
            return ONLY(0);
        return (event < 0x90 && event != 0x2e && event != 0x3c) || within(event, 0xd0, 0xdf) ||
                       both == 0x1a3 || both == 0x2a3 || both == 0x8a3
                   ? FIRST(4)
                   : all;
    case LIONCOVE:
        if (both == 0x4a4 || both == 0x8a4)
            return ONLY(0);
        if (both == 0x148 || both == 0x175 || both == 0x8a3 || both == 0xca3)
            return ONLY(2);
        if (both == 0x10a4 || both == 0x1b1)
            return ONLY(3);
        return event == 0x20 || (within(event, 0xd0, 0xdf) && both != 0x87d0) ? FIRST(4) : all;
    default:
        return all;
    }
}

static uint64_t intel_imprecise(Family family, uint64_t code)
{
    if (code == 0x300)
        return FIXED(2);
    if (has_slots(family) && (code == SLOTS || is_fraction(family, code)))
        return code == SLOTS ? FIXED(3) : FRACTION(code >> 8 & 7);
    uint64_t general = intel_general(family, code & 0xffff);
    if (family == SKYMONT && (code == 0x73 || code == 0x19c || code == 0x2c2))
        return general | FIXED(code == 0x73 ? 4 : code == 0x19c ? 5 : 6);
    return general | (code == INSTRUCTIONS ? FIXED(0) : code == CYCLES ? FIXED(1) : 0);
}

/* Before every event could be precise, PEBS had no fixed counter, and precise cycles were another event. */
static uint64_t early_pebs(Family family, uint64_t code, unsigned precision)
{
    unsigned event = code & 0xff;
    if (family == CORE2)
        return code == INSTRUCTIONS || code == 0xc5 || event == 0xcb ? ONLY(0) : 0;
    if (family <= GOLDMONT)
        return ONLY(0);
    if (family <= WESTMERE)
        return event == 0x0b || event == 0x0f || event == 0xc0 || event == 0xc2 || event == 0xc4 ||
                       event == 0xc7 || event == 0xcb ||
                       (event == 0xc5 && (family == WESTMERE || code == 0x2c5))
                   ? FIRST(4)
                   : 0;
    if (code == 0x1c0 || (code == CYCLES && precision == 3))
        return ONLY(1);
    return event == 0xcd && family <= IVYBRIDGE ? ONLY(3) : FIRST(4);
}

static uint64_t intel_counters(Family family, uint64_t code, unsigned precision)
{
    if (precision > 0 && family < GOLDMONTPLUS)
        return early_pebs(family, code, precision);
    uint64_t usual = intel_imprecise(family, code);
    bool is_instructions = code == INSTRUCTIONS;
    if (precision > 0 && family == GOLDENCOVE && ((code & 0xff) == 0xc0 || (code & 0xffff) == 0x1cd))
        usual = FIRST(8) & ~ONLY(0);
    if (precision < 3)
        return usual;
    if (has_slots(family))
        return is_instructions ? FIXED(0) : family == ICELAKE ? usual : usual & ONLY(0);
    return (family >= CRESTMONT ? FIRST(2) : ONLY(0)) |
           (is_instructions && family != GOLDMONTPLUS ? FIXED(0) : 0);
}

/* Zen counts FLOPs on two counters at once: an even one and the next. */
static bool takes_pair(Family family, uint64_t code)
{
    return family == ZEN && (code & 0xf000000ff) == 0x03;
}

static uint64_t counters_for(Family family, uint64_t code, unsigned precision)
{
    uint64_t all = FIRST(families[family].counters);
    unsigned event = code & 0xff;
    if (is_intel(family))
        return intel_counters(family, code, precision);
    if (family == BULLDOZER && event < 0x20)
        return event == 0x03 ? ONLY(3) : all & ~FIRST(3);
    if (family == BULLDOZER && (within(event, 0x60, 0xbf) || within(event, 0x43, 0x46)))
        return FIRST(3);
    if (takes_pair(family, code))
        return ONLY(0) | ONLY(2) | ONLY(4);
    return family == ARM && code == 0x11 ? all | FIXED(0) : all;
}

/* The code of one of perf's generic events, or 0 if the driver has none. */
static uint64_t generic_code(Family family, uint64_t number)
{
    static const uint64_t intel[] = {CYCLES, INSTRUCTIONS, 0x4f2e, 0x412e, 0xc4, 0xc5, 0x13c, 0, 0, 0x300};
    static const uint64_t amd[] = {0x76, 0xc0, 0xff60, 0x964, 0xc2, 0xc3, 0, 0xa9, 0, 0};
    static const uint64_t arm[] = {0x11, 0x08, 0x04, 0x03, 0x21, 0x10, 0x1d, 0x23, 0x24, 0};
    return number >= sizeof intel / sizeof *intel ? 0
                                                  : (is_intel(family) ? intel
                                                     : is_amd(family) ? amd
                                                                      : arm)[number];
}

/* Only so near that it wants the same counters. Zen has none for the last level, and some small cores none
 * for L1's misses. */
static uint64_t cache_code(Family family, uint64_t config)
{
    enum {
        L1D = 0,
        LAST_LEVEL = 2,
    };
    unsigned cache = config & 0xff;
    if (cache == LAST_LEVEL)
        return family == ZEN ? 0 : 0x1b7;
    if (cache == L1D && config >> 16 && (family == GOLDMONTPLUS || family == TREMONT))
        return 0;
    return cache != L1D ? 0xe08 : config >> 16 ? 0x151 : 0x81d0;
}
