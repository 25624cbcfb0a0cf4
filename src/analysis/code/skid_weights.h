/* Estimates from one event's raw samples how often each part of a function ran, and how likely each
 * instruction is to cause a sample. The estimates compare with one another, and have no unit. */
#pragma once

#include "analysis/code/code_cache.h"
#include "analysis/code/flow_graph.h"

typedef struct CtSkidWeights CtSkidWeights;

CtSkidWeights *ct_skid_weights_new(CtCodeCache *code, const CtEvent *event);
void ct_skid_weights_free(CtSkidWeights *weights);

/* All samples come before the first question. */
void ct_skid_weights_add(CtSkidWeights *weights, CtId location, uint64_t samples);

/* The samples that landed on an instruction, and in its whole block. */
double ct_skid_weights_samples(CtSkidWeights *weights, const CtFlowGraph *graph, int index);
double ct_skid_weights_block_samples(CtSkidWeights *weights, const CtFlowGraph *graph, int index);

/* How often an instruction ran. Above 0, however cold it looks. */
double ct_skid_weights_runs(CtSkidWeights *weights, const CtFlowGraph *graph, int index);

/* How often it ran and then jumped, or with `jumped` false, went on to the instruction below. */
double ct_skid_weights_departures(CtSkidWeights *weights, const CtFlowGraph *graph, int index, bool jumped);

/* How many samples one run of an instruction is expected to cause, where a simple one causes 1. It is 0 if
 * it cannot cause any, as for a watchpoint and an instruction that does not touch memory. */
double ct_skid_weights_cost(const CtSkidWeights *weights, const CtCode *code, int index);
