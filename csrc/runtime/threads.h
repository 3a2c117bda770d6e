// How many threads a call gets.
#ifndef MN_RUNTIME_THREADS_H
#define MN_RUNTIME_THREADS_H

// Below this many bytes a call takes a few microseconds: less than waking a thread, or than
// getting the GIL back.
enum { MN_TINY_BYTES = 32 * 1024, MN_MAX_THREADS = 1024 };

// 0 goes back to the default policy.
void mn_set_threads(int count);

// The CPUs that a container lets the process use, which cap the default. 0 is no limit.
void mn_set_cpu_quota(int cpus);

// The most that any call would use now.
int mn_thread_limit(void);

// The threads for a call that touches this many bytes.
int mn_threads_for(double bytes);

#endif
