// Rewards and terminations for a block of envs. Each loop asks for the next block's rows of what
// it reads: spread among the arithmetic, those loads cost less than in one burst.
#ifndef MN_TRACKING_SCORE_H
#define MN_TRACKING_SCORE_H

#include "rewards/errors.h"
#include "tracking/block.h"

// Errors are worked out once for every body, so that any number of terms and subsets can share
// them.
typedef struct {
  vec bodies[MN_MAX_TRACKED_BODIES / LANES][MN_BODY_MEASURES][LANES];
  vec3 reference_pos;
  quat reference_quat;
} measured;

// One span of bodies, for each env. Short loops, so that the CPU overlaps several envs.
MN_INLINE void measure_bodies(const mn_tracking_args *a, const tracked *t, const headings *yaw,
                              span bodies, vec errors[MN_BODY_MEASURES][LANES]) {
  const ptrdiff_t body = bodies.first;
  const ptrdiff_t n = bodies.n;
  const ptrdiff_t first = t->envs.index[0];
  const ptrdiff_t *frames = t->frames.index;
  half_angle halves[LANES];
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    const real *clip_pos = row(a->clip.pos, frames[lane]);
    const real *robot_pos = row(a->robot.pos, first + lane);
    prefetch(a->robot.pos, first + lane + ENVS_AHEAD, 3 * body, 3 * n);
    prefetch(a->robot.quat, first + lane + ENVS_AHEAD, 4 * body, 4 * n);
    const alignment by =
        alignment_of(yaw, lane, clip_pos + 3 * a->anchor, robot_pos + 3 * a->anchor);
    const vec3 target = aligned_position(&by, load3(clip_pos + 3 * body, n));
    const vec3 position = load3(robot_pos + 3 * body, n);
    errors[MN_BODY_POSITION][lane] = distance_squared(target, position);
    errors[MN_BODY_HEIGHT][lane] = height_error(target.z, position.z);
    halves[lane] = half_angle_between(
        aligned_orientation(&by, load4((real *)row(a->clip.quat, frames[lane]) + 4 * body, n)),
        load4((real *)row(a->robot.quat, first + lane) + 4 * body, n), ATAN2_WXYZ);
  }
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    prefetch(a->robot.lin_vel, first + lane + ENVS_AHEAD, 3 * body, 3 * n);
    prefetch(a->robot.ang_vel, first + lane + ENVS_AHEAD, 3 * body, 3 * n);
    errors[MN_BODY_LINEAR_VELOCITY][lane] =
        load_distances_squared((real *)row(a->clip.lin_vel, frames[lane]) + 3 * body,
                               (real *)row(a->robot.lin_vel, first + lane) + 3 * body, n);
    errors[MN_BODY_ANGULAR_VELOCITY][lane] =
        load_distances_squared((real *)row(a->clip.ang_vel, frames[lane]) + 3 * body,
                               (real *)row(a->robot.ang_vel, first + lane) + 3 * body, n);
  }
  for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
    // the divider is busy and memory idle: fetch the frame that the observations will show
    prefetch(a->clip_joints, frames[lane] + 1, 0, 2 * a->joints + LANES);
    prefetch_line(a->clip.pos, frames[lane] + 1, 3 * a->anchor);
    prefetch_line(a->clip.quat, frames[lane] + 1, 4 * a->anchor);
    prefetch_line(a->clip_last, frames[lane], 0);
    errors[MN_BODY_ORIENTATION][lane] = whole_angle_squared(halves[lane]);
  }
  for (ptrdiff_t lane = t->envs.count; lane < LANES; lane++) {
    for (int measure = 0; measure < MN_BODY_MEASURES; measure++) {
      errors[measure][lane] = splat(0);
    }
  }
}

MN_INLINE void combine_weighted(reduction how, vec parts[LANES], const vec errors[LANES],
                                vec weight) {
#pragma GCC unroll 16
  for (ptrdiff_t lane = 0; lane < LANES; lane++) {
    parts[lane] = combine(how, parts[lane], errors[lane] * weight);
  }
}

// The weighted sum, or the largest, of a body error. Lanes past the last body get weight 0.
MN_INLINE vec over_bodies(const mn_tracking_args *a, const measured *m, ptrdiff_t term,
                          reduction how) {
  const real *weights = row(a->term_bodies, term);
  vec parts[LANES];
  for (ptrdiff_t lane = 0; lane < LANES; lane++) {
    parts[lane] = splat(0);
  }
  FOR_EACH_SPAN(bodies, a->bodies, {
    const vec weight = drop_repeated(load_span(weights, bodies), bodies);
    combine_weighted(how, parts, m->bodies[bodies.number][a->terms[term].measure], weight);
  });
  return reduce_each(how, parts, LANES);
}

// Measures that read each env's joints, actions or contacts.
MN_INLINE vec over_rows(const mn_tracking_args *a, const block *envs, mn_measure measure,
                        real shape) {
  const real *lower = row(a->lower, 0);
  const real *upper = row(a->upper, 0);
  vec parts[LANES];
  for (ptrdiff_t lane = 0; lane < envs->count; lane++) {
    const ptrdiff_t env = envs->index[0] + lane;
    switch (measure) {
    case MN_ACTION_RATE:
      prefetch_ahead(a->action, env, a->actions);
      prefetch_ahead(a->previous_action, env, a->actions);
      parts[lane] =
          squared_differences(row(a->action, env), row(a->previous_action, env), a->actions);
      break;
    case MN_SOFT_JOINT_LIMIT:
      prefetch_ahead(a->joint_pos, env, a->joints);
      parts[lane] = soft_limit_excess(row(a->joint_pos, env), lower, upper, shape, a->joints);
      break;
    case MN_CONTACTS:
      prefetch_ahead(a->forces, env, 3 * a->contacts);
      parts[lane] = contacts_above(row(a->forces, env), a->contacts, 3, shape);
      break;
    case MN_HARD_JOINT_LIMIT:
      parts[lane] = hard_limit_excess(row(a->joint_pos, env), lower, upper, a->joints);
      break;
    default:
      prefetch_ahead(a->joint_vel, env, a->joints);
      parts[lane] = largest_magnitudes(row(a->joint_vel, env), a->joints);
    }
  }
  return reduce_each(measure >= MN_HARD_JOINT_LIMIT ? LARGEST : SUM, parts, envs->count);
}

MN_INLINE bool is_squared(mn_measure measure) {
  return measure < MN_BODY_HEIGHT || measure == MN_REFERENCE_POSITION ||
         measure == MN_REFERENCE_ORIENTATION;
}

// One term's measure, with an env in each lane.
MN_INLINE vec measure_term(const mn_tracking_args *a, const tracked *t, const measured *m,
                           ptrdiff_t index) {
  const mn_term *term = &a->terms[index];
  const real shape = (real)term->shape;
  switch (term->measure) {
  case MN_REFERENCE_POSITION:
    return distance_squared(m->reference_pos, t->anchor_pos);
  case MN_REFERENCE_ORIENTATION:
    return angle_squared(m->reference_quat, t->anchor_quat, ATAN2_WXYZ);
  case MN_REFERENCE_HEIGHT:
    return height_error(m->reference_pos.z, t->anchor_pos.z);
  case MN_REFERENCE_TILT:
    return tilt_error(m->reference_quat, t->anchor_quat);
  // each with a constant, so that the switch in over_rows folds away
  case MN_ACTION_RATE:
    return over_rows(a, &t->envs, MN_ACTION_RATE, shape);
  case MN_SOFT_JOINT_LIMIT:
    return at_most(over_rows(a, &t->envs, MN_SOFT_JOINT_LIMIT, shape), splat((real)term->cap));
  case MN_CONTACTS:
    return over_rows(a, &t->envs, MN_CONTACTS, shape);
  case MN_HARD_JOINT_LIMIT:
    return over_rows(a, &t->envs, MN_HARD_JOINT_LIMIT, shape);
  case MN_JOINT_SPEED:
    return over_rows(a, &t->envs, MN_JOINT_SPEED, shape);
  case MN_GIVEN: {
    vec given = splat(0);
    for (ptrdiff_t lane = 0; lane < t->envs.count; lane++) {
      given[lane] = *(real *)row(column(a->errors, index), t->envs.index[lane]);
    }
    return given;
  }
  case MN_BODY_HEIGHT:
    return over_bodies(a, m, index, LARGEST);
  default:
    return over_bodies(a, m, index, SUM);
  }
}

// Writes the terms and the total, and returns the envs that terminate. An env that is not sound
// terminates, and all its numbers are 0.
MN_INLINE mask score(const mn_tracking_args *a, tracked *t, const measured *m) {
  vec values[MN_MAX_TERMS];
  vec errors[MN_MAX_TERMS];
  vec total = splat(0);
  mask fired = {0};
  for (ptrdiff_t i = 0; i < a->term_count; i++) {
    const mn_term *term = &a->terms[i];
    prefetch_line(column(a->values, i), t->envs.index[0] + LANES, 0);
    prefetch_line(column(a->errors, i), t->envs.index[0] + LANES, 0);
    const vec measure = measure_term(a, t, m, i);
    errors[i] = is_squared(term->measure) ? vec_sqrt(measure) : measure;
    // a term from Python may be the only thing that is not finite
    t->sound &= (mask)(vec_abs(errors[i]) <= REAL_MAX);
    if (term->role == MN_TERMINATION) {
      const mask over = (mask)(errors[i] > (real)term->weight);
      values[i] = keep(over, splat(1));
      fired |= over;
    } else {
      values[i] = term->role == MN_EXP_REWARD
                      ? tracking_reward(measure, exponent_scale(1, term->shape))
                      : measure;
      total = mul_add(values[i], splat((real)term->weight), total);
    }
  }

  t->sound &= (mask)(vec_abs(total) <= REAL_MAX);
  const ptrdiff_t first = t->envs.index[0];
  for (ptrdiff_t i = 0; i < a->term_count; i++) {
    store_each(column(a->values, i), first, keep(t->sound, values[i]), t->envs.count);
    store_each(column(a->errors, i), first, keep(t->sound, errors[i]), t->envs.count);
  }
  store_each(a->reward, first, keep(t->sound, total), t->envs.count);
  return fired | ~t->sound;
}

#endif
