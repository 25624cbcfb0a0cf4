/* Unwinds a thread while it is held, reading only the words that it needs, so a frame's size does not matter.
 * It has images of its own, and so never waits for ingest. One thread at a time may call. */
#pragma once

#include "collect/perf/records.h"
#include "collect/ptrace/maps.h"

typedef struct CtStackReader CtStackReader;

CtStackReader *ct_stack_reader_new(void);
void ct_stack_reader_free(CtStackReader *reader);

/* Takes note of a mapping, an exec or a process's exit. Other records are ignored. */
void ct_stack_reader_follow(CtStackReader *reader, const CtRecord *record);

/* Sets the walk of a sample whose thread is still held there. It lasts until the next call. False if the code
 * is not known, or needs tables that are slow to load. `maps`, whose records the reader must be following, is
 * asked again if the stack leads to unknown code, since a library can be in a stack before any sample falls
 * in it. */
bool ct_stack_reader_read(CtStackReader *reader, CtMaps *maps, CtRecord *sample);

/* The same for a thread that is blocked and not held, so that there is time to load any tables. */
bool ct_stack_reader_read_blocked(CtStackReader *reader, CtMaps *maps, CtRecord *sample);

/* Loads the tables that the last reading did without. Call it when no thread is held. */
void ct_stack_reader_catch_up(CtStackReader *reader);

/* Whether the sample's stack goes on beyond its copy. Call it when no thread is held. */
bool ct_stack_reader_is_cut(CtStackReader *reader, const CtRecord *sample);
