/* Every descriptor is the program's. */
#include "hazard.h"

#include <dirent.h>
#include <sys/resource.h>

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    DIR *open_ones = opendir("/proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(open_ones));)
        puts(entry->d_name);
    assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) == 0);
    int last = 0;
    for (int next; (next = dup(0)) >= 0;)
        last = next;
    printf("%d\n", last);
    pthread_t thread;
    assert(pthread_create(&thread, NULL, nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (!child)
        _exit(0);
    return status_of(child);
}
