// The one-pass step: score the frame, advance it, and observe the next.
#ifndef MN_TRACKING_STEP_H
#define MN_TRACKING_STEP_H

#include "tracking/observe.h"
#include "tracking/score.h"

MN_INLINE void set_flag(const mn_tracking_args *a, int flag, ptrdiff_t env, bool value) {
  *(bool *)row(column(a->flags, flag), env) = value;
}

// A clip's last frame is held; the caller may then restart the env.
MN_INLINE void advance(const mn_tracking_args *a, tracked *t, mask terminated) {
  // scattered loads, on their own so that they overlap
  ptrdiff_t last[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    last[lane] = safe_index_at(a->clip_last, t->frames.index[lane], a->frames);
  }
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    const ptrdiff_t env = t->envs.index[lane];
    const ptrdiff_t frame = t->frames.index[lane];
    const bool clip_ended = frame >= last[lane];
    const int64_t steps = (int64_t)((uint64_t)counter_of(a->counters, env, MN_STEP) + 1);
    prefetch_line(a->counters, env + ENVS_AHEAD, 0);
    int64_t *counters = row(a->counters, env);
    counters[MN_FRAME] = frame + !clip_ended;
    counters[MN_STEP] = steps;
    set_flag(a, MN_TERMINATED, env, terminated[lane]);
    set_flag(a, MN_TRUNCATED, env, !terminated[lane] & (steps >= a->max_steps));
    set_flag(a, MN_CLIP_ENDED, env, clip_ended);
    set_flag(a, MN_NON_FINITE, env, !t->sound[lane]);
  }
  locate_frames(a, t);
}

static void tracking_step(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_tracking_args a = *(const mn_tracking_args *)args;
  measured m;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    tracked t = begin_block(&a, first, end);
    m.reference_pos = vector_of_each(a.clip.pos, &t.frames, a.anchor);
    m.reference_quat = quaternion_of_each(a.clip.quat, &t.frames, a.anchor);
    const headings yaw = heading_between(m.reference_quat, t.anchor_quat);

    FOR_EACH_SPAN(bodies, a.bodies, measure_bodies(&a, &t, &yaw, bodies, m.bodies[bodies.number]));
    advance(&a, &t, score(&a, &t, &m));
    observe_block(&a, &t);
  }
}

static void tracking_observe(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_tracking_args *a = args;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    tracked t = begin_block(a, first, end);
    observe_block(a, &t);
  }
}

#endif
