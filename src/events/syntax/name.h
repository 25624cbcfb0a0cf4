/* Reads an event as it was typed for what it names, without resolving it. */
#pragma once

#include <glib.h>

typedef struct {
    char *name; /* without PMU, terms or modifiers: "IDQ:DSB_UOPS" of "cpu/IDQ:DSB_UOPS,cmask=1/u" */
    char *pmu;  /* as it was written, or "" */
    /* Equal for the spellings of one event: "cpu/IDQ.DSB_UOPS,cmask=0x1/" and "idq.dsb_uops:c=1". */
    char *identity;
} CtEventName;

/* Text that is not one event is a name as it stands. */
CtEventName ct_event_name_read(const char *text);
void ct_event_name_clear(CtEventName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtEventName, ct_event_name_clear)
