/* An input is the file of an analysis. What parses is described for a CPU, and applied to some counts. */
#include <string.h>

#include "events/analyses/analysis.h"
#include "support.h"

static const char *import_counts(void)
{
    static const char counts[] = "900,,cycles,1,100.00\n1200,,instructions,1,50.00\n0,,page-faults,1,100.00\n"
                                 "2.50,msec,task-clock,1,100.00\n<not counted>,,branches,0,0.00\n";
    const char *path = fuzz_path("counts.ctk");
    bool imported = fuzz_command("import %s -o %s", fuzz_write("counts", counts, strlen(counts)), path);
    g_assert(imported);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *counts;
    counts = counts ?: import_counts();
    const char *path = fuzz_write("mine.ini", data, size);
    GError *error = NULL;
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(path, &error);
    if (fuzz_check(analysis, &error))
        fuzz_command("%s %s --cpu skylake %s", size % 2 ? "analyses" : "report --analysis", path,
                     size % 2 ? "--format=text" : counts);
    return 0;
}
