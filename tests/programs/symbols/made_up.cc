/* Each function divides its own number of times. */
#include <coroutine>

#include "divide.h"

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<> handle;
};

namespace sea
{
#pragma omp declare simd notinbranch
__attribute__((noinline)) double eos(double x)
{
    return 1 / x;
}

Task step(int)
{
    DIVIDE(100);
    co_return;
}

static void mix(long)
{
    DIVIDE(200);
}

static void mix(const double *)
{
    DIVIDE(300);
}

struct Grid {
    void at()
    {
        DIVIDE(400);
    }
    void at() const
    {
        DIVIDE(500);
    }
};

void spread()
{
#pragma omp parallel num_threads(1)
    {
        DIVIDE(600);
#pragma omp task
        DIVIDE(700);
    }
}
} // namespace sea

double depths[64] = {1};

int main()
{
    auto first = [] { DIVIDE(800); };
    auto second = [](int) { DIVIDE(900); };
    auto third = [] { DIVIDE(1000); };
    first();
    second(0);
    third();
    sea::step(0).handle.resume();
    sea::mix(1L);
    sea::mix(depths);
    sea::Grid grid;
    grid.at();
    static_cast<const sea::Grid &>(grid).at();
    sea::spread();
#pragma omp simd
    for (int i = 0; i < 64; i++)
        depths[i] = sea::eos(depths[i]);
}
