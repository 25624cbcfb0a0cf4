/* One catalogue over every source of events and metrics: the imported kernel tables, libpfm4, data/, the
 * kernel's generic events and, for this machine, sysfs and tracefs. Where two name the same event on the
 * same PMU, the earlier in that order wins. Nothing is read until it is asked for. One thread only. */
#pragma once

#include "events/models/model.h"
#include "events/syntax/terms.h"

typedef struct CtCatalogue CtCatalogue;

/* What a user without the checkout types to get the kernel's tables. */
#define CT_IMPORT_COMMANDS                                                                                   \
    "'apt-get download linux-source-6.12 && clocktick events --import linux-source-6.12_*.deb'"

CtCatalogue *ct_catalogue_open(GError **error);
void ct_catalogue_free(CtCatalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCatalogue, ct_catalogue_free)

/* False if a search so far met damage in the imported tables, and so may have found too little. */
bool ct_catalogue_check(const CtCatalogue *catalogue, GError **error);

/* Of CtModel. Models live as long as the catalogue. */
const GPtrArray *ct_catalogue_models(const CtCatalogue *catalogue);

/* By short name or CPU id. For NULL it is this machine's, which never fails. */
const CtModel *ct_catalogue_model(CtCatalogue *catalogue, const char *name, GError **error);

/* From now on, that model is given for NULL. */
const CtModel *ct_catalogue_stand_for(CtCatalogue *catalogue, const char *name, GError **error);

/* A CPU that no table knows gets a model with only the generic events. */
const CtModel *ct_catalogue_model_of_id(CtCatalogue *catalogue, const char *id);

/* What the catalogue lacks for a model and how to get it, as sentences; or NULL. The caller frees it. */
char *ct_catalogue_gap(CtCatalogue *catalogue, const CtModel *model);

/* The names of the PMUs that its tables have events for. One may come twice. */
GPtrArray *ct_catalogue_pmus(CtCatalogue *catalogue, const CtModel *model);

/* Each of these gives an array that owns its CtEntry pointers, events and metrics alike. The whole
 * list is shared, and must not be changed. */
GPtrArray *ct_catalogue_list(CtCatalogue *catalogue, const CtModel *model);
GPtrArray *ct_catalogue_metrics(CtCatalogue *catalogue, const CtModel *model);

/* What a name in any spelling means: one entry, or one for each PMU that has it, or none. */
GPtrArray *ct_catalogue_find(CtCatalogue *catalogue, const CtModel *model, const char *name);

/* The events that are `name` and a mask. */
GPtrArray *ct_catalogue_masks(CtCatalogue *catalogue, const CtModel *model, const char *name);

/* The models on which ct_catalogue_find gives something; if there are none, those on which ct_catalogue_masks
 * does. The caller releases the array, and does not change it. */
GPtrArray *ct_catalogue_models_with(CtCatalogue *catalogue, const char *name);

/* An event's terms, such as "event=0xa3,umask=0x6,cmask=6". The caller frees them. */
char *ct_entry_terms(const CtEntry *entry, GError **error);

/* The config words of an event on a model. False if they cannot be worked out from here. */
bool ct_catalogue_config(CtCatalogue *catalogue, const CtModel *model, const CtEntry *entry,
                         uint64_t config[CT_CONFIG_WORDS]);

/* The core events that a raw code is on a model, as an array that owns its CtEntry pointers. */
GPtrArray *ct_catalogue_find_code(CtCatalogue *catalogue, const CtModel *model, uint64_t code);
