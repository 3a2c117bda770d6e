// Terms that report a value and an error, and the watch for envs that are not finite. A term adds
// its error times 0 to `non_finite`, which is then NaN unless every error was finite.
#ifndef MN_OPS_SCORE_H
#define MN_OPS_SCORE_H

#include "program/operand.h"
#include "rewards/errors.h"

// Each env's sum of squares, unless that is under 1e12. Nearly always all are, and a sum over the
// whole block shows it for less.
OPERATION(add_large_squares) {
  const real large = 1e12F;
  vec whole = splat(0);
  if (is_one_run(o.values)) {
    whole = squares(floats_at(o.values, 0), LANES * (ptrdiff_t)o.values.count);
  } else {
    FOR_EACH_LANE(lane, b) { whole += squares(floats_at(o.values, lane), o.values.count); }
  }
  if (!any_lane(~(mask)(whole < large / (2 * LANES)))) {
    return;
  }
  vec parts[LANES];
  FOR_EACH_LANE(lane, b) { parts[lane] = squares(floats_at(o.values, lane), o.values.count); }
  const vec sums = reduce_each(SUM, parts, b->count);
  set_values(b, o.sum, values_of(o.sum) + keep(~(mask)(sums < large), sums));
}

#define REPORT(b, o, term_value, term_error, weight)                                               \
  do {                                                                                             \
    const vec value_ = (term_value);                                                               \
    const vec error_ = (term_error);                                                               \
    set_values(b, (o).total, mul_add(value_, splat(weight), values_of((o).total)));                \
    set_values(b, (o).non_finite, mul_add(error_, splat(0), values_of((o).non_finite)));           \
    set_values(b, (o).value, value_);                                                              \
    set_values(b, (o).error, error_);                                                              \
  } while (0)

OPERATION(score_linear) {
  const vec measure = values_of(o.measure);
  REPORT(b, o, measure, measure, *float_setting(o.weight));
}

OPERATION(score_gaussian) {
  const vec squared = values_of(o.squared);
  REPORT(b, o, tracking_reward(squared, exponent_scale(1, *double_setting(o.std))),
         vec_sqrt(squared), *float_setting(o.weight));
}

// The total counts the terms that fired.
OPERATION(score_threshold) {
  const vec measure = values_of(o.measure);
  REPORT(b, o, truth_of((mask)(measure > *float_setting(o.threshold))), measure, 1);
}

#endif
