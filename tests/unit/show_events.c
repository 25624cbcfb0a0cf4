/* Prints what its arguments mean as -e values, one line of key=value fields for each event. It lets the tests
 * see the attributes for machines that exist only as a sysfs tree. */
#include <inttypes.h>
#include <stdio.h>

#include "events/resolve/spec_list.h"
#include "events/spec.h"

static void print_spec(const CtEventSpec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    printf("name=%s\tpmu=%s\tencoding=%s\tunit=%s\tscale=%.17g\t", spec->name, spec->pmu, spec->encoding,
           spec->unit, spec->scale);
    printf("type=%u\tconfig=%llu\tconfig1=%llu\tconfig2=%llu\tbp_type=%u\t", attr->type, attr->config,
           attr->config1, attr->config2, attr->bp_type);
    printf("exclude_user=%d\texclude_kernel=%d\texclude_hv=%d\texclude_idle=%d\texclude_host=%d\t",
           attr->exclude_user, attr->exclude_kernel, attr->exclude_hv, attr->exclude_idle,
           attr->exclude_host);
    printf("exclude_guest=%d\tprecise_ip=%d\tpinned=%d\texclusive=%d\t", attr->exclude_guest,
           attr->precise_ip, attr->pinned, attr->exclusive);
    printf("group=%u\tperiod=%" PRIu64 "\tfrequency=%" PRIu64 "\tskid=%d\tcan_sample=%d\tcpus=", spec->group,
           spec->period, spec->frequency, spec->skid, spec->can_sample);
    for (unsigned i = 0; spec->cpus && i < spec->cpus->len; i++)
        printf("%d,", g_array_index(spec->cpus, int, i));
    printf("\n");
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *const *)argv + 1, &error);
    if (!specs) {
        puts(error->message);
        return 2;
    }
    for (unsigned i = 0; i < specs->len; i++)
        print_spec(specs->pdata[i]);
    return 0;
}
