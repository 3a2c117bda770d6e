// POSIX threads that sleep between calls, so that physics has every core.
#ifndef MN_RUNTIME_HELPERS_H
#define MN_RUNTIME_HELPERS_H

typedef void (*mn_task)(void *context, int member);

// Runs the task as member 0, and on each of `members - 1` helpers that wakes before that ends. So
// the task must share out its work as it goes. Returns when all that began have finished.
void mn_run_with_helpers(mn_task task, void *context, int members);

// For a forked child, which has none of its parent's threads, though they may hold its locks.
void mn_forget_helpers(void);

#endif
