/* A loop that crosses the rows of a C array, and one that two threads share. */
enum {
    SIZE = 256,
};

double grid[SIZE][SIZE];
int counts[SIZE * SIZE];

int main(void)
{
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++)
            grid[j][i] += 1;
#pragma omp parallel for num_threads(2) schedule(static)
    for (int k = 0; k < SIZE * SIZE; k++)
        counts[k] += k;
    return 0;
}
