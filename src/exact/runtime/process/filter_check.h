/* A seccomp filter outlasts an exec, after which the runtime lies elsewhere and is no longer exempt from it.
 * Most filters, such as a container's, would not mind. */
#pragma once

#include <linux/filter.h>

#include "exact/runtime/base/system.h"

/* Whether a filter that the kernel has accepted is sure to let the runtime work. */
bool ct_filter_spares_runtime(const struct sock_filter *filter, size_t length);
