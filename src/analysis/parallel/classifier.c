#include "analysis/parallel/classifier.h"

#include "base/numbering.h"
#include "base/order.h"
#include "symbols/known_names.h"

enum {
    LONGEST_CALL = 7, /* bytes of the instruction */
};

/* A way into a runtime. */
typedef struct {
    CtId stack;
    CtId function;
    bool is_runtime; /* otherwise the program got there by some other way than a call to it */
    bool is_known;
    CtActivity activity;
    uint32_t site;
} Call;

typedef struct {
    CtStackClass class;
    bool is_known;
} Frame;

typedef struct {
    uint8_t owner; /* CtCodeOwner */
    bool is_library;
    bool is_runtime;
    bool is_known;
} Function;

struct CtClassifier {
    CtResult *result;
    GArray *functions; /* Function, by id */
    GArray *frames;    /* Frame, likewise */
    GArray *unknown_frames;
    GHashTable *regions; /* by the names that they refer to; NULL until it is needed */
    CtNumbering *calls;
    CtNumbering *sites;
    CtId first_site_function; /* once it is set, there are no new sites, so that pointers to them last */
    CtId site_functions;
};

CtClassifier *ct_classifier_new(CtResult *result)
{
    CtClassifier *classifier = g_new(CtClassifier, 1);
    *classifier = (CtClassifier){
        .result = result,
        .functions = g_array_new(false, true, sizeof(Function)),
        .frames = g_array_new(false, true, sizeof(Frame)),
        .unknown_frames = g_array_new(false, false, sizeof(CtId)),
        .calls = ct_numbering_new(sizeof(Call), offsetof(Call, is_runtime)),
        .sites = ct_numbering_new(sizeof(CtCallSite), offsetof(CtCallSite, location)),
    };
    return classifier;
}

void ct_classifier_free(CtClassifier *classifier)
{
    g_array_unref(classifier->functions);
    g_array_unref(classifier->frames);
    g_array_unref(classifier->unknown_frames);
    g_clear_pointer(&classifier->regions, g_hash_table_unref);
    ct_numbering_free(classifier->calls);
    ct_numbering_free(classifier->sites);
    g_free(classifier);
}

static Function describe(CtClassifier *classifier, CtId id)
{
    if (id >= classifier->functions->len)
        g_array_set_size(classifier->functions, id + 1);
    Function *known = &g_array_index(classifier->functions, Function, id);
    if (known->is_known)
        return *known;
    const CtFunction *function = ct_result_function(classifier->result, id);
    const CtModule *module = ct_result_module(classifier->result, function->module);
    CtCodeOwner owner =
        module->kind == CT_MODULE_KERNEL ? CT_CODE_FOR_WAITING : ct_code_owner(module->path, function->name);
    if (owner == CT_CODE_OF_REGION)
        return *known = (Function){owner, .is_known = true};
    bool is_runtime = owner != CT_CODE_OF_PROGRAM || function->kind == CT_FUNCTION_STUB ||
                      ct_is_runtime_library(module->path);
    return *known = (Function){owner, is_runtime || ct_is_system_library(module->path), is_runtime, true};
}

bool ct_classifier_is_runtime(CtClassifier *classifier, CtId function)
{
    return describe(classifier, function).is_runtime;
}

bool ct_classifier_is_library(CtClassifier *classifier, CtId function)
{
    return describe(classifier, function).is_library;
}

/* What the call instruction names. That function is gone from the stack if it ended in a tail call. */
static const char *name_called(CtResult *result, CtId caller)
{
    const CtLocation *location = ct_result_location(result, caller);
    const CtBody *body = ct_result_body(result, location->function);
    uint64_t offset = location->address - ct_result_function(result, location->function)->start;
    size_t after = CT_PARTITION_POINT(i, body->reference_count, body->references[i].offset <= offset);
    bool is_of_call = after > 0 && offset - body->references[after - 1].offset < LONGEST_CALL;
    return is_of_call ? body->references[after - 1].name : "";
}

static uint32_t find_call(CtClassifier *classifier, CtId stack, CtId function, CtCodeOwner owner)
{
    uint32_t number;
    if (ct_numbering_find(classifier->calls, &(Call){stack, function}, &number))
        return number;
    CtResult *result = classifier->result;
    CtId caller = ct_result_frame(result, stack)->location;
    CtRuntimeCall (*look_up)(const char *) = owner == CT_CODE_OF_OPENMP ? ct_openmp_call : ct_mpi_call;
    CtRuntimeCall called = look_up(name_called(result, caller));
    if (!called.is_known)
        called = look_up(ct_result_function(result, function)->name);
    Call call = {stack, function, called.is_known || owner != CT_CODE_UNDER_MPI || !stack, called.is_known,
                 called.activity};
    /* What a runtime calls at the start of its own thread has no line in the program. */
    bool has_caller = called.is_known || owner != CT_CODE_OF_OPENMP;
    CtCallSite site = {called.name, has_caller ? caller : 0, called.activity};
    if (call.is_runtime && call.activity != CT_IN_PROGRAM && !classifier->first_site_function)
        call.site = ct_number(classifier->sites, &site);
    return ct_number(classifier->calls, &call);
}

static CtStackClass enter_runtime(CtClassifier *classifier, CtStackClass class, CtId stack, CtId function)
{
    CtCodeOwner owner = describe(classifier, function).owner;
    uint32_t number = find_call(classifier, stack, function, owner);
    const Call *call = ct_numbered(classifier->calls, number);
    bool is_openmp = owner == CT_CODE_OF_OPENMP;
    class.activity = call->is_runtime ? call->activity : CT_IN_PROGRAM;
    class.call = number;
    class.calls_mpi |= !is_openmp && call->is_known;
    class.uses_openmp |= class.activity == CT_IN_OPENMP;
    class.is_settled = class.activity != CT_IN_OPENMP;
    return class;
}

static GHashTable *find_callees_of_regions(CtClassifier *classifier)
{
    CtResult *result = classifier->result;
    GHashTable *regions = g_hash_table_new(g_str_hash, g_str_equal);
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++) {
        if (describe(classifier, id).owner != CT_CODE_OF_REGION)
            continue;
        const CtBody *body = ct_result_body(result, id);
        for (size_t i = 0; i < body->reference_count; i++) {
            void *name = (void *)body->references[i].name, *other;
            bool is_shared =
                g_hash_table_lookup_extended(regions, name, NULL, &other) && GPOINTER_TO_UINT(other) != id;
            g_hash_table_insert(regions, name, GUINT_TO_POINTER(is_shared ? 0 : id));
        }
    }
    return regions;
}

/* A region that ends in a tail call is gone from the stack. Unless just one refers to the callee, that stands
 * for it. */
static CtId region_that_jumps_to(CtClassifier *classifier, CtId function)
{
    classifier->regions = classifier->regions ?: find_callees_of_regions(classifier);
    const char *name = ct_result_function(classifier->result, function)->name;
    return GPOINTER_TO_UINT(g_hash_table_lookup(classifier->regions, name)) ?: function;
}

/* `class` is that of `stack`, which calls `function`. */
static CtStackClass descend(CtClassifier *classifier, CtStackClass class, CtId stack, CtId function)
{
    if (class.is_settled)
        return class;
    CtCodeOwner owner = describe(classifier, function).owner;
    bool is_for_waiting = owner == CT_CODE_FOR_WAITING || owner == CT_CODE_OF_SYSTEM_CALL;
    if (class.activity == CT_IN_OPENMP && (owner == CT_CODE_OF_OPENMP || is_for_waiting)) {
        class.is_settled = is_for_waiting;
        return class;
    }
    if (owner == CT_CODE_OF_MPI || owner == CT_CODE_UNDER_MPI || owner == CT_CODE_OF_OPENMP)
        return enter_runtime(classifier, class, stack, function);
    bool is_program = !ct_classifier_is_library(classifier, function);
    bool starts_region = owner == CT_CODE_OF_REGION || (class.activity == CT_IN_OPENMP && is_program);
    if (starts_region && !class.region)
        class.region = owner == CT_CODE_OF_REGION ? function : region_that_jumps_to(classifier, function);
    class.has_program |= is_program;
    class.uses_openmp |= starts_region;
    class.activity = CT_IN_PROGRAM;
    return class;
}

static CtStackClass class_of_frame(CtClassifier *classifier, CtId stack)
{
    if (stack >= classifier->frames->len)
        g_array_set_size(classifier->frames, stack + 1);
    Frame *frames = (Frame *)classifier->frames->data;
    if (frames[stack].is_known)
        return frames[stack].class;
    const CtResult *result = classifier->result;
    GArray *unknown = g_array_set_size(classifier->unknown_frames, 0);
    for (CtId id = stack; id && !frames[id].is_known; id = ct_result_frame(result, id)->parent)
        g_array_append_val(unknown, id);
    for (guint i = unknown->len; i-- > 0;) {
        CtId id = g_array_index(unknown, CtId, i);
        const CtFrame *frame = ct_result_frame(result, id);
        CtId function = ct_result_location(result, frame->location)->function;
        frames[id] = (Frame){descend(classifier, frames[frame->parent].class, frame->parent, function), true};
    }
    return frames[stack].class;
}

CtStackClass ct_classify_stack(CtClassifier *classifier, CtId stack, CtId function)
{
    CtStackClass class = descend(classifier, class_of_frame(classifier, stack), stack, function);
    class.waits_in_kernel = (class.activity == CT_IN_MPI || class.activity == CT_IN_OPENMP) &&
                            describe(classifier, function).owner == CT_CODE_OF_SYSTEM_CALL;
    return class;
}

void ct_classifier_derive_sites(CtClassifier *classifier)
{
    CtResult *result = classifier->result;
    CtId mpi = ct_result_derive_module(result, &(CtModule){"[MPI]", "", CT_MODULE_UNKNOWN, .note = ""});
    CtId openmp = ct_result_derive_module(result, &(CtModule){"[OpenMP]", "", CT_MODULE_UNKNOWN, .note = ""});
    classifier->first_site_function = ct_result_count(result, CT_FUNCTIONS) + 1;
    classifier->site_functions = ct_numbering_count(classifier->sites);
    for (uint32_t i = 0; i < classifier->site_functions; i++) {
        CtCallSite *site = ct_numbered(classifier->sites, i);
        const CtLocation *caller = ct_result_location(result, site->caller);
        CtSpan line = *ct_result_span(result, caller->function, caller->address);
        CtFunction function = {site->activity == CT_IN_OPENMP ? openmp : mpi, .name = site->name,
                               .kind = CT_FUNCTION_UNKNOWN};
        CtId id = ct_result_derive_function(result, &function, line.file, line.line);
        site->location = ct_result_derive_location(result, &(CtLocation){id});
    }
}

void ct_classifier_move_to_site(const CtClassifier *classifier, uint32_t call, CtMeasurement *measurement)
{
    const Call *entry = ct_numbered(classifier->calls, call);
    measurement->location = ((const CtCallSite *)ct_numbered(classifier->sites, entry->site))->location;
    measurement->stack = entry->stack;
    measurement->origin = 0;
    measurement->flags |= CT_SAMPLE_PRECISE;
}

const CtCallSite *ct_classifier_site(const CtClassifier *classifier, CtId function)
{
    CtId index = function - classifier->first_site_function;
    return index < classifier->site_functions ? ct_numbered(classifier->sites, index) : NULL;
}
