#include "ingest/generations.h"

#include <glib.h>

struct CtGenerations {
    GHashTable *holders; /* how many each id has had */
    GHashTable *latest;  /* by namespace and id, that number when its holder there began */
};

CtGenerations *ct_generations_new(void)
{
    CtGenerations *generations = g_new(CtGenerations, 1);
    *generations = (CtGenerations){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return generations;
}

void ct_generations_free(CtGenerations *generations)
{
    g_hash_table_unref(generations->holders);
    g_hash_table_unref(generations->latest);
    g_free(generations);
}

static void *key_of(uint32_t pid_namespace, int32_t id)
{
    return GSIZE_TO_POINTER((uint64_t)pid_namespace << 32 | (uint32_t)id);
}

void ct_generations_advance(CtGenerations *generations, uint32_t pid_namespace, int32_t id)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(generations->holders, GINT_TO_POINTER(id))) + 1;
    g_hash_table_insert(generations->holders, GINT_TO_POINTER(id), GUINT_TO_POINTER(count));
    g_hash_table_insert(generations->latest, key_of(pid_namespace, id), GUINT_TO_POINTER(count));
}

uint32_t ct_generations_current(CtGenerations *generations, uint32_t pid_namespace, int32_t id)
{
    if (!g_hash_table_contains(generations->latest, key_of(pid_namespace, id)))
        ct_generations_advance(generations, pid_namespace, id);
    return GPOINTER_TO_UINT(g_hash_table_lookup(generations->latest, key_of(pid_namespace, id))) - 1;
}
