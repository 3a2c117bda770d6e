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

// These are written in place first, and get their noise afterwards.
MN_INLINE bool is_of_bodies(mn_segment segment) {
  return segment.sight == MN_SEE_BODY_POSITIONS || segment.sight == MN_SEE_BODY_ORIENTATIONS;
}

// Where a segment's numbers are: lane i's row of `array` is first + i, or index[i] if there is one.
typedef struct {
  mn_array array;
  ptrdiff_t first;
  const ptrdiff_t *index;
} source_rows;

// Some columns of a segment, for each env: source - offset + noise. `keys` is NULL for none.
MN_INLINE void write_columns(mn_array out, ptrdiff_t first, ptrdiff_t count, source_rows source,
                             mn_segment segment, const real *offsets, const uint64_t *keys,
                             span columns) {
  const ptrdiff_t i = columns.first;
  const ptrdiff_t n = columns.n;
  const vec offset = offsets ? load_n(offsets + i, n) : splat(0);
  const ptrdiff_t column = segment.first + i;
  // a segment that is its own source would get the noise of its repeated columns twice
  const vec full = splat((real)segment.noise);
  const vec amplitude = is_of_bodies(segment) ? drop_repeated(full, columns) : full;
  for (ptrdiff_t lane = 0; lane < count; lane++) {
    const real *from = row(source.array, source.index ? source.index[lane] : source.first + lane);
    vec values = load_n(from + i, n) - offset;
    if (keys) {
      values += amplitude * noise_at(keys[lane], column + ((ptrdiff_t)segment.group << 30));
    }
    prefetch_line(out, first + lane + ENVS_AHEAD, column);
    store_n((real *)row(out, first + lane) + column, values, n);
  }
}

static void write_segment(mn_array out, const block *envs, const source_rows *source,
                          mn_segment segment, const real *offsets, const uint64_t *keys) {
  const source_rows in_order = {source->array, source->first, NULL};
  FOR_EACH_SPAN(columns, segment.count, {
    // constant arguments give each case a loop of its own
    if (segment.noise > 0) {
      write_columns(out, envs->index[0], envs->count, *source, segment, offsets, keys, columns);
    } else if (source->index) {
      write_columns(out, envs->index[0], envs->count, *source, segment, offsets, NULL, columns);
    } else {
      write_columns(out, envs->index[0], envs->count, in_order, segment, offsets, NULL, columns);
    }
  });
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

MN_INLINE source_rows packed_rows(real *data, ptrdiff_t width) {
  return (source_rows){.array = {.data = (char *)data, .stride = width * (ptrdiff_t)sizeof(real)}};
}

// Writes a body segment without its noise, and returns where it lies.
MN_INLINE source_rows see_bodies(const mn_tracking_args *a, const block *envs, mn_segment segment,
                                 rotation_layout layout) {
  const mn_body_arrays robot = a->robot;
  const ptrdiff_t anchor = a->anchor;
  const ptrdiff_t bodies = a->bodies;
  const ptrdiff_t end = envs->index[0] + envs->count;
  mn_array out = a->observations[segment.group];
  out.data += segment.first * (ptrdiff_t)sizeof(real);
  for (ptrdiff_t env = envs->index[0]; env < end; env++) {
    prefetch_ahead(out, env, segment.count);
    if (segment.sight == MN_SEE_BODY_POSITIONS) {
      store_positions_from_anchor(row(out, env), row(robot.pos, env), row(robot.quat, env), anchor,
                                  bodies);
    } else {
      store_orientations_from_anchor(row(out, env), row(robot.quat, env), anchor, bodies, layout);
    }
  }
  return (source_rows){out, envs->index[0], NULL};
}

// A segment at a time, for all envs: the inner loops then have no branch to mispredict.
static void observe_block(const mn_tracking_args *a, const tracked *t) {
  const rotation_layout layout = a->rows_layout ? FIRST_TWO_ROWS : FIRST_TWO_COLUMNS;
  const ptrdiff_t first = t->envs.index[0];
  sights s;
  see_across_envs(a, t, layout, &s);
  uint64_t keys[LANES];
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    keys[lane] = step_key(a->stream, a->counters, t->envs.index[lane]);
  }
  const source_rows sources[MN_SIGHTS] = {
      [MN_SEE_MOTION_JOINTS] = {a->clip_joints, 0, t->frames.index},
      [MN_SEE_REFERENCE_POSITION] = packed_rows(s.reference_pos, 3),
      [MN_SEE_REFERENCE_ORIENTATION] = packed_rows(s.reference_ori, 6),
      [MN_SEE_BASE_LINEAR_VELOCITY] = packed_rows(s.lin_vel, 3),
      [MN_SEE_BASE_ANGULAR_VELOCITY] = packed_rows(s.ang_vel, 3),
      [MN_SEE_GRAVITY] = packed_rows(s.gravity, 3),
      [MN_SEE_JOINT_POSITIONS] = {a->joint_pos, first, NULL},
      [MN_SEE_JOINT_VELOCITIES] = {a->joint_vel, first, NULL},
      [MN_SEE_ACTIONS] = {a->action, first, NULL},
  };

  for (ptrdiff_t k = 0; k < a->segment_count; k++) {
    const mn_segment segment = a->segments[k];
    const bool of_bodies = is_of_bodies(segment);
    const source_rows source =
        of_bodies ? see_bodies(a, &t->envs, segment, layout) : sources[segment.sight];
    const real *offsets = segment.sight == MN_SEE_JOINT_POSITIONS ? row(a->defaults, 0) : NULL;
    if (!of_bodies || segment.noise > 0) {
      write_segment(a->observations[segment.group], &t->envs, &source, segment, offsets, keys);
    }
  }

  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    for (int group = 0; group < 2 && !t->sound[lane]; group++) {
      memset(row(a->observations[group], t->envs.index[lane]), 0,
             (size_t)a->columns[group] * sizeof(real));
    }
  }
}

#endif
