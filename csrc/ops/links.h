// Forward kinematics, a joint at a time, with an env in each lane. Velocities are in the world, and
// the linear one is that of the link's origin.
#ifndef MN_OPS_LINKS_H
#define MN_OPS_LINKS_H

#include "program/operand.h"

MN_INLINE vec3 out_of_frame(quat q, vec3 v) { return into_frame(conjugate(q), v); }

MN_INLINE vec3 add_scaled(vec3 sum, vec3 v, vec by) {
  return (vec3){mul_add(v.x, by, sum.x), mul_add(v.y, by, sum.y), mul_add(v.z, by, sum.z)};
}

// A free joint, as MuJoCo stores it: any length of quaternion, and a spin in the link's own frame.
OPERATION(free_link) {
  const quat orientation = normalised(quaternions_of(o.orientation));
  set_quaternions(b, o.quat, orientation);
  set_vectors(b, o.ang_vel, out_of_frame(orientation, vectors_of(o.spin)));
}

// A fixed offset and rotation from the parent, then a turn about `axis` or a slide along it.
OPERATION(follow_joint) {
  const quat parent = quaternions_of(o.parent_quat);
  const vec travel = values_of(o.position) - *float_setting(o.reference);
  const vec speed = values_of(o.velocity);
  const vec3 own_axis = splat3(float_setting(o.axis));
  quat orientation = multiply(parent, splat4(float_setting(o.rotation)));
  const vec3 axis = out_of_frame(orientation, own_axis);
  vec3 arm = out_of_frame(parent, splat3(float_setting(o.offset)));
  vec3 lin_vel = vectors_of(o.parent_lin_vel);
  const vec3 parent_spin = vectors_of(o.parent_ang_vel);
  vec3 spin = parent_spin;
  if (integer_setting(o.slides)) {
    arm = add_scaled(arm, axis, travel);
    lin_vel = add_scaled(lin_vel, axis, speed);
  } else {
    const sine_and_cosine half = sine_cosine(0.5F * travel);
    orientation = multiply(orientation, (quat){half.cosine, own_axis.x * half.sine,
                                               own_axis.y * half.sine, own_axis.z * half.sine});
    spin = add_scaled(spin, axis, speed);
  }
  set_vectors(b, o.pos, add(vectors_of(o.parent_pos), arm));
  set_quaternions(b, o.quat, orientation);
  set_vectors(b, o.lin_vel, add(lin_vel, cross(parent_spin, arm)));
  set_vectors(b, o.ang_vel, spin);
}

#endif
