// An error for each body, and one number from those. A single body takes an env in each lane.
#ifndef MN_OPS_BODIES_H
#define MN_OPS_BODIES_H

#include "program/operand.h"
#include "rewards/errors.h"

OPERATION(translate) {
  FOR_EACH_SPAN(
      bodies, o.out.count / 3, FOR_EACH_LANE(lane, b) {
        prefetch_next_block(o.out, lane, 3 * bodies.first, 3 * bodies.n);
        const vec3 moved = add(vector_span(o.positions, lane, bodies), splat3(at(o.shift, lane)));
        store3(floats_at(o.out, lane) + 3 * bodies.first, moved, bodies.n);
      });
}

MN_INLINE vec distances_in_span(operand a, operand b, ptrdiff_t lane, span bodies) {
  const ptrdiff_t first = 3 * bodies.first;
  return load_distances_squared(floats_at(a, lane) + first, floats_at(b, lane) + first, bodies.n);
}

// Their sum. Both paths for several bodies add in one order, for equal bits.
MN_INLINE void set_squared_angles(const batch *b, operand out, operand from, operand to,
                                  angle_form form) {
  const ptrdiff_t count = from.count / 4;
  if (count == 1) {
    set_values(b, out, angle_squared(quaternions_of(from), quaternions_of(to), form));
    return;
  }
  vec parts[LANES];
  if (is_one_run(from) && is_one_run(to) && count <= MOST_BLOCK_VECTORS) {
    vec angles[MOST_BLOCK_VECTORS];
    angles_of_run(floats_at(from, 0), floats_at(to, 0), count, (angle_measure){.form = form},
                  angles);
    sum_each_env(angles, count, NULL, parts);
  } else {
    clear_parts(parts);
    FOR_EACH_SPAN(bodies, count, {
      half_angle halves[LANES];
      FOR_EACH_LANE(lane, b) {
        halves[lane] = half_angle_between(quaternion_span(from, lane, bodies),
                                          quaternion_span(to, lane, bodies), form);
      }
      vec squares[LANES];
      whole_angles_squared(halves, b->count, squares);
      FOR_EACH_LANE(lane, b) {
        prefetch_next_block(from, lane, 4 * bodies.first, 4 * bodies.n);
        prefetch_next_block(to, lane, 4 * bodies.first, 4 * bodies.n);
        parts[lane] += keep_new(squares[lane], bodies);
      }
    });
  }
  set_values(b, out, reduce_each(SUM, parts, LANES));
}

OPERATION(squared_angles) { set_squared_angles(b, o.out, o.a, o.b, BY_ATAN2); }

OPERATION(squared_asin_angles) { set_squared_angles(b, o.out, o.a, o.b, BY_ASIN); }

// A value whose weight is not positive is left out, and may be NaN. The largest also skips NaN.
MN_INLINE void set_weighted(const batch *b, operand out, operand values, operand weights,
                            reduction how) {
  vec parts[LANES];
  clear_parts(parts);
  FOR_EACH_SPAN(items, values.count, {
    const vec weight = drop_repeated(load_span(float_setting(weights), items), items);
    // every lane has a row, and a fixed count keeps the parts in registers
    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) {
      parts[lane] = combine(how, parts[lane], counted(span_of(values, lane, items), weight));
    }
  });
  set_values(b, out, reduce_each(how, parts, LANES));
}

OPERATION(weighted_sum) { set_weighted(b, o.out, o.values, o.weights, SUM); }

OPERATION(weighted_largest) { set_weighted(b, o.out, o.values, o.weights, LARGEST); }

#endif
