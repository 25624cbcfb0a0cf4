/* What data/pmus.ini knows of PMUs, for CPUs that are not at hand. `pmus` is that file, loaded. */
#pragma once

#include "events/models/model.h"
#include "events/syntax/terms.h"

/* The PMU that a table's "Unit" or one of libpfm4's boxes stands for. The caller frees it. */
char *ct_pmu_formats_pmu_of_unit(GKeyFile *pmus, const char *unit);

/* A field's format on a model's PMU, or NULL. The caller frees it. */
char *ct_pmu_formats_format(const CtModel *model, const char *pmu, bool is_core, const char *field);

/* Places an entry's terms as the kernel would on that model. False if the place of one is not known. The
 * filters of Intel's uncores, whose places differ from box to box, are left out. */
bool ct_pmu_formats_place(GKeyFile *pmus, const CtModel *model, const CtEntry *entry, const char *terms,
                          uint64_t config[CT_CONFIG_WORDS]);
