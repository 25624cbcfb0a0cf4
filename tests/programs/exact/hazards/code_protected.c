#include "hazard.h"

int main(void)
{
    uint8_t *code = map_page(PROT_NONE);
    for (int i = 0; i < 100; i++) {
        mprotect(code, 1, PROT_READ | PROT_WRITE);
        write_function(code, i);
        mprotect(code, 1, PROT_READ | PROT_EXEC);
        assert(call(code) == i);
    }
}
