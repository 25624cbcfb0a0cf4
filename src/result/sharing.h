/* Gives several results one set of modules, files, functions, locations and frames, in which what they have
 * in common stands once. A job's ranks run the same code, so a view then decodes, classifies and names it
 * once. */
#pragma once

#include "result/reader.h"

typedef struct CtSharedCode CtSharedCode;

/* It is needed only while results are added. They keep the code. */
CtSharedCode *ct_shared_code_new(void);
void ct_shared_code_free(CtSharedCode *shared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSharedCode, ct_shared_code_free)

/* Does the part of the adding that any thread can do beforehand. */
void ct_result_prepare_to_share(CtResult *result);

/* For a result that has only been opened. Its ids of code change, and their counts grow with every result
 * that is added. One thread at a time may then use any of them. */
void ct_shared_code_add(CtSharedCode *shared, CtResult *result);

/* Takes a copy of the measurements of a result that has been added, and closes its file. It reads as before,
 * and thousands may be kept. `previous` is the one that views read before it, or NULL, and is not read once
 * this is freed. */
void ct_result_close_file(CtResult *result, CtResult *previous);
