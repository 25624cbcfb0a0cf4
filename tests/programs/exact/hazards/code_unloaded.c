#include "hazard.h"

#include <dlfcn.h>

int main(void)
{
    for (int i = 0; i < 6; i++) {
        void *library = dlopen(i % 2 ? "libm.so.6" : "libresolv.so.2", RTLD_NOW);
        if (i % 2)
            printf("%g\n", ((double (*)(double))dlsym(library, "exp"))(i));
        dlclose(library);
    }
}
