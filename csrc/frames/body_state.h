// Reading a simulator's arrays. `real` is the type of the outputs; sources are float or double.
#ifndef MN_FRAMES_BODY_STATE_H
#define MN_FRAMES_BODY_STATE_H

#include "frames/args.h"
#include "simd/rows.h"

MN_INLINE bool holds_reals(mn_array array) {
  return (array.dtype == MN_FLOAT64) == (sizeof(real) == sizeof(double));
}

// Converts elements [first, first + count) of a row.
MN_INLINE void convert(real *out, const void *source, mn_dtype dtype, ptrdiff_t first,
                       ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i++) {
    out[i] = dtype == MN_FLOAT64 ? (real)((const double *)source)[first + i]
                                 : (real)((const float *)source)[first + i];
  }
}

// The last vector overlaps the one before it, which costs less than a partial one.
MN_INLINE void copy_run(real *to, const real *from, ptrdiff_t count) {
  if (count < LANES) {
    store_n(to, load_n(from, count), count);
    return;
  }
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const ptrdiff_t at = smaller(i, count - LANES);
    store(to + at, load(from + at));
  }
}

// out[k] = source[ids[k]] for one env, with `width` numbers in each.
MN_INLINE void copy_selected(mn_array source, mn_array out, ptrdiff_t env, mn_subset selected,
                             ptrdiff_t width) {
  const real *from = row(source, env);
  real *to = row(out, env);
  if (!holds_reals(source)) {
    for (ptrdiff_t k = 0; k < selected.count; k++) {
      convert(to + width * k, row(source, env), source.dtype, width * selected.ids[k], width);
    }
  } else if (selected.consecutive) {
    prefetch(source, env + ENVS_AHEAD, width * selected.ids[0], width * selected.count + LANES - 1);
    prefetch_ahead(out, env, width * selected.count);
    copy_run(to, from + width * selected.ids[0], width * selected.count);
  } else {
    for (ptrdiff_t k = 0; k < selected.count; k++) {
      memcpy(to + width * k, from + width * selected.ids[k], (size_t)width * sizeof(real));
    }
  }
}

static void copy_bodies(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_copy_bodies_args a = *(const mn_copy_bodies_args *)args;
  for (ptrdiff_t env = begin; env < end; env++) {
    copy_selected(a.source.pos, a.out.pos, env, a.bodies, 3);
    copy_selected(a.source.quat, a.out.quat, env, a.bodies, 4);
    copy_selected(a.source.lin_vel, a.out.lin_vel, env, a.bodies, 3);
    copy_selected(a.source.ang_vel, a.out.ang_vel, env, a.bodies, 3);
  }
}

// After a physics step a simulator's rows are cold, and too far apart for the hardware to follow.
// Asks for both ends of an item of `width` numbers, in the row that a loop at `env` reaches soon.
MN_INLINE void prefetch_item(mn_array source, ptrdiff_t env, ptrdiff_t item, uintptr_t width) {
  enum { WIDE_ROWS_AHEAD = 4 };
  const uintptr_t size = width * (source.dtype == MN_FLOAT64 ? sizeof(double) : sizeof(float));
  prefetch_byte(source, env + WIDE_ROWS_AHEAD, (uintptr_t)item * size);
  if (width > 1) {
    prefetch_byte(source, env + WIDE_ROWS_AHEAD, (uintptr_t)item * size + size - 1);
  }
}

static void copy_columns(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_copy_columns_args a = *(const mn_copy_columns_args *)args;
  for (ptrdiff_t env = begin; env < end; env++) {
    for (ptrdiff_t k = 0; k < a.columns.count; k++) {
      prefetch_item(a.source, env, a.columns.ids[k], 1);
    }
    prefetch_ahead(a.out, env, a.columns.count);
    copy_selected(a.source, a.out, env, a.columns, 1);
  }
}

// MuJoCo's cvel is (angular, linear) at the centre of mass of the body's tree, so the linear part
// is carried to the link's origin. That is done in double: far from the world's origin the lever
// is a small difference of large numbers.
static void read_mujoco(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_read_mujoco_args a = *(const mn_read_mujoco_args *)args;
  for (ptrdiff_t env = begin; env < end; env++) {
    copy_selected(a.xpos, a.out.pos, env, a.bodies, 3);
    copy_selected(a.xquat, a.out.quat, env, a.bodies, 4);
    for (ptrdiff_t k = 0; k < a.bodies.count; k++) {
      const ptrdiff_t body = a.bodies.ids[k];
      prefetch_item(a.xpos, env, body, 3);
      prefetch_item(a.xquat, env, body, 4);
      prefetch_item(a.cvel, env, body, 6);
      prefetch_item(a.subtree_com, env, a.roots.ids[body], 3);
      const double *origin = (const double *)row(a.xpos, env) + 3 * body;
      const double *centre = (const double *)row(a.subtree_com, env) + 3 * a.roots.ids[body];
      const double *spin = (const double *)row(a.cvel, env) + 6 * body;
      const double lever[3] = {origin[0] - centre[0], origin[1] - centre[1], origin[2] - centre[2]};
      const double velocity[3] = {spin[3] + (spin[1] * lever[2] - spin[2] * lever[1]),
                                  spin[4] + (spin[2] * lever[0] - spin[0] * lever[2]),
                                  spin[5] + (spin[0] * lever[1] - spin[1] * lever[0])};
      convert((real *)row(a.out.lin_vel, env) + 3 * k, velocity, MN_FLOAT64, 0, 3);
      convert((real *)row(a.out.ang_vel, env) + 3 * k, spin, MN_FLOAT64, 0, 3);
    }
  }
}

#endif
