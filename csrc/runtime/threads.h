// How many threads a call gets.
#ifndef MN_RUNTIME_THREADS_H
#define MN_RUNTIME_THREADS_H

#include <stdbool.h>

// Below this many bytes a call takes a few microseconds: less than waking a thread, or than
// getting the GIL back.
enum { MN_TINY_BYTES = 32 * 1024, MN_MAX_THREADS = 1024 };

void mn_threads_init(void);

bool mn_has_openmp(void);

// 0 goes back to the default policy.
void mn_set_threads(int count);

// The most that any call would use now.
int mn_thread_limit(void);

// The threads for a call that touches this many bytes.
int mn_threads_for(double bytes);

#endif
