#include "analysis/query/call_path.h"

CtCallPath ct_call_path_start(const CtPoint *point, bool no_inline)
{
    return (CtCallPath){point->result, no_inline,           point->position,
                        false,         point->entered_from, point->key.stack};
}

bool ct_call_path_step(CtCallPath *path)
{
    if (ct_position_step_out(path->result, &path->position))
        return true;
    CtLocation caller = path->pending;
    path->pending = (CtLocation){0};
    if (!caller.function) {
        if (!path->next)
            return false;
        const CtFrame *frame = ct_result_frame(path->result, path->next);
        caller = *ct_result_location(path->result, frame->location);
        path->inferred = frame->inferred;
        path->next = frame->parent;
    }
    path->position = ct_position_at(path->result, caller.function, caller.address, path->no_inline);
    return true;
}
