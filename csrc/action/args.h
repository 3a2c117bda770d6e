// Arguments of the action kernels.
#ifndef MN_ACTION_ARGS_H
#define MN_ACTION_ARGS_H

#include "runtime/array.h"

typedef struct {
  mn_array actions, queue, cursor, delays, scales, defaults, out;
  mn_array target_lower, target_upper, fill;
  mn_subset columns; // ids is NULL when targets go to a run of columns from first_column on
  double raw_lower, raw_upper;
  ptrdiff_t slot, width, count, first_column;
} mn_action_args;

typedef struct {
  mn_array queue;
  ptrdiff_t elements;
} mn_clear_queue_args;

#endif
