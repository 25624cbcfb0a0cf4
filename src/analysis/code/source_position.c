#include "analysis/code/source_position.h"

#include <string.h>

CtSourcePosition ct_position_at(CtResult *result, CtId function, uint64_t address, bool no_inline)
{
    const CtSpan *span = ct_result_span(result, function, address);
    CtSourcePosition position = {function, address, span->inlined, span->file, span->line};
    while (no_inline && position.inlined)
        ct_position_step_out(result, &position);
    return position;
}

bool ct_position_step_out(CtResult *result, CtSourcePosition *position)
{
    if (!position->inlined)
        return false;
    const CtInline *call = &ct_result_body(result, position->function)->inlines[position->inlined - 1];
    position->inlined = call->parent;
    position->file = call->call_file;
    position->line = call->call_line;
    return true;
}

const char *ct_position_name(CtResult *result, const CtSourcePosition *position)
{
    return position->inlined ? ct_result_body(result, position->function)->inlines[position->inlined - 1].name
                             : ct_result_function(result, position->function)->name;
}

const char *ct_position_module_name(const CtResult *result, const CtSourcePosition *position)
{
    const char *path = ct_result_module(result, ct_result_function(result, position->function)->module)->path;
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
