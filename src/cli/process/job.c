#include "cli/process/job.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/terminal/messages.h"
#include "collect/os/rank.h"
#include "result/job_step.h"
#include "result/reader.h"

enum {
    /* A launcher kills the job when one rank fails, perhaps before rank 0 has said why. */
    TIME_FOR_RANK_0 = 3 * G_USEC_PER_SEC,
    /* The job keeps its nodes while rank 0 reads the others' results. */
    MOST_AWAITED_RANKS = 64,
    TIME_FOR_OTHERS = 3 * G_USEC_PER_SEC,
    POLL_INTERVAL = G_USEC_PER_SEC / 20,
};

static FILE *real_stderr;
static const char *own_result, *all_results, *result_pattern;

void ct_job_silence(void)
{
    FILE *nowhere = ct_rank_identify().number > 0 ? fopen("/dev/null", "we") : NULL;
    if (nowhere) {
        real_stderr = stderr;
        stderr = nowhere;
    }
}

void ct_job_report(const GError *error)
{
    if (!real_stderr) {
        ct_say("%s", error->message);
    } else if (!g_error_matches(error, CT_ERROR, CT_ERROR_USAGE)) {
        fclose(stderr);
        stderr = g_steal_pointer(&real_stderr);
        ct_say("rank %d: %s", ct_rank_identify().number, error->message);
    } else {
        g_usleep(TIME_FOR_RANK_0);
    }
}

static char *expand(const char *pattern, const char *rank, const char *host, const char *process)
{
    static const char letters[] = "rhpjsa%";
    CtSlurmPlace slurm = ct_slurm_place();
    const char *const values[] = {rank, host, process, slurm.job ?: "0", slurm.step ?: "0", slurm.task ?: "0",
                                  "%"};
    GString *path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        const char *letter = *at == '%' && at[1] ? strchr(letters, at[1]) : NULL;
        const char *value = letter ? values[letter - letters] : NULL;
        if (value) {
            g_string_append(path, value);
            at++;
        } else {
            g_string_append_c(path, *at);
        }
    }
    return g_string_free(path, false);
}

static char *with_rank(const char *pattern)
{
    g_autofree char *one = expand(pattern, "1", "", "");
    g_autofree char *other = expand(pattern, "2", "", "");
    if (!g_str_equal(one, other))
        return g_strdup(pattern);
    const char *name = strrchr(pattern, '/') ? strrchr(pattern, '/') + 1 : pattern;
    const char *extension = *name ? strrchr(name + 1, '.') : NULL;
    if (!extension)
        return g_strconcat(pattern, ".%r", NULL);
    return g_strdup_printf("%.*s.%%r%s", (int)(extension - pattern), pattern, extension);
}

/* Quoted as need be, but with its stars left for the shell. */
static const char *shell_pattern(const char *pattern)
{
    g_autofree char *starred = expand(pattern, "*", "*", "*");
    g_auto(GStrv) parts = g_strsplit(starred, "*", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *plain = *part;
        *part = *plain ? ct_text_shell_word(plain) : g_strdup("");
    }
    g_autofree char *word = g_strjoinv("*", parts);
    return g_intern_string(word);
}

static char *path_of(const char *pattern, int64_t rank)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, MAX(rank, 0));
    g_autofree char *process = g_strdup_printf("%d", getpid());
    return expand(pattern, number, g_get_host_name(), process);
}

/* The ranks share out the files that a larger step has left. */
static void join_step(const char *pattern, CtRank rank)
{
    GPtrArray *paths = g_ptr_array_new();
    for (int64_t number = rank.number;; number += rank.count) {
        char *path = path_of(pattern, number);
        g_ptr_array_add(paths, path);
        if (!rank.count || !g_file_test(path, G_FILE_TEST_EXISTS))
            break;
    }
    ct_job_step_set(rank.job, paths);
}

static void name_output(CtArguments *arguments, const char *option, const char *fallback, CtRank rank)
{
    const char *given = ct_arguments_value(arguments, option, fallback);
    if (!given || !*given)
        return;
    g_autofree char *pattern = rank.number >= 0 ? with_rank(given) : g_strdup(given);
    g_autofree char *path = path_of(pattern, rank.number);
    ct_arguments_add(arguments, option, g_intern_string(path));
    if (!fallback)
        return;
    own_result = g_intern_string(path);
    result_pattern = g_intern_string(pattern);
    all_results = shell_pattern(pattern);
    if (rank.is_step)
        join_step(pattern, rank);
}

const char *ct_job_default_result(void)
{
    CtSlurmPlace slurm = ct_slurm_place();
    if (!slurm.array || !slurm.task)
        return CT_DEFAULT_RESULT;
    g_autofree char *name = g_strdup_printf("clocktick-%s_%s.ctk", slurm.array, slurm.task);
    return g_intern_string(name);
}

void ct_job_name_outputs(CtArguments *arguments)
{
    CtRank rank = ct_rank_identify();
    name_output(arguments, "output", rank.number >= 0 ? ct_job_default_result() : NULL, rank);
    name_output(arguments, "html", NULL, rank);
}

void ct_job_check_order(const CtCommand *command, const CtArguments *arguments)
{
    const char *program = ct_arguments_operands(arguments)[0];
    g_autofree char *name = g_path_get_basename(program ?: "");
    if (g_str_equal(name, "srun") || g_str_equal(name, "sbatch"))
        ct_say(
            "note: this measures %s alone, because Slurm's daemons start the tasks. To measure those, run: "
            "srun [OPTIONS] clocktick %s -- PROGRAM",
            name, command->name);
}

const char *ct_job_all_results(const char *path)
{
    return g_strcmp0(path, own_result) == 0 ? all_results : NULL;
}

static bool await_result(const char *path, CtRank rank, int64_t deadline)
{
    for (; g_get_monotonic_time() < deadline; g_usleep(POLL_INTERVAL)) {
        g_autoptr(CtResult) result = ct_result_open_runs(path, NULL);
        const CtRun *run = result ? ct_result_first_run(result) : NULL;
        if (!run || g_strcmp0(run->job, rank.job) != 0)
            return false;
        if (run->complete)
            return true;
    }
    return false;
}

GStrv ct_job_await_results(const char *path)
{
    CtRank rank = ct_rank_identify();
    if (rank.number != 0 || rank.count == 0 || rank.count > MOST_AWAITED_RANKS || !ct_job_all_results(path))
        return NULL;
    int64_t deadline = g_get_monotonic_time() + TIME_FOR_OTHERS;
    g_auto(GStrv) paths = g_new0(char *, rank.count + 1);
    paths[0] = g_strdup(path);
    for (uint32_t other = 1; other < rank.count; other++) {
        paths[other] = path_of(result_pattern, (int32_t)other);
        if (!await_result(paths[other], rank, deadline))
            return NULL;
    }
    return g_steal_pointer(&paths);
}

char *ct_job_describe_share(const char *path)
{
    const char *all = ct_job_all_results(path);
    return all && ct_rank_identify().count != 1
               ? g_strdup_printf(
                     "this is rank %d alone. Once the job has ended, 'clocktick report %s' shows all ranks.",
                     ct_rank_identify().number, all)
               : NULL;
}
