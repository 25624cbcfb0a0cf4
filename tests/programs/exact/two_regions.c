/* Two parallel regions, which the runtime calls from the same sites. */
static __thread volatile double sink;

__attribute__((noipa)) void work(int count)
{
    for (int i = 0; i < count; i++)
        sink += 1;
}

__attribute__((noipa)) void first(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 60; i++)
        work(90000);
}

__attribute__((noipa)) void second(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 140; i++)
        work(10000);
}

int main(void)
{
    first();
    second();
    return 0;
}
