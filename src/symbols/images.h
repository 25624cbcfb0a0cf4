/* Every image of a recording, each made once however many of a user's processes map it.
 *
 * A path proves nothing: the file there may have been rebuilt, or be another mount namespace's. A file is
 * used only if its build id, or without one its inode, is the one that the kernel reported. */
#pragma once

#include "symbols/image.h"

typedef struct CtImages CtImages;

/* Executable memory appeared, replacing whatever was at those addresses. */
typedef struct {
    int32_t pid;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    const char *path; /* as the kernel names it, in the process's own mount namespace */
    uint64_t device;  /* with `inode`, 0 if a build id came instead */
    uint64_t inode;
    const uint8_t *build_id;
    size_t build_id_size;
    uid_t claimed_user; /* who the process itself said that it was, or 0 */
} CtRawMapping;

/* Knows where the files of a recording that was made earlier are now. */
typedef struct CtImageFinder CtImageFinder;
struct CtImageFinder {
    /* A new image for a file or the vdso; one with a problem if it is not found. */
    CtImage *(*open)(const CtImageFinder *finder, const CtRawMapping *mapping, const char *path);
    char *kallsyms;       /* the text of that boot's /proc/kallsyms, or NULL */
    const char *jit_root; /* under which that machine's /tmp is, or NULL */
};

/* `finder` must outlive them. NULL says that the processes run on this machine now. */
CtImages *ct_images_new(CtArch arch, const CtImageFinder *finder);
void ct_images_free(CtImages *images);

/* Takes hold of a mapping's file, or of the way to a JIT's map, while it can be had. Unlike the rest, any
 * thread may call this. */
void ct_images_pin(CtImages *images, const CtRawMapping *mapping);

/* The image behind a mapping, or NULL if it is anonymous memory, which belongs to the process's JIT image. */
CtImage *ct_images_get(CtImages *images, const CtRawMapping *mapping);

/* A new image for a process's generated code. `parent` is that of the process it was forked from, or NULL. */
CtImage *ct_images_new_jit(CtImages *images, int32_t pid, CtImage *parent);

CtImage *ct_images_kernel(const CtImages *images);

/* Stands for code on a thread's stack. */
CtImage *ct_images_stack(const CtImages *images);

/* Whether the processes run on this machine now. */
bool ct_images_are_live(const CtImages *images);

/* Stands for addresses outside every mapping. */
CtImage *ct_images_unknown(const CtImages *images);
