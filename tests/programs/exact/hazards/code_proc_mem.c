/* Code that is written through /proc/self/mem runs as it now is. */
#include "hazard.h"

int main(void)
{
    void *page = map_page(PROT_READ | PROT_EXEC);
    int memory = open("/proc/self/mem", O_RDWR);
    for (int i = 0; i < 6; i++) {
        uint8_t code[8] = {0};
        write_function(code, i);
        lseek(memory, (off_t)page, SEEK_SET);
        if ((i % 2 ? write(memory, code, sizeof code) : pwrite(memory, code, sizeof code, (off_t)page)) < 0)
            return 0; /* the kernel may forbid it */
        printf("%d\n", call(page));
    }
}
