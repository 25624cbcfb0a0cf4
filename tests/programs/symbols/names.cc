#include "work.h"

namespace ocean
{
template <typename T> struct Grid {
    __attribute__((noinline)) void advect(long steps)
    {
        SPIN(steps);
    }
};

namespace
{
inline __attribute__((always_inline)) void limit(long steps)
{
    SPIN(steps);
}
} // namespace
} // namespace ocean

int main()
{
    auto mix = [](long steps) { SPIN(steps); };
    FOR_SECONDS(0.3)
    {
        ocean::Grid<double>().advect(STEPS);
        ocean::limit(STEPS);
        mix(STEPS);
    }
}
