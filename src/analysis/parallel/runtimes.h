/* What data/runtimes.ini knows of MPI libraries and OpenMP runtimes. Any thread may call. */
#pragma once

#include <stdbool.h>

typedef enum {
    CT_CODE_OF_PROGRAM,
    CT_CODE_OF_MPI,
    CT_CODE_UNDER_MPI,
    CT_CODE_OF_OPENMP,
    CT_CODE_OF_REGION,
    CT_CODE_OF_SYSTEM_CALL,
    CT_CODE_FOR_WAITING,
    CT_CODE_OWNER_COUNT,
} CtCodeOwner;

CtCodeOwner ct_code_owner(const char *module_path, const char *function_name);

/* What a thread's time goes to. */
typedef enum {
    CT_IN_PROGRAM,
    CT_IN_MPI,
    CT_IN_OPENMP,
    CT_IN_START_UP,
    CT_IN_SHUTDOWN,
} CtActivity;

typedef struct {
    CtActivity activity;
    const char *name; /* to show it under; interned */
    bool is_known;    /* as a function that programs call */
} CtRuntimeCall;

/* `name` may be a Fortran binding's, or a PLT entry's. */
CtRuntimeCall ct_mpi_call(const char *name);
CtRuntimeCall ct_openmp_call(const char *name);

/* Whether a name that ct_openmp_call gave is that of waiting for a lock. */
bool ct_openmp_call_is_lock(const char *shown);
