/* Phases come from merging groups of pieces, in three steps:
 *
 * 1. Groups that run mostly the same code merge, nearest first.
 * 2. An interval that straddles two phases looks like neither. Groups of those are short-lived and are a
 *    blend of two others; they dissolve, each piece going to the side that it has more of.
 * 3. Groups too small to matter join a group that they resemble or run next to. Joining a neighbour in time
 *    keeps them from adding occurrences to some unrelated phase.
 *
 * A number of phases that the user asks for is reached by Ward's rule, which merges where least is lost. */
#include "phases/finder.h"

#include <math.h>
#include <stdbool.h>

static const float SAME_PIECE = 0.03F;
static const float SAME_PHASE = 0.45F;
static const float BLEND_RESIDUE = 0.25F;
static const double SHORT_LIVED_GRAINS = 2.5;
static const double MINOR_SHARE = 0.005;
static const double MINOR_GRAINS = 2.5;

enum {
    MOST_CHOSEN = 10, /* more do not fit on a screen, or in a head */
    NONE = -1,
};

typedef struct {
    CtSignature signature;
    double weight;
    double links[CT_PIECE_LIMIT]; /* in either direction */
} Group;

struct CtPhaseFinder {
    Group pieces[CT_PIECE_LIMIT];
    int count;
};

/* A group goes by the index of one of its pieces, and is alive while that piece is its own. */
typedef struct {
    const CtPhaseFinder *finder;
    int count;
    int alive;
    Group groups[CT_PIECE_LIMIT];
    int group_of[CT_PIECE_LIMIT];
    float distances[CT_PIECE_LIMIT][CT_PIECE_LIMIT];
} Merging;

CtPhaseFinder *ct_phase_finder_new(void)
{
    return g_new0(CtPhaseFinder, 1);
}

void ct_phase_finder_free(CtPhaseFinder *finder)
{
    g_free(finder);
}

guint ct_phase_finder_nearest(const CtPhaseFinder *finder, const CtSignature *signature)
{
    int nearest = 0;
    float least = INFINITY;
    for (int i = 0; i < finder->count; i++) {
        float distance = ct_signature_distance(&finder->pieces[i].signature, signature);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

static void absorb(Group *group, const CtSignature *signature, double weight)
{
    group->weight += weight;
    ct_signature_blend(&group->signature, signature, (float)(weight / group->weight));
}

guint ct_phase_finder_add(CtPhaseFinder *finder, const CtSignature *signature, double weight)
{
    guint index = ct_phase_finder_nearest(finder, signature);
    if (finder->count == 0 ||
        (finder->count < CT_PIECE_LIMIT &&
         ct_signature_distance(&finder->pieces[index].signature, signature) > SAME_PIECE))
        index = finder->count++;
    absorb(&finder->pieces[index], signature, weight);
    return index;
}

void ct_phase_finder_link(CtPhaseFinder *finder, guint from, guint to, double times)
{
    finder->pieces[from].links[to] += times;
    finder->pieces[to].links[from] += times;
}

static bool is_alive(const Merging *merging, int group)
{
    return merging->group_of[group] == group;
}

static void measure(Merging *merging, int group)
{
    for (int other = 0; other < merging->count; other++)
        if (is_alive(merging, other))
            merging->distances[group][other] = merging->distances[other][group] =
                ct_signature_distance(&merging->groups[group].signature, &merging->groups[other].signature);
}

static void start(Merging *merging, const CtPhaseFinder *finder)
{
    merging->finder = finder;
    merging->alive = finder->count;
    for (merging->count = 1; merging->count <= finder->count; merging->count++) {
        int piece = merging->count - 1;
        merging->groups[piece] = finder->pieces[piece];
        merging->group_of[piece] = piece;
        measure(merging, piece);
    }
    merging->count = finder->count;
}

static void move_piece(Merging *merging, int piece, int into)
{
    const Group *moved = &merging->finder->pieces[piece];
    merging->group_of[piece] = into;
    absorb(&merging->groups[into], &moved->signature, moved->weight);
    for (int other = 0; other < merging->count; other++)
        merging->groups[into].links[other] += moved->links[other];
}

static void merge(Merging *merging, int from, int into)
{
    for (int piece = 0; piece < merging->count; piece++)
        if (merging->group_of[piece] == from)
            move_piece(merging, piece, into);
    merging->alive--;
    measure(merging, into);
}

/* How often execution crossed between `group` and each other group. Gives the total. */
static double count_crossings(const Merging *merging, int group, double crossings[CT_PIECE_LIMIT])
{
    double total = 0;
    for (int other = 0; other < merging->count; other++)
        crossings[other] = 0;
    for (int piece = 0; piece < merging->count; piece++) {
        if (merging->group_of[piece] != group) {
            crossings[merging->group_of[piece]] += merging->groups[group].links[piece];
            total += merging->groups[group].links[piece];
        }
    }
    return total;
}

/* Merges the cheapest pair if it costs less than `limit`. */
static bool merge_cheapest(Merging *merging, bool ward, double limit)
{
    int best[2] = {NONE, NONE};
    for (int a = 0; a < merging->count; a++) {
        for (int b = 0; b < a && is_alive(merging, a); b++) {
            if (!is_alive(merging, b))
                continue;
            double cost = merging->distances[a][b];
            if (ward)
                cost *= cost / (1 / merging->groups[a].weight + 1 / merging->groups[b].weight);
            if (cost < limit) {
                limit = cost;
                best[0] = a;
                best[1] = b;
            }
        }
    }
    if (best[0] != NONE)
        merge(merging, best[0], best[1]);
    return best[0] != NONE;
}

static int nearest_heavier(const Merging *merging, int group, int except)
{
    int nearest = NONE;
    for (int other = 0; other < merging->count; other++)
        if (is_alive(merging, other) && other != except &&
            merging->groups[other].weight > merging->groups[group].weight &&
            (nearest == NONE || merging->distances[group][other] < merging->distances[group][nearest]))
            nearest = other;
    return nearest;
}

static void dissolve_if_blend(Merging *merging, int group, double grain)
{
    double crossings[CT_PIECE_LIMIT];
    double visits = MAX(count_crossings(merging, group, crossings) / 2, 1);
    int a = nearest_heavier(merging, group, NONE);
    int b = nearest_heavier(merging, group, a);
    if (b == NONE || merging->groups[group].weight / visits >= SHORT_LIVED_GRAINS * grain)
        return;
    const float *distances = merging->distances[group];
    CtSignature blend = merging->groups[a].signature;
    ct_signature_blend(&blend, &merging->groups[b].signature, distances[a] / (distances[a] + distances[b]));
    if (ct_signature_distance(&blend, &merging->groups[group].signature) > BLEND_RESIDUE)
        return;

    for (int piece = 0; piece < merging->count; piece++) {
        if (merging->group_of[piece] != group)
            continue;
        const CtSignature *signature = &merging->finder->pieces[piece].signature;
        bool nearer_a = ct_signature_distance(signature, &merging->groups[a].signature) <=
                        ct_signature_distance(signature, &merging->groups[b].signature);
        move_piece(merging, piece, nearer_a ? a : b);
    }
    merging->alive--;
    measure(merging, a);
    measure(merging, b);
}

static int lightest(const Merging *merging)
{
    int found = NONE;
    for (int group = 0; group < merging->count; group++)
        if (is_alive(merging, group) &&
            (found == NONE || merging->groups[group].weight < merging->groups[found].weight))
            found = group;
    return found;
}

static void join_companion(Merging *merging, int group)
{
    double crossings[CT_PIECE_LIMIT];
    double total = MAX(count_crossings(merging, group, crossings), 1);
    int companion = NONE;
    double best = -INFINITY;
    for (int other = 0; other < merging->count; other++) {
        double affinity = crossings[other] / total - merging->distances[group][other];
        if (other != group && is_alive(merging, other) && affinity > best) {
            best = affinity;
            companion = other;
        }
    }
    merge(merging, group, companion);
}

static void choose(Merging *merging, double grain)
{
    while (merge_cheapest(merging, false, SAME_PHASE))
        continue;
    double total = 0;
    for (int group = 0; group < merging->count; group++) {
        total += merging->finder->pieces[group].weight;
        if (is_alive(merging, group))
            dissolve_if_blend(merging, group, grain);
    }
    double minor = MAX(MINOR_SHARE * total, MINOR_GRAINS * grain);
    while (merging->alive > 1 &&
           (merging->alive > MOST_CHOSEN || merging->groups[lightest(merging)].weight < minor))
        join_companion(merging, lightest(merging));
}

guint ct_phase_finder_run(const CtPhaseFinder *finder, guint wanted, double grain,
                          guint phases[CT_PIECE_LIMIT])
{
    g_autofree Merging *merging = g_new0(Merging, 1);
    start(merging, finder);
    choose(merging, grain);
    if (merging->alive < (int)wanted)
        start(merging, finder);
    while (wanted && merging->alive > (int)wanted && merge_cheapest(merging, true, INFINITY))
        continue;

    guint numbers[CT_PIECE_LIMIT];
    guint count = 0;
    for (int group = 0; group < merging->count; group++)
        numbers[group] = is_alive(merging, group) ? count++ : 0;
    for (int piece = 0; piece < merging->count; piece++)
        phases[piece] = numbers[merging->group_of[piece]];
    return count;
}
