#include "cli/options/output.h"

#include <sys/stat.h>

#include "base/error.h"

CtWriter *ct_output_writer(const char *path, const char *const *inputs, GError **error)
{
    struct stat output, input;
    for (bool exists = stat(path, &output) == 0; exists && *inputs; inputs++) {
        if (stat(*inputs, &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
            ct_fail(error, CT_ERROR_USAGE, "%s is both an input and the output. Give -o another name.", path);
            return NULL;
        }
    }
    return ct_writer_new(path, error);
}
