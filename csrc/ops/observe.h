// Bodies as an anchor sees them. A single body takes an env in each lane.
#ifndef MN_OPS_OBSERVE_H
#define MN_OPS_OBSERVE_H

#include "frames/anchor.h"
#include "program/operand.h"

OPERATION(relative_orientation) {
  set_quaternions(b, o.out, relative(quaternions_of(o.frame), quaternions_of(o.orientation)));
}

OPERATION(positions_from) {
  if (o.out.count == 3) {
    set_vectors(
        b, o.out,
        position_seen_from(vectors_of(o.origin), quaternions_of(o.frame), vectors_of(o.positions)));
    return;
  }
  FOR_EACH_LANE(lane, b) {
    prefetch_next_block(o.out, lane, 0, o.out.count);
    store_positions_from(at(o.out, lane), splat3(at(o.origin, lane)), splat4(at(o.frame, lane)),
                         at(o.positions, lane), o.out.count / 3);
  }
}

MN_INLINE vec6 rotation_from(quat frame, quat orientation, rotation_layout layout) {
  return six_numbers(relative(frame, orientation), layout);
}

MN_INLINE void set_rotations(const batch *b, operand out, operand frame, operand orientations,
                             rotation_layout layout) {
  if (out.count == 6) {
    real packed[6 * LANES];
    store6(packed, rotation_from(quaternions_of(frame), quaternions_of(orientations), layout),
           LANES);
    set_rows(b, out, packed, 6);
    return;
  }
  FOR_EACH_LANE(lane, b) {
    prefetch_next_block(out, lane, 0, out.count);
    const quat anchor = splat4(at(frame, lane));
    real *numbers = at(out, lane);
    FOR_EACH_SPAN(bodies, out.count / 6, {
      const quat orientation = quaternion_span(orientations, lane, bodies);
      store6(numbers + 6 * bodies.first, rotation_from(anchor, orientation, layout), bodies.n);
    });
  }
}

OPERATION(columns_from) { set_rotations(b, o.out, o.frame, o.orientations, FIRST_TWO_COLUMNS); }

OPERATION(rows_from) { set_rotations(b, o.out, o.frame, o.orientations, FIRST_TWO_ROWS); }

#endif
