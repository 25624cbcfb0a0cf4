/* libpfm4's tables, for any CPU that it knows. One thread only. */
#pragma once

#include "events/models/model.h"

/* Loads the library, once. Collecting and encoding need it to have succeeded. */
bool ct_libpfm_load(GError **error);

/* Adds the model's entries whose keys are in `family` (see ct_key_is_in). `pmus` is data/pmus.ini. */
void ct_libpfm_collect(GKeyFile *pmus, const CtModel *model, const char *family, GPtrArray *entries);

/* Adds the kernel's names for the model's PMUs, as strings that the array is to free. */
void ct_libpfm_collect_pmus(GKeyFile *pmus, const CtModel *model, GPtrArray *names);

/* Whether a prefix such as "ivb" or "snbep_unc_imc2" is one of the model's PMUs. */
bool ct_libpfm_is_pmu_of(const CtModel *model, const char *prefix);

/* The kernel's name for such a PMU: "cpu", "uncore_imc_2". The caller frees this and the results below. */
char *ct_libpfm_kernel_pmu(const CtModel *model, const char *prefix);

/* The first of the model's PMUs that has an event, or NULL. */
char *ct_libpfm_prefix(const CtModel *model, const char *event);

/* The terms for a name such as "ivb::L2_RQSTS:CODE_RD_HIT:RFO_HIT". */
char *ct_libpfm_encode(const char *name, GError **error);
