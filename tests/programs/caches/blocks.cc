// Allocates in every way, and reads each block twenty times. A comment gives each block's size in KiB.
#include <cstdlib>
#include <sys/mman.h>
#include <thread>
#include <vector>

static volatile long sink;

__attribute__((noinline)) static void read_all(const void *start, size_t kib)
{
    for (int pass = 0; pass < 20; pass++)
        for (size_t at = 0; at < kib * 1024; at += 64)
            sink = static_cast<const volatile char *>(start)[at];
}

__attribute__((noinline)) static void in_thread()
{
    char local[90 << 10];
    read_all(local, 90);
    sink = 0;
}

int main()
{
    void *first = malloc(100 << 10); // 100
    read_all(first, 100);
    free(first);
    void *again = malloc(104 << 10); // 104
    read_all(again, 104);
    read_all(calloc(110, 1024), 110);              // 110
    read_all(realloc(again, 300 << 10), 300);      // 300
    read_all(aligned_alloc(4096, 120 << 10), 120); // 120
    void *aligned;
    if (posix_memalign(&aligned, 256, 140 << 10) == 0) // 140
        read_all(aligned, 140);
    read_all(new char[160 << 10], 160);  // 160
    std::vector<char> vector(400 << 10); // 400
    read_all(vector.data(), 400);
    for (std::vector<char> grown; grown.empty(); read_all(grown.data(), 200))
        grown.resize((200 << 10) + (sink & 1));                                             // 200
    read_all(mmap(nullptr, 180 << 10, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 180); // 180
    std::thread(in_thread).join();
}
