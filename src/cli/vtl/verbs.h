/* What vtl's commands do. Each returns a status and sets `error` as a CtCommand does. */
#pragma once

#include "cli/vtl/line.h"

int ct_vtl_activity(CtVtlLine *line, GError **error);
int ct_vtl_run(CtVtlLine *line, GError **error);
int ct_vtl_show(CtVtlLine *line, GError **error);
int ct_vtl_delete(CtVtlLine *line, GError **error);
int ct_vtl_query(CtVtlLine *line, GError **error);
int ct_vtl_view(CtVtlLine *line, GError **error);
