/* Tells apart the threads and processes that held one id at different times, or in different pid namespaces.
 * The first holder is generation 0. A process has the generation of its first thread. */
#pragma once

#include <stdint.h>

typedef struct CtGenerations CtGenerations;

CtGenerations *ct_generations_new(void);
void ct_generations_free(CtGenerations *generations);

/* The id has been given to a new thread. */
void ct_generations_advance(CtGenerations *generations, uint32_t pid_namespace, int32_t id);

/* That of the id's latest holder. */
uint32_t ct_generations_current(CtGenerations *generations, uint32_t pid_namespace, int32_t id);
