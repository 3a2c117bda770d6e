// Push an action, look up the delayed one, and turn it into joint-position targets.
#ifndef MN_ACTION_JOINT_POSITION_H
#define MN_ACTION_JOINT_POSITION_H

#include "action/args.h"
#include "action/ring.h"
#include "simd/math.h"
#include "simd/rows.h"

enum { SHORT_RING = 5, MOST_VECTORS = 4 };

// Two roundings, as in NumPy: never a fused multiply-add.
#define JOINT_TARGET(action, scale, default_angle) ((action) * (scale) + (default_angle))

MN_INLINE void store_target(const mn_action_args *a, ptrdiff_t env, ptrdiff_t joint, double value) {
  const ptrdiff_t index = a->columns.ids ? a->columns.ids[joint] : a->first_column + joint;
  if (a->out.dtype == MN_FLOAT64) {
    ((double *)row(a->out, env))[index] = value;
  } else {
    ((float *)row(a->out, env))[index] = (float)value;
  }
}

// Targets for joints [joint, joint + n) in `out`, converted and routed.
MN_INLINE void store_targets(const mn_action_args *a, ptrdiff_t env, ptrdiff_t joint, vec targets,
                             ptrdiff_t n) {
  const bool same_type = (a->out.dtype == MN_FLOAT64) == (sizeof(real) == sizeof(double));
  real *out = row(a->out, env);
  real values[LANES];
  if (same_type && !a->columns.ids) {
    store_n(out + a->first_column + joint, targets, n);
    return;
  }
  store(values, targets);
  if (same_type) {
    const ptrdiff_t *columns = a->columns.ids + joint;
#pragma GCC unroll 4
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      out[columns[lane]] = values[lane];
    }
    return;
  }
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    store_target(a, env, joint + lane, values[lane]);
  }
}

// An env's newest action, the slot of its ring that takes it, and the action that is due.
typedef struct {
  ptrdiff_t env;
  real *slot;
  const real *newest, *delayed;
} ring_turn;

// Joints [joint, joint + n) of one env. `plain` promises no clip, routing or conversion.
MN_INLINE void push_and_scale(const mn_action_args *a, bool plain, ring_turn turn, ptrdiff_t joint,
                              ptrdiff_t n) {
  const real *scales = row(a->scales, joint);
  const real *defaults = row(a->defaults, joint);
  vec action = load_n(turn.delayed + joint, n);
  store_n(turn.slot + joint, load_n(turn.newest + joint, n), n);
  if (!plain) {
    action = clip(action, splat((real)a->raw_lower), splat((real)a->raw_upper));
  }
  vec targets = JOINT_TARGET(action, load_n(scales, n), load_n(defaults, n));
  if (plain) {
    store_n((real *)row(a->out, turn.env) + a->first_column + joint, targets, n);
    return;
  }
  if (a->target_lower.data) {
    targets = at_least(targets, load_n(row(a->target_lower, joint), n));
  }
  if (a->target_upper.data) {
    targets = at_most(targets, load_n(row(a->target_upper, joint), n));
  }
  store_targets(a, turn.env, joint, targets, n);
}

MN_INLINE double clip_scalar(double value, double lower, double upper) {
  const double raised = lower > value ? lower : value;
  return upper < raised ? upper : raised;
}

// With no delay MotrixLab never reads the ring, so a float64 action keeps its precision.
MN_INLINE void scale_doubles(const mn_action_args *a, ptrdiff_t env, const double *actions) {
  for (ptrdiff_t joint = 0; joint < a->count; joint++) {
    const double lower = a->target_lower.data ? *(real *)row(a->target_lower, joint) : -INFINITY;
    const double upper = a->target_upper.data ? *(real *)row(a->target_upper, joint) : INFINITY;
    const double target =
        JOINT_TARGET(clip_scalar(actions[joint], a->raw_lower, a->raw_upper),
                     *(real *)row(a->scales, joint), *(real *)row(a->defaults, joint));
    store_target(a, env, joint, clip_scalar(target, lower, upper));
  }
}

MN_INLINE ptrdiff_t delayed_slot(const mn_action_args *a, ptrdiff_t env) {
  return slot_before(a->slot, a->delays.data ? safe_index_at(a->delays, env, a->width) : 0,
                     a->width);
}

// After a physics step the ring is cold, and random delays defeat the hardware's prefetcher. Most
// of a long ring would be fetched in vain.
MN_INLINE void prefetch_ring(const mn_action_args *a, ptrdiff_t env) {
  if (a->width <= SHORT_RING) {
    prefetch_ahead(a->queue, env, a->width * a->count);
  }
}

// Delays are random, so a branch here would be mispredicted: index a pair of candidates.
MN_INLINE const real *delayed_action(const mn_action_args *a, ptrdiff_t env, const real *newest) {
  const ptrdiff_t source = delayed_slot(a, env);
  const real *candidates[2] = {newest, (const real *)row(a->queue, env) + source * a->count};
  return candidates[source != a->slot];
}

MN_INLINE void act(const mn_action_args *a, bool plain, ptrdiff_t env) {
  const bool narrowing = !plain && a->actions.dtype != a->queue.dtype;
  real *ring = row(a->queue, env);
  real *slot = ring + a->slot * a->count;
  const real *newest = narrowing ? slot : row(a->actions, env);

  prefetch_ring(a, env);

  if (narrowing) {
    const double *actions = row(a->actions, env);
    for (ptrdiff_t joint = 0; joint < a->count; joint++) {
      slot[joint] = (real)actions[joint];
    }
  }

  // the first action of an episode stands in for those before it
  if (a->fill.data && *(char *)row(a->fill, env)) {
    *(char *)row(a->fill, env) = 0;
    for (ptrdiff_t other = 0; other < a->width; other++) {
      memmove(ring + other * a->count, newest, (size_t)a->count * sizeof(real));
    }
  }

  if (narrowing && !a->delays.data) {
    scale_doubles(a, env, row(a->actions, env));
    return;
  }

  const ring_turn turn = {env, slot, newest, delayed_action(a, env, newest)};
  ptrdiff_t joint = 0;
  for (; joint + LANES < a->count; joint += LANES) {
    push_and_scale(a, plain, turn, joint, LANES);
  }
  if (plain && a->count >= LANES) {
    // redoing a few joints costs less than a partial vector
    push_and_scale(a, plain, turn, a->count - LANES, LANES);
  } else {
    push_and_scale(a, plain, turn, joint, a->count - joint);
  }
}

// The plain case for a row of a few whole vectors, of which the last may overlap the one before.
// Their scales and defaults stay in registers.
MN_INLINE void act_in_registers(const mn_action_args *a, int vectors, ptrdiff_t begin,
                                ptrdiff_t end) {
  vec scales[MOST_VECTORS] = {0};
  vec defaults[MOST_VECTORS] = {0};
  ptrdiff_t joints[MOST_VECTORS] = {0};
  UNROLLED(k, vectors) {
    joints[k] = k + 1 < vectors ? k * LANES : a->count - LANES;
    scales[k] = load(row(a->scales, joints[k]));
    defaults[k] = load(row(a->defaults, joints[k]));
  }
  for (ptrdiff_t env = begin; env < end; env++) {
    prefetch_ring(a, env);
    const real *newest = row(a->actions, env);
    const real *delayed = delayed_action(a, env, newest);
    real *slot = (real *)row(a->queue, env) + a->slot * a->count;
    real *out = (real *)row(a->out, env) + a->first_column;
    vec actions[MOST_VECTORS] = {0};
    vec pushed[MOST_VECTORS] = {0};
    UNROLLED(k, vectors) {
      pushed[k] = load(newest + joints[k]);
      actions[k] = load(delayed + joints[k]);
    }
    UNROLLED(k, vectors) { store(slot + joints[k], pushed[k]); }
    UNROLLED(k, vectors) {
      store(out + joints[k], JOINT_TARGET(actions[k], scales[k], defaults[k]));
    }
  }
}

static void joint_position(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_action_args a = *(const mn_action_args *)args;
  const bool converts = a.actions.dtype != a.queue.dtype || a.out.dtype != a.queue.dtype;
  const bool clips = a.target_lower.data || a.target_upper.data || a.raw_lower > -INFINITY ||
                     a.raw_upper < INFINITY;
  if (converts || clips || a.columns.ids) {
    for (ptrdiff_t env = begin; env < end; env++) {
      act(&a, false, env);
    }
    return;
  }
  const ptrdiff_t vectors = a.fill.data || a.count < LANES ? 0 : (a.count + LANES - 1) / LANES;
  UNROLLED(k, MOST_VECTORS) {
    if (vectors == k + 1) {
      act_in_registers(&a, (int)k + 1, begin, end);
      return;
    }
  }
  for (ptrdiff_t env = begin; env < end; env++) {
    act(&a, true, env);
  }
}

static void clear_queue(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_clear_queue_args *a = args;
  for (ptrdiff_t env = begin; env < end; env++) {
    memset(row(a->queue, env), 0, (size_t)a->elements * sizeof(real));
  }
}

#endif
