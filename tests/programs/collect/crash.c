/* Preloaded into the recorder, makes it crash when it first stores measurements. */
#include <stdlib.h>

void ZSTD_compress2(void)
{
    if (getenv("CRASH_BY_ABORT"))
        abort();
    *(volatile char *)16 = 0;
}
