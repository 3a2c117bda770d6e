// Flags, counters, and each env's place in the clip.
#ifndef MN_OPS_COUNTERS_H
#define MN_OPS_COUNTERS_H

#include "program/operand.h"

OPERATION(to_flag) {
  FOR_EACH_LANE(lane, b) { *(bool *)at(o.out, lane) = is_true(o.truth, lane); }
}

OPERATION(reached) {
  FOR_EACH_LANE(lane, b) {
    *floats_at(o.out, lane) = (real)(*integer_at(o.counter, lane) >= *integer_at(o.limit, lane));
  }
}

// Unsigned, so that the largest count wraps.
OPERATION(count_unless) {
  FOR_EACH_LANE(lane, b) { *word_at(o.counter, lane) += !is_true(o.held, lane); }
}

// From here on, a slot of frames gives each env this frame's row.
OPERATION(locate_frames) {
  for (int lane = 0; lane < LANES; lane++) {
    prefetch_next_block(o.frame, lane, 0, 1);
    const int64_t frame = *(const volatile int64_t *)at(o.frame, lane);
    b->frames->rows.index[lane] = in_range(frame, b->frame_count) ? frame : 0;
  }
}

#endif
