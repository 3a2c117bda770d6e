// Arguments of the one-pass step and its reset. Python numbers the enums in the same order.
#ifndef MN_TRACKING_ARGS_H
#define MN_TRACKING_ARGS_H

#include "runtime/array.h"
#include "runtime/random.h"

enum { MN_MAX_TRACKED_BODIES = 128, MN_MAX_TERMS = 64 };

typedef enum {
  // for each body; a term averages the first four over its bodies, and takes the largest height
  MN_BODY_POSITION,
  MN_BODY_ORIENTATION,
  MN_BODY_LINEAR_VELOCITY,
  MN_BODY_ANGULAR_VELOCITY,
  MN_BODY_HEIGHT,
  MN_REFERENCE_POSITION,
  MN_REFERENCE_ORIENTATION,
  MN_REFERENCE_HEIGHT,
  MN_REFERENCE_TILT,
  MN_ACTION_RATE,
  MN_SOFT_JOINT_LIMIT,
  MN_CONTACTS,
  MN_HARD_JOINT_LIMIT,
  MN_JOINT_SPEED,
  MN_GIVEN, // already in the term's column of `errors`
  MN_MEASURES,
  MN_BODY_MEASURES = MN_REFERENCE_POSITION,
} mn_measure;

typedef enum { MN_EXP_REWARD, MN_LINEAR_REWARD, MN_TERMINATION, MN_ROLES } mn_role;

typedef struct {
  mn_measure measure;
  mn_role role;
  double weight; // or a termination's threshold
  double shape;  // std, soft limit or contact threshold
  double cap;
} mn_term;

typedef enum {
  MN_SEE_MOTION_JOINTS,
  MN_SEE_REFERENCE_POSITION,
  MN_SEE_REFERENCE_ORIENTATION,
  MN_SEE_BODY_POSITIONS,
  MN_SEE_BODY_ORIENTATIONS,
  MN_SEE_BASE_LINEAR_VELOCITY,
  MN_SEE_BASE_ANGULAR_VELOCITY,
  MN_SEE_GRAVITY,
  MN_SEE_JOINT_POSITIONS,
  MN_SEE_JOINT_VELOCITIES,
  MN_SEE_ACTIONS,
  MN_SIGHTS,
} mn_sight;

// A run of columns in the policy's (group 0) or the critic's (group 1) observation.
typedef struct {
  mn_sight sight;
  int group;
  ptrdiff_t first, count;
  double noise;
} mn_segment;

// The columns of `counters` and of `flags`.
enum { MN_FRAME, MN_STEP, MN_EPISODE, MN_GLOBAL_ENV, MN_COUNTERS };
enum { MN_TERMINATED, MN_TRUNCATED, MN_CLIP_ENDED, MN_NON_FINITE, MN_FLAGS };

typedef struct {
  mn_body_arrays robot, clip;
  mn_array joint_pos, joint_vel, forces, action, previous_action;
  mn_array clip_joints, clip_last, defaults, lower, upper, base_site;
  mn_array term_kinds, term_numbers, term_bodies, segment_kinds, segment_noise;
  mn_array counters, reward, values, errors, flags, observations[2];
  ptrdiff_t anchor, base;
  int64_t rows_layout, max_steps, stream;

  // from the shapes and the tables above, checked
  ptrdiff_t bodies, joints, contacts, actions, frames, term_count, segment_count, columns[2];
  const mn_term *terms;
  const mn_segment *segments;
} mn_tracking_args;

// Position, quaternion, linear and angular velocity.
enum { MN_BASE_WIDTH = 13 };

typedef struct {
  mn_array counters, clip_base, clip_joints, clip_first, clip_last, lower, upper, noise, cdf;
  mn_array base, joint_pos, joint_vel;
  int64_t stream, draw;
  double start_at_zero;
  ptrdiff_t frames, joints, bins;
} mn_start_args;

// One element of `counters`, loaded once.
MN_INLINE int64_t counter_of(mn_array counters, ptrdiff_t env, int which) {
  return ((const volatile int64_t *)row(counters, env))[which];
}

// The key of an env's random draws at its present step.
MN_INLINE uint64_t step_key(int64_t stream, mn_array counters, ptrdiff_t env) {
  const uint64_t episode = episode_key((uint64_t)stream, counter_of(counters, env, MN_GLOBAL_ENV),
                                       counter_of(counters, env, MN_EPISODE));
  return hash_with(episode, (uint64_t)counter_of(counters, env, MN_STEP));
}

#endif
