/* Estimates from one event's raw samples how often each part of a function ran, and how likely each
 * instruction is to cause a sample. The estimates compare with one another, and have no unit. */
#pragma once

#include "analysis/code/flow_graph.h"

typedef struct CtEvidence CtEvidence;

CtEvidence *ct_evidence_new(CtCodeCache *code, const CtEvent *event);
void ct_evidence_free(CtEvidence *evidence);

/* All samples come before the first question. */
void ct_evidence_add(CtEvidence *evidence, CtId location, uint64_t samples);

/* The samples that landed on an instruction, and in its whole block. */
double ct_evidence_samples(CtEvidence *evidence, const CtFlowGraph *graph, int index);
double ct_evidence_block_samples(CtEvidence *evidence, const CtFlowGraph *graph, int index);

/* How often an instruction ran. Above 0, however cold it looks. */
double ct_evidence_runs(CtEvidence *evidence, const CtFlowGraph *graph, int index);

/* How often it ran and then jumped, or with `jumped` false, went on to the instruction below. */
double ct_evidence_departures(CtEvidence *evidence, const CtFlowGraph *graph, int index, bool jumped);

/* How many samples one run of an instruction is expected to cause, where a simple one causes 1. It is 0 if
 * it cannot cause any, as for a watchpoint and an instruction that does not touch memory. */
double ct_evidence_cost(const CtEvidence *evidence, const CtCode *code, int index);
