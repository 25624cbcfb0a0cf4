#include "analysis/phases/draft.h"

#include <string.h>

#include "analysis/code/source_position.h"
#include "base/brief_name.h"

const char *ct_stored_name(CtResult *result, const CtLocation *location)
{
    uint32_t inlined = ct_result_span(result, location->function, location->address)->inlined;
    return inlined ? ct_result_body(result, location->function)->inlines[inlined - 1].name
                   : ct_result_function(result, location->function)->name;
}

char *ct_phase_draft_name(CtResult *result, const CtLocation *location, bool *in_library)
{
    const CtFunction *function = ct_result_function(result, location->function);
    const char *module = ct_position_module_name(result, &(CtSourcePosition){location->function});
    const char *name = ct_stored_name(result, location);
    *in_library = function->kind == CT_FUNCTION_STUB || strstr(module, ".so") ||
                  g_str_has_prefix(name, "std::") ||
                  ct_result_module(result, function->module)->kind != CT_MODULE_FILE;
    if (g_str_has_prefix(module, "ld-linux"))
        return g_strdup("dynamic linking");
    if (function->kind != CT_FUNCTION_EXTENT && function->kind != CT_FUNCTION_UNKNOWN)
        return ct_name_without_arguments(name);
    *in_library = true;
    return g_strdup_printf("%s (%s)", name, module);
}
