/* Who can call a function, going by the code alone. The first question about an image reads all of it.
 * One thread at a time may call, and what is returned lasts as long as the graph. */
#pragma once

#include "symbols/unwind.h"

typedef struct CtCallGraph CtCallGraph;

typedef struct {
    GPtrArray *sites;   /* CtSite: the direct calls to it, and to the functions that jump to it */
    GPtrArray *entries; /* CtRoutine: itself and those functions */
    bool is_open;       /* there may be other callers: it is exported, or its address is taken */
    bool is_main;       /* the entry point takes its address */
    /* For the body of an OpenMP parallel region: the function that holds the region, and the calls
     * there that start one. */
    const CtRoutine *forker;
    GPtrArray *forks;
} CtCallers;

/* `unwinder` must outlive it. */
CtCallGraph *ct_call_graph_new(CtUnwinder *unwinder);
void ct_call_graph_free(CtCallGraph *graph);

const CtCallers *ct_call_graph_callers(CtCallGraph *graph, const CtRoutine *routine);

/* The CtSite of every call through a pointer in the image. NULL if its code could not be read. */
const GPtrArray *ct_call_graph_pointer_calls(CtCallGraph *graph, CtImage *image);

/* The function that the direct call at `site` goes to, which may be a PLT stub. NULL for any other site. */
const CtRoutine *ct_call_graph_target(CtCallGraph *graph, const CtSite *site);
