// Helper threads that sleep between calls, so that physics has every core.
//
// They are not OpenMP's. Its workers spin for milliseconds after a region, and a team that is kept
// asleep inside one makes libgomp stop spinning for torch too. wiki/architecture.md has the
// figures.
#ifndef MN_RUNTIME_TEAM_H
#define MN_RUNTIME_TEAM_H

typedef void (*mn_task)(void *context, int member);

// Runs the task as member 0, and on each of `members - 1` helpers that wakes before that ends. So
// the task must share out its work as it goes. Returns when all that began have finished.
void mn_run_with_team(mn_task task, void *context, int members);

#endif
