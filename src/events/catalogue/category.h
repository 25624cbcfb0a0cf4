/* The categories of data/categories.ini. They go by an event's name and PMU, so they need no catalogue. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct CtCategories CtCategories;

CtCategories *ct_categories_load(void);
void ct_categories_free(CtCategories *categories);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCategories, ct_categories_free)

/* The categories that the user names, in any letter case and with any punctuation, as an array for
 * ct_categories_hold. `lists` ends with NULL, and each is "NAME,NAME". */
GArray *ct_categories_choose(const CtCategories *categories, const char *const *lists, GError **error);

/* Whether an event is in any of the chosen categories; true if none was chosen. */
bool ct_categories_hold(const CtCategories *categories, const GArray *chosen, const char *event,
                        const char *pmu);

/* The names of an event's categories. */
GStrv ct_categories_of(const CtCategories *categories, const char *event, const char *pmu);

/* The names of all of them. */
GStrv ct_categories_names(const CtCategories *categories);
