#include "analysis/parallel/runtimes.h"

#include <string.h>

#include "base/data.h"
#include "symbols/known_names.h"

extern const char ct_data_runtimes[];

typedef struct {
    GRegex *modules; /* either may be NULL */
    GRegex *functions;
} Code;

typedef struct {
    GRegex *functions; /* NULL in the last, which takes the rest */
    CtActivity activity;
    const char *name;
} Call;

typedef struct {
    Code code[CT_CODE_OWNER_COUNT];
    GArray *mpi_calls;
    GArray *openmp_calls;
    const char *lock_name;
} Knowledge;

static const char *interned_value(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *value = ct_data_value(file, group, key);
    return g_intern_string(value);
}

static GArray *load_calls(GKeyFile *file, const char *prefix, CtActivity waiting)
{
    GArray *calls = g_array_new(false, false, sizeof(Call));
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, prefix))
            continue;
        const char *is = interned_value(file, *group, "is") ?: "waiting";
        CtActivity activity = g_str_equal(is, "work")       ? CT_IN_PROGRAM
                              : g_str_equal(is, "start-up") ? CT_IN_START_UP
                              : g_str_equal(is, "shutdown") ? CT_IN_SHUTDOWN
                                                            : waiting;
        Call call = {ct_data_regex(file, *group, "functions"), activity,
                     interned_value(file, *group, "name")};
        g_array_append_val(calls, call);
    }
    return calls;
}

static void *load(void *data G_GNUC_UNUSED)
{
    static const char *const groups[CT_CODE_OWNER_COUNT] = {
        [CT_CODE_OF_MPI] = "code mpi",
        [CT_CODE_UNDER_MPI] = "code mpi support",
        [CT_CODE_OF_OPENMP] = "code openmp",
        [CT_CODE_OF_REGION] = "code region",
        [CT_CODE_OF_SYSTEM_CALL] = "code system calls",
        [CT_CODE_FOR_WAITING] = "code waiting",
    };
    static Knowledge known;
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_runtimes);
    for (CtCodeOwner owner = CT_CODE_OF_MPI; owner < CT_CODE_OWNER_COUNT; owner++)
        known.code[owner] = (Code){ct_data_regex(file, groups[owner], "modules"),
                                   ct_data_regex(file, groups[owner], "functions")};
    known.mpi_calls = load_calls(file, "mpi ", CT_IN_MPI);
    known.openmp_calls = load_calls(file, "openmp ", CT_IN_OPENMP);
    known.lock_name = interned_value(file, "openmp locks", "name");
    return &known;
}

static const Knowledge *knowledge(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

static bool matches(const GRegex *pattern, const char *text)
{
    return pattern && g_regex_match(pattern, text, 0, NULL);
}

CtCodeOwner ct_code_owner(const char *module_path, const char *function_name)
{
    const char *slash = strrchr(module_path, '/');
    for (CtCodeOwner owner = CT_CODE_OF_MPI; owner < CT_CODE_OWNER_COUNT; owner++) {
        const Code *code = &knowledge()->code[owner];
        if (matches(code->modules, slash ? slash + 1 : module_path) ||
            matches(code->functions, function_name))
            return owner;
    }
    return CT_CODE_OF_PROGRAM;
}

/* "MPI_Comm_split" for "mpi_comm_split". */
static const char *spelled_as_in_c(const char *name)
{
    const char *start = name + (g_ascii_tolower(*name) == 'p');
    g_autofree char *spelled = g_ascii_strdown(start, -1);
    const char *last_capital = strchr(spelled, '_') + 1;
    for (char *letter = spelled; letter <= last_capital; letter++)
        *letter = g_ascii_toupper(*letter);
    return g_intern_string(spelled);
}

static CtRuntimeCall find_call(const GArray *calls, const char *symbol)
{
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    g_autofree char *name = ct_public_name(bare);
    for (size_t end = strlen(name); end > 0 && name[end - 1] == '_'; end--)
        name[end - 1] = '\0';
    const Call *call = &g_array_index(calls, Call, 0);
    while (call->functions && !matches(call->functions, name))
        call++;
    bool is_mpi = calls == knowledge()->mpi_calls;
    return (CtRuntimeCall){call->activity,
                           call->name
                               ?: is_mpi ? spelled_as_in_c(name)
                                         : "",
                           call->functions != NULL};
}

CtRuntimeCall ct_mpi_call(const char *name)
{
    return find_call(knowledge()->mpi_calls, name);
}

CtRuntimeCall ct_openmp_call(const char *name)
{
    return find_call(knowledge()->openmp_calls, name);
}

bool ct_openmp_call_is_lock(const char *shown)
{
    return g_str_equal(shown, knowledge()->lock_name);
}
