/* Lets a program report bad usage in a further form, which this library cannot write. */
#pragma once

/* usage_error calls it before it ends the process. */
extern void (*usage_listener)(const char *command, const char *complaint);
