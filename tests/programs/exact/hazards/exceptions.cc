#include <cstdio>
#include <stdexcept>

struct Noisy {
    int depth;
    ~Noisy()
    {
        printf("%d\n", depth);
    }
};

static void descend(int depth)
{
    Noisy noisy{depth};
    if (depth == 0)
        throw std::runtime_error("bottom");
    descend(depth - 1);
}

int main()
{
    try {
        descend(5);
    } catch (const std::exception &error) {
        puts(error.what());
    }
}
