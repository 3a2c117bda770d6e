// The policy's and the critic's observations for a block of envs.
#ifndef MN_TRACKING_OBSERVE_H
#define MN_TRACKING_OBSERVE_H

#include "tracking/block.h"

typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef int32_t signed_words __attribute__((vector_size(LANES * sizeof(int32_t))));

// A number in [-1, 1) for each of the columns from `first` on: a 32-bit hash of the key and the
// column, so every instruction set draws the same.
MN_INLINE vec noise_at(uint64_t key, ptrdiff_t first) {
  words x = (__builtin_convertvector(lane_numbers(), words) + (uint32_t)first) * 0x9E3779B9U +
            (uint32_t)key;
  x = (x ^ (x >> 16)) * 0x7FEB352DU + (uint32_t)(key >> 32);
  x = (x ^ (x >> 15)) * 0x846CA68BU;
  return __builtin_convertvector((signed_words)x >> 8, vec) * (real)0x1p-23;
}

// out = source - offset + noise. `offset` may be NULL, and `source` may be `out`.
MN_INLINE void write_segment(real *out, const real *source, const real *offset,
                             const mn_segment *segment, uint64_t key) {
  const ptrdiff_t count = segment->count;
  const real amplitude = (real)segment->noise;
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    vec values = load_n(source + i, count - i);
    if (offset) {
      values -= load_n(offset + i, count - i);
    }
    if (amplitude > 0) {
      values += amplitude * noise_at(key, segment->first + i + ((ptrdiff_t)segment->group << 30));
    }
    store_n(out + i, values, count - i);
  }
}

// What is worked out across envs, packed so that each env's numbers lie together.
typedef struct {
  real reference_pos[3 * LANES], reference_ori[6 * LANES];
  real lin_vel[3 * LANES], ang_vel[3 * LANES], gravity[3 * LANES];
} sights;

MN_INLINE void see_across_envs(const mn_tracking_args *a, const tracked *t, rotation_layout layout,
                               sights *s) {
  const vec3 reference_pos = vector_of_each(a->clip.pos, &t->frames, a->anchor);
  const quat reference_quat = quaternion_of_each(a->clip.quat, &t->frames, a->anchor);
  store3(s->reference_pos, position_seen_from(t->anchor_pos, t->anchor_quat, reference_pos), LANES);
  store6(s->reference_ori, orientation_seen_from(t->anchor_quat, reference_quat, layout), LANES);

  // the base, as a sensor mounted on it feels it
  const real *site = row(a->base_site, 0);
  const quat mount = splat4(site + 3);
  const quat base = quaternion_of_each(a->robot.quat, &t->envs, a->base);
  const vec3 spin = into_frame(base, vector_of_each(a->robot.ang_vel, &t->envs, a->base));
  const vec3 velocity = into_frame(base, vector_of_each(a->robot.lin_vel, &t->envs, a->base));
  const vec3 down = {splat(0), splat(0), splat(-1)};
  store3(s->lin_vel, into_frame(mount, add(velocity, cross(spin, splat3(site)))), LANES);
  store3(s->ang_vel, into_frame(mount, spin), LANES);
  store3(s->gravity, into_frame(base, down), LANES);
}

MN_INLINE void observe_env(const mn_tracking_args *a, const tracked *t, const sights *s,
                           rotation_layout layout, ptrdiff_t lane) {
  const ptrdiff_t env = t->envs.index[lane];
  const uint64_t key = step_key(a->stream, a->counters, env);
  real *const groups[2] = {row(a->observations[0], env), row(a->observations[1], env)};
  const real *const sources[MN_SIGHTS] = {
      [MN_SEE_MOTION_JOINTS] = row(a->clip_joints, t->frames.index[lane]),
      [MN_SEE_REFERENCE_POSITION] = s->reference_pos + 3 * lane,
      [MN_SEE_REFERENCE_ORIENTATION] = s->reference_ori + 6 * lane,
      [MN_SEE_BASE_LINEAR_VELOCITY] = s->lin_vel + 3 * lane,
      [MN_SEE_BASE_ANGULAR_VELOCITY] = s->ang_vel + 3 * lane,
      [MN_SEE_GRAVITY] = s->gravity + 3 * lane,
      [MN_SEE_JOINT_POSITIONS] = row(a->joint_pos, env),
      [MN_SEE_JOINT_VELOCITIES] = row(a->joint_vel, env),
      [MN_SEE_ACTIONS] = row(a->action, env),
  };
  for (ptrdiff_t i = 0; i < a->segment_count; i++) {
    const mn_segment *segment = &a->segments[i];
    real *out = groups[segment->group] + segment->first;
    if (segment->sight == MN_SEE_BODY_POSITIONS) {
      store_positions_from_anchor(out, row(a->robot.pos, env), row(a->robot.quat, env), a->anchor,
                                  a->bodies);
    } else if (segment->sight == MN_SEE_BODY_ORIENTATIONS) {
      store_orientations_from_anchor(out, row(a->robot.quat, env), a->anchor, a->bodies, layout);
    } else {
      const real *offset = segment->sight == MN_SEE_JOINT_POSITIONS ? row(a->defaults, 0) : NULL;
      write_segment(out, sources[segment->sight], offset, segment, key);
      continue;
    }
    if (segment->noise > 0) {
      write_segment(out, out, NULL, segment, key);
    }
  }
}

static void observe_block(const mn_tracking_args *a, const tracked *t) {
  const rotation_layout layout = a->rows_layout ? FIRST_TWO_ROWS : FIRST_TWO_COLUMNS;
  sights s;
  see_across_envs(a, t, layout, &s);
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    if (t->sound[lane]) {
      observe_env(a, t, &s, layout, lane);
      continue;
    }
    for (int group = 0; group < 2; group++) {
      memset(row(a->observations[group], t->envs.index[lane]), 0,
             (size_t)a->columns[group] * sizeof(real));
    }
  }
}

#endif
