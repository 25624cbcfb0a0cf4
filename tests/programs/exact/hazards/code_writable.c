#include "hazard.h"

int main(void)
{
    uint8_t *code = map_page(PROT_READ | PROT_WRITE | PROT_EXEC);
    int file = memfd_create("code", 0);
    assert(ftruncate(file, 4096) == 0);
    uint8_t *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    uint8_t *alias = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int i = 0; i < 100; i++) {
        write_function(code, i);
        write_function(writable, -i);
        assert(call(code) == i && call(alias) == -i);
    }
    /* incb 1(%rip), which is the operand of the very next instruction */
    static const uint8_t increment[] = {0xfe, 0x05, 1, 0, 0, 0};
    write_function(mempcpy(code, increment, sizeof increment), 0);
    for (int i = 1; i < 100; i++)
        assert(call(code) == i);
}
