/* The notes that a recording ends with. */
#pragma once

/* Says so if the run that was saved at `path` was mostly asleep or mostly in the kernel. */
void ct_say_time_use(const char *path);
