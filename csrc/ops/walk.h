// Gaits and the ground under them.
#ifndef MN_OPS_WALK_H
#define MN_OPS_WALK_H

#include "program/operand.h"

// With the period's sign, as in Python. In double: a phase runs up for a whole episode.
MN_INLINE double remainder_of(double value, double period) {
  return value - floor(value / period) * period;
}

OPERATION(remainder) {
  const double period = *double_setting(o.period);
  FOR_EACH_LANE(lane, b) {
    *floats_at(o.out, lane) = (real)remainder_of(*floats_at(o.value, lane), period);
  }
}

// angle + shift, in [-pi, pi)
OPERATION(wrap_angle) {
  const double shift = *double_setting(o.shift) + M_PI;
  FOR_EACH_LANE(lane, b) {
    *floats_at(o.out, lane) =
        (real)(remainder_of(*floats_at(o.angle, lane) + shift, 2 * M_PI) - M_PI);
  }
}

OPERATION(sine_cosine) {
  const sine_and_cosine result = sine_cosine(values_of(o.angle));
  set_values(b, o.sine, result.sine);
  set_values(b, o.cosine, result.cosine);
}

// Where a coordinate lies on an axis of `size` samples: a cell, and the share of the way across it.
// NaN is in cell 0, with a share of NaN.
typedef struct {
  ptrdiff_t cell;
  double share;
} grid_place;

MN_INLINE grid_place place_on_axis(real coordinate, real origin, real spacing, ptrdiff_t size) {
  const double end = (double)size - 1 - 1e-6;
  const double place = (coordinate - origin) / spacing;
  const double inside = place < 0 ? 0 : place > end ? end : place;
  const ptrdiff_t cell = inside > 0 ? (ptrdiff_t)inside : 0;
  return (grid_place){cell, inside - (double)cell};
}

MN_INLINE double between(double a, double b, double share) { return a * (1 - share) + b * share; }

// Bilinear, over rows along y and columns along x. A grid under 2 by 2 gives NaN.
OPERATION(ground_height) {
  const int64_t columns = integer_setting(o.columns);
  const ptrdiff_t rows = columns < 2 ? 0 : o.heights.count / columns;
  const real *origin = float_setting(o.origin);
  const real *spacing = float_setting(o.spacing);
  if (rows < 2) {
    set_values(b, o.out, splat(NAN));
    return;
  }
  FOR_EACH_LANE(lane, b) {
    const real *point = at(o.point, lane);
    const grid_place x = place_on_axis(point[0], origin[0], spacing[0], columns);
    const grid_place y = place_on_axis(point[1], origin[1], spacing[1], rows);
    const real *near = float_setting(o.heights) + y.cell * columns + x.cell;
    const real *far = near + columns;
    *floats_at(o.out, lane) = (real)between(between(near[0], near[1], x.share),
                                            between(far[0], far[1], x.share), y.share);
  }
}

#endif
