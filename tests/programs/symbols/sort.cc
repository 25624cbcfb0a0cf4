#include <algorithm>
#include <vector>

#include "divide.h"

int main()
{
    std::vector<double> depths(1000, 1);
    std::sort(depths.begin(), depths.end(), [](double a, double b) {
        DIVIDE(1);
        return a < b;
    });
}
