/* loader [-d] [SECONDS LIBRARY]...: runs and unloads each library in turn, so they share addresses. With -d,
 * it deletes each half way through. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    int deletes = strcmp(words[1], "-d") == 0;
    for (int i = 1 + deletes; i + 1 < count; i += 2) {
        void *library = dlopen(words[i + 1], RTLD_NOW);
        if (!library)
            return 1;
        void (*run)(double) = (void (*)(double))dlsym(library, "run");
        double seconds = strtod(words[i], NULL);
        run(seconds / 2);
        if (deletes)
            unlink(words[i + 1]);
        run(seconds / 2);
        dlclose(library);
    }
    return 0;
}
