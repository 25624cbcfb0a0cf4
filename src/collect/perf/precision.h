/* Asks for the precision that an event really has, as far as it costs nothing. Many PMUs accept precise_ip
 * and ignore it, so opening an event proves nothing: it is asked for only where the event has Intel's PEBS.
 * AMD's IBS is another unit, which samples in another way and cannot leave the kernel out, so it takes a
 * modifier. */
#pragma once

#include <glib.h>

/* `pass` holds CtEventSpec, as ct_schedule gives them. Sets sought_precision where the user has not chosen a
 * level, unless that would make events take turns that otherwise fit the counters together. */
void ct_precision_seek(const GPtrArray *pass);
