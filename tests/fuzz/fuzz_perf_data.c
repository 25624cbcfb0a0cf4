/* An input is a perf.data file. */
#include "import.h"
#include "import/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    if (ct_perf_data_recognise(bytes))
        fuzz_import(ct_perf_data_import, data, size);
    return 0;
}
