/* The recorder's side of the file that protocol.h describes, and starting a command under the runtime in it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "exact/protocol.h"

typedef struct CtSharedFile CtSharedFile;

/* `resolution` is the instructions in an interval. */
CtSharedFile *ct_shared_file_new(uint64_t resolution, GError **error);
void ct_shared_file_free(CtSharedFile *file);

/* Says that nothing more will be read, as freeing it or dying does. Programs that are still running go on
 * translated, and those that they execute from now on run natively. */
void ct_shared_file_abandon(const CtSharedFile *file);

/* A CtExecutor (collect/launch.h), whose data is the file. */
void ct_shared_file_execute(char *const *command, int report, void *file);

/* The highest slot that has been claimed. */
uint32_t ct_shared_file_last_slot(const CtSharedFile *file);

/* What has never been written reads as zeros, and takes no memory. */
void ct_shared_file_read(const CtSharedFile *file, uint32_t slot, uint64_t offset, void *to, size_t size);

void ct_shared_file_write(const CtSharedFile *file, uint32_t slot, uint64_t offset, uint64_t word);

uint64_t ct_shared_file_resolution(const CtSharedFile *file);

/* The first offset from `offset` on whose page has been written, or CT_SLOT_SIZE. */
uint64_t ct_shared_file_next_data(const CtSharedFile *file, uint32_t slot, uint64_t offset);

/* Frees the memory of the whole pages between two offsets. */
void ct_shared_file_release(const CtSharedFile *file, uint32_t slot, uint64_t from, uint64_t to);
