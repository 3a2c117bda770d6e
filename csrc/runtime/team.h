// The two threading layers: our sleeping helpers, and OpenMP's team.
//
// OpenMP's workers spin for milliseconds after a region. That suits a process in which torch keeps
// them awake anyway, and takes cores from physics in any other.
#ifndef MN_RUNTIME_TEAM_H
#define MN_RUNTIME_TEAM_H

#include "runtime/helpers.h"

#include <stdbool.h>

void mn_team_init(void);

bool mn_has_openmp(void);

// Asks for OpenMP's team. A build without it, and a forked child, use the helpers all the same.
void mn_prefer_openmp(bool prefer);

bool mn_uses_openmp(void);

// Runs the task as member 0, and on up to `members - 1` other threads. So the task must share out
// its work as it goes.
void mn_run_with_team(mn_task task, void *context, int members);

#endif
