#include "analysis/code/source_position.h"

#include <string.h>

CtSite ct_site_at(CtResult *result, CtId function, uint64_t address, bool no_inline)
{
    const CtSpan *span = ct_result_span(result, function, address);
    CtSite site = {function, address, span->inlined, span->file, span->line};
    while (no_inline && site.inlined)
        ct_site_step_out(result, &site);
    return site;
}

bool ct_site_step_out(CtResult *result, CtSite *site)
{
    if (!site->inlined)
        return false;
    const CtInline *call = &ct_result_body(result, site->function)->inlines[site->inlined - 1];
    site->inlined = call->parent;
    site->file = call->call_file;
    site->line = call->call_line;
    return true;
}

const char *ct_site_name(CtResult *result, const CtSite *site)
{
    return site->inlined ? ct_result_body(result, site->function)->inlines[site->inlined - 1].name
                         : ct_result_function(result, site->function)->name;
}

const char *ct_site_module_name(const CtResult *result, const CtSite *site)
{
    const char *path = ct_result_module(result, ct_result_function(result, site->function)->module)->path;
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
