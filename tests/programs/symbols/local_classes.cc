/* Classes of one name in one function. Each divides its own number of times. */
#include "divide.h"

#define RUN(count)                                                                                           \
    {                                                                                                        \
        struct Local {                                                                                       \
            static void run()                                                                                \
            {                                                                                                \
                DIVIDE(count);                                                                               \
            }                                                                                                \
        };                                                                                                   \
        Local::run();                                                                                        \
    }

int main()
{
    RUN(100);
    RUN(200);
}
