/* Finds the binaries and kernel symbols of a recording that was made earlier, perhaps elsewhere.
 *
 * A file is used if it has the recorded build id. Where none was recorded, it is used if the user put it
 * under --symfs, or if the recording is from this host and the file has not changed since. */
#pragma once

#include "import/perf_header.h"
#include "symbols/images.h"

/* Its arguments must outlive it. */
CtImageFinder *ct_binaries_new(const CtInput *input, const CtPerfHeader *header, CtArch arch);
void ct_binaries_free(CtImageFinder *finder);
