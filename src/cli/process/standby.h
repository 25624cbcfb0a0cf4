/* A recorder that crashes or runs out of memory must not end before its program: a launcher would abort the
 * job, and a script would go on without its output. So it executes itself afresh, and then only relays
 * signals and waits. */
#pragma once

/* From now on, either failure is reported, and leads to that. */
void ct_standby_prepare(void);

/* Call it first in main. Returns at once, unless this is that fresh process. */
void ct_standby_if_asked(char **argv);
