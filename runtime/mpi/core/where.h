/* How vfloom's launcher asks a rank of this library which call it is in. The answer is the PMI
 * command vfloom_where. */
#pragma once

#include <signal.h>

#define WHERE_SIGNAL (SIGRTMIN + 7)
