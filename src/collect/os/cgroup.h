/* The limits that a batch system or a container sets on this process through its control groups. */
#pragma once

#include <stdint.h>

/* How many CPUs' time it may use; INFINITY if there is no quota. */
double ct_cgroup_cpu_quota(void);

/* The bytes that it can take before it is throttled or killed; UINT64_MAX if there is no limit. */
uint64_t ct_cgroup_memory_room(void);
