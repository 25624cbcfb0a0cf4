/* For the commands that make a result from other files. */
#pragma once

#include "result/writer.h"

/* As ct_writer_new, but it refuses to replace one of `inputs`, which ends with NULL. */
CtWriter *ct_output_writer(const char *path, const char *const *inputs, GError **error);
