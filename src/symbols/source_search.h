/* Finds a source file that is not where the debug information says: the build mapped its paths
 * (-ffile-prefix-map), or the tree has moved. */
#pragma once

#include "symbols/image.h"

typedef struct {
    const char *path;         /* as the debug information has it */
    const char *compiled_in;  /* the compiler's working directory, likewise; or NULL */
    char *const *source_path; /* folders that the user gave, up to a NULL; or NULL */
} CtSourceSearch;

typedef struct {
    int fd; /* or -1, with `failure` set to an errno */
    int failure;
    struct stat status;
    char *path;    /* where it was found, or else the path that was sought. The caller frees it */
    bool is_guess; /* only its name suggests that it is the file that was compiled */
} CtFoundSource;

/* Opens it with the rights that apply to `image`. */
CtFoundSource ct_source_find(CtImage *image, const CtSourceSearch *search);

/* An absolute path without its "." and "..", or a relative one as it is. The caller frees it. */
char *ct_source_tidy_path(const char *path);
