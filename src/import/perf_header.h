/* What a perf.data file says about itself: its events, its machine and its binaries. A file keeps this in
 * sections round the records; a pipe sends the same things as records. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "import/input.h"

/* The records that perf adds to the kernel's. */
typedef enum {
    CT_PERF_FIRST_OWN_RECORD = 64,
    CT_PERF_ATTR = 64,
    CT_PERF_EVENT_TYPE = 65,
    CT_PERF_TRACING_DATA = 66,
    CT_PERF_BUILD_ID = 67,
    CT_PERF_FINISHED_ROUND = 68,
    CT_PERF_AUXTRACE = 71,
    CT_PERF_STAT_CONFIG = 75,
    CT_PERF_EVENT_UPDATE = 78,
    CT_PERF_FEATURE = 80,
    CT_PERF_COMPRESSED = 81,
    CT_PERF_COMPRESSED2 = 83,
} CtPerfRecordType;

enum {
    CT_PERF_BUILD_ID_SIZE = 20,
};

typedef struct {
    struct perf_event_attr attr;
    guint index;
    char *name; /* NULL if the file does not say */
} CtPerfEvent;

typedef struct {
    uint8_t bytes[CT_PERF_BUILD_ID_SIZE];
    size_t size;
} CtPerfBuildId;

/* Each string is NULL if the file does not say. */
typedef struct {
    bool is_pipe;
    bool is_unfinished; /* perf never came back to fill in the header */
    bool lacks_features;
    bool holds_counts; /* written by `perf stat record` */
    size_t data_start, data_end;
    GPtrArray *events;     /* CtPerfEvent */
    GHashTable *by_id;     /* the same, by the ids that their records carry */
    GHashTable *build_ids; /* CtPerfBuildId by path */
    GArray *sockets;       /* int32_t by CPU */
    uint32_t cpu_count;
    char *host, *kernel, *machine, *cpu_name, *cpu_id, *command;
    char *kernel_anchor; /* a kernel symbol, which had this address in that boot */
    uint64_t kernel_anchor_address;
} CtPerfHeader;

CtPerfHeader *ct_perf_header_read(const CtInput *input, GError **error);
void ct_perf_header_free(CtPerfHeader *header);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPerfHeader, ct_perf_header_free)

/* Learns from a record if it is of a kind that describes the recording. */
void ct_perf_header_take_record(CtPerfHeader *header, const struct perf_event_header *record);

/* The event that wrote one of the kernel's records, or NULL if its id is not known. */
const CtPerfEvent *ct_perf_header_event_of(const CtPerfHeader *header,
                                           const struct perf_event_header *record);

/* NULL if the id is not known. */
const CtPerfEvent *ct_perf_header_event(const CtPerfHeader *header, uint64_t id);
