// Measures of one env's joints, actions or contacts. Each asks for the next block's rows of what it
// reads: spread among the arithmetic, those loads cost less than in one burst.
#ifndef MN_OPS_JOINTS_H
#define MN_OPS_JOINTS_H

#include "program/operand.h"
#include "rewards/errors.h"

// One env's run, with the next block's on its way.
MN_INLINE const real *streamed(operand o, ptrdiff_t lane) {
  prefetch_next_block(o, lane, 0, o.count);
  return floats_at(o, lane);
}

OPERATION(squared_difference) {
  SET_REDUCED(b, o.out, SUM, lane,
              squared_differences(streamed(o.a, lane), streamed(o.b, lane), o.a.count));
}

// Span by span, so that the envs share the work on the limits.
OPERATION(soft_limit_excess) {
  const real soft_limit = *float_setting(o.soft_limit);
  vec parts[LANES];
  clear_parts(parts);
  FOR_EACH_SPAN(joints, o.position.count, {
    const vec low = load_span(float_setting(o.lower), joints);
    const vec high = load_span(float_setting(o.upper), joints);
    FOR_EACH_LANE(lane, b) {
      prefetch_next_block(o.position, lane, joints.first, 1);
      const vec x = span_of(o.position, lane, joints);
      parts[lane] += drop_repeated(beyond_soft_limit(x, low, high, soft_limit), joints);
    }
  });
  set_values(b, o.out, reduce_each(SUM, parts, LANES));
}

OPERATION(hard_limit_excess) {
  SET_REDUCED(b, o.out, LARGEST, lane,
              hard_limit_excess(floats_at(o.position, lane), float_setting(o.lower),
                                float_setting(o.upper), o.position.count));
}

OPERATION(largest_magnitude) {
  SET_REDUCED(b, o.out, LARGEST, lane,
              largest_magnitudes(streamed(o.values, lane), o.values.count));
}

// A force is the first three of each `width` numbers.
OPERATION(count_contacts) {
  const int64_t width = integer_setting(o.width);
  const real threshold = *float_setting(o.threshold);
  if (width < 3 || width > o.forces.count) {
    set_values(b, o.out, splat(0));
  } else if (width == 3) { // the usual width gets a loop of its own
    SET_REDUCED(b, o.out, SUM, lane,
                contacts_above(streamed(o.forces, lane), o.forces.count / 3, 3, threshold));
  } else {
    const ptrdiff_t count = o.forces.count / width;
    SET_REDUCED(b, o.out, SUM, lane,
                contacts_above(streamed(o.forces, lane), count, width, threshold));
  }
}

#endif
