/* What launcher.c hands to setup.c. */
#pragma once

/* An entry of the auxiliary vector, far above the kernel's own, that points to the real environment. */
#define AT_ENVIRONMENT 0x63746b00
