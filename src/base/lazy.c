#include "base/lazy.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"

bool ct_lazy_load(const char *library, const char *package, const CtLazySymbol *symbols, GError **error)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    for (void *address; handle && symbols->name && (address = dlsym(handle, symbols->name)); symbols++)
        memcpy(symbols->pointer, &address, sizeof address);
    return !symbols->name || ct_fail(error, CT_ERROR_UNAVAILABLE,
                                     "%s. Install the package that Debian calls %s.", dlerror(), package);
}
