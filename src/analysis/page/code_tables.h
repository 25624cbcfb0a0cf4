/* What the files that build a cube share. */
#pragma once

#include "analysis/page/page_data.h"

/* One of the results, while it is open. */
typedef struct {
    CtCube *cube;
    CtResult *result;
    guint index;
} CtCubeSource;

/* Each gives an index into its table, adding to it if need be. */
int ct_cube_function(CtCube *cube, const char *name, const char *module);
int ct_cube_place_at(const CtCubeSource *source, const CtLocation *location);
int ct_cube_site(const CtCubeSource *source, const CtPoint *point);

/* The landings of one event. */
typedef struct CtLandings CtLandings;

/* Walks the event, and adds its landings and their shares to the cube. */
CtLandings *ct_landings_new(const CtCubeSource *source, CtId id, int column);
void ct_landings_free(CtLandings *landings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLandings, ct_landings_free)

/* Spin-waiting is a phase of its own, so the shares of a measurement that spin and those that do not are a
 * landing each. CT_CUBE_NONE if it has none of that kind. */
int ct_landings_find(CtLandings *landings, const CtTallyKey *key, bool spins);
