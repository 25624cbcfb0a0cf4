/* An input is what perf stat printed. */
#include "import.h"
#include "import/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        fuzz_import(ct_stat_output_import, data, size);
    return 0;
}
