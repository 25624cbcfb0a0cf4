#include "collect/session/description.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "collect/os/rank.h"
#include "events/host/cpu.h"
#include "events/host/machine.h"
#include "isa/native.h"

CtRun ct_describe_run(const CtTarget *target, GStringChunk *strings)
{
    struct utsname system = {0};
    uname(&system);
    g_autoptr(CtCpu) cpu = ct_cpu_identify();
    g_autofree char *command = ct_target_describe(target);
    g_autofree char *literals = ct_machine_literals(target->kind == CT_TARGET_CPUS && !target->ids);
    CtRank rank = ct_rank_identify();
    return (CtRun){
        .command = g_string_chunk_insert(strings, command),
        .host = g_string_chunk_insert(strings, system.nodename),
        .kernel = g_string_chunk_insert(strings, system.release),
        .cpu_name = g_string_chunk_insert(strings, cpu->name),
        .cpu_id = g_string_chunk_insert(strings, cpu->id),
        .literals = g_string_chunk_insert(strings, literals),
        .version = CT_VERSION,
        .vector_bits = ct_native_vector_bits(),
        .rank = rank.number,
        .job = rank.job,
        .rank_count = rank.count,
        .delay = target->delay * CT_NS_PER_SECOND,
        .exit_status = -1,
    };
}
