// One vector or one frame of each env, such as its base's.
#ifndef MN_OPS_BASE_H
#define MN_OPS_BASE_H

#include "program/operand.h"
#include "rewards/errors.h"

OPERATION(relative_orientation) {
  set_quaternions(b, o.out, relative(quaternions_of(b, o.frame), quaternions_of(b, o.orientation)));
}

OPERATION(tilt_error) {
  set_values(b, o.out, tilt_error(quaternions_of(b, o.a), quaternions_of(b, o.b)));
}

#endif
