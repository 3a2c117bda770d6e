// The private functions behind TrackingStep.
#include "python/call.h"

#include "tracking/args.h"

static bool check_frames(mn_call *call, ptrdiff_t frames) {
  if (frames < 1) {
    return mn_refuse(call, PyExc_ValueError, "clip_joints: expected at least one frame, got none");
  }
  // the frame is the first column of `counters`
  return mn_check_range(call, "counters", frames);
}

static bool read_terms(mn_call *call, mn_tracking_args *a) {
  mn_term *terms = mn_allocate(call, a->term_count, sizeof *terms);
  for (ptrdiff_t i = 0; terms && i < a->term_count; i++) {
    const int64_t measure = counter_of(a->term_kinds, i, 0);
    const int64_t role = counter_of(a->term_kinds, i, 1);
    const double *numbers = row(a->term_numbers, i);
    if (!in_range(measure, MN_MEASURES) || !in_range(role, MN_ROLES)) {
      return mn_refuse(call, PyExc_ValueError,
                       "term_kinds: expected a known kind, got another at %zd", (Py_ssize_t)i);
    }
    terms[i] = (mn_term){(mn_measure)measure, (mn_role)role, numbers[0], numbers[1], numbers[2]};
  }
  a->terms = terms;
  return terms != NULL;
}

static ptrdiff_t width_of(const mn_tracking_args *a, mn_sight sight) {
  switch (sight) {
  case MN_SEE_MOTION_JOINTS:
    return 2 * a->joints;
  case MN_SEE_REFERENCE_ORIENTATION:
    return 6;
  case MN_SEE_BODY_POSITIONS:
    return 3 * a->bodies;
  case MN_SEE_BODY_ORIENTATIONS:
    return 6 * a->bodies;
  case MN_SEE_JOINT_POSITIONS:
  case MN_SEE_JOINT_VELOCITIES:
    return a->joints;
  case MN_SEE_ACTIONS:
    return a->actions;
  default:
    return 3;
  }
}

static bool read_segments(mn_call *call, mn_tracking_args *a) {
  mn_segment *segments = mn_allocate(call, a->segment_count, sizeof *segments);
  if (!segments) {
    return false;
  }
  ptrdiff_t used[2] = {0, 0};
  bool fits = true;
  for (ptrdiff_t i = 0; fits && i < a->segment_count; i++) {
    const int64_t sight = counter_of(a->segment_kinds, i, 0);
    const int64_t group = counter_of(a->segment_kinds, i, 1);
    if (!in_range(sight, MN_SIGHTS) || !in_range(group, 2)) {
      return mn_refuse(call, PyExc_ValueError,
                       "segment_kinds: expected a known kind, got another at %zd", (Py_ssize_t)i);
    }
    segments[i] =
        (mn_segment){(mn_sight)sight, (int)group, used[group], width_of(a, (mn_sight)sight),
                     *(const double *)row(a->segment_noise, i)};
    used[group] += segments[i].count;
    fits = used[group] <= a->columns[group];
  }
  a->segments = segments;
  return (used[0] == a->columns[0] && used[1] == a->columns[1]) ||
         mn_refuse(call, PyExc_ValueError,
                   "policy_obs, critic_obs: expected as many columns as segment_kinds fills, got "
                   "%zd and %zd",
                   (Py_ssize_t)a->columns[0], (Py_ssize_t)a->columns[1]);
}

static bool prepare_step(mn_call *call, void *args) {
  mn_tracking_args *a = args;
  a->bodies = mn_length(call, BODIES);
  a->joints = mn_length(call, JOINTS);
  a->contacts = mn_length(call, CONTACTS);
  a->actions = mn_length(call, ACTIONS);
  a->frames = mn_length(call, FRAMES);
  a->term_count = mn_length(call, TERMS);
  a->segment_count = mn_length(call, SEGMENTS);
  a->columns[0] = mn_length(call, COLUMNS);
  a->columns[1] = mn_length(call, CRITIC_COLUMNS);
  if (a->bodies > MN_MAX_TRACKED_BODIES || a->term_count > MN_MAX_TERMS) {
    return mn_refuse(
        call, PyExc_ValueError, "expected at most %d bodies and %d terms, got %zd and %zd",
        MN_MAX_TRACKED_BODIES, MN_MAX_TERMS, (Py_ssize_t)a->bodies, (Py_ssize_t)a->term_count);
  }
  return check_frames(call, a->frames) && read_terms(call, a) && read_segments(call, a);
}

#define AT(field) offsetof(mn_tracking_args, field)
static const mn_parameter step_parameters[] = {
    {"clip_pos", REALS, AT(clip.pos), {FRAMES, BODIES, 3}, 0, 0},
    {"clip_quat", REALS, AT(clip.quat), {FRAMES, BODIES, 4}, 0, 0},
    {"clip_lin_vel", REALS, AT(clip.lin_vel), {FRAMES, BODIES, 3}, 0, 0},
    {"clip_ang_vel", REALS, AT(clip.ang_vel), {FRAMES, BODIES, 3}, 0, 0},
    {"clip_joints", REALS, AT(clip_joints), {FRAMES, 2, JOINTS}, 0, 0},
    {"clip_last", INTEGERS, AT(clip_last), {FRAMES}, 0, 0},
    {"default_joint_pos", REALS, AT(defaults), {JOINTS}, 0, 0},
    {"joint_lower", REALS, AT(lower), {JOINTS}, 0, 0},
    {"joint_upper", REALS, AT(upper), {JOINTS}, 0, 0},
    {"base_site", REALS, AT(base_site), {7}, 0, 0},
    {"anchor", INDEX, AT(anchor), {0}, 0, BODIES},
    {"base", INDEX, AT(base), {0}, 0, BODIES},
    {"term_kinds", COUNTERS, AT(term_kinds), {TERMS, 2}, 0, 0},
    {"term_numbers", DOUBLES, AT(term_numbers), {TERMS, 3}, 0, 0},
    {"term_bodies", REALS, AT(term_bodies), {TERMS, BODIES}, 0, 0},
    {"segment_kinds", COUNTERS, AT(segment_kinds), {SEGMENTS, 2}, 0, 0},
    {"segment_noise", DOUBLES, AT(segment_noise), {SEGMENTS}, 0, 0},
    {"rows_layout", INTEGER, AT(rows_layout), {0}, 0, 0},
    {"max_steps", INTEGER, AT(max_steps), {0}, 0, 0},
    {"counters", COUNTERS, AT(counters), {ENVS, MN_COUNTERS}, OUT, 0},
    {"reward", REALS, AT(reward), {ENVS}, OUT, 0},
    {"values", REALS, AT(values), {ENVS, TERMS}, OUT | SPACED, 0},
    {"errors", REALS, AT(errors), {ENVS, TERMS}, OUT | SPACED, 0},
    {"flags", BOOLS, AT(flags), {ENVS, MN_FLAGS}, OUT | SPACED, 0},
    {"policy_obs", REALS, AT(observations[0]), {ENVS, COLUMNS}, OUT, 0},
    {"critic_obs", REALS, AT(observations[1]), {ENVS, CRITIC_COLUMNS}, OUT, 0},
    {"stream", INTEGER, AT(stream), {0}, 0, 0},
    {"body_pos", REALS, AT(robot.pos), {ENVS, BODIES, 3}, 0, 0},
    {"body_quat", REALS, AT(robot.quat), {ENVS, BODIES, 4}, 0, 0},
    {"body_lin_vel", REALS, AT(robot.lin_vel), {ENVS, BODIES, 3}, 0, 0},
    {"body_ang_vel", REALS, AT(robot.ang_vel), {ENVS, BODIES, 3}, 0, 0},
    {"joint_pos", REALS, AT(joint_pos), {ENVS, JOINTS}, 0, 0},
    {"joint_vel", REALS, AT(joint_vel), {ENVS, JOINTS}, 0, 0},
    {"action", REALS, AT(action), {ENVS, ACTIONS}, 0, 0},
    {"previous_action", REALS, AT(previous_action), {ENVS, ACTIONS}, 0, 0},
    {"contact_forces", REALS, AT(forces), {ENVS, CONTACTS, 3}, 0, 0},
    {"env_ids", ENV_IDS, 0, {IDS}, OPTIONAL, 0},
};
#undef AT
MN_FUNCTION(tracking_step_kernel, mn_tracking_args, tracking_step, step_parameters,
            MN_COUNT(step_parameters), prepare_step)
MN_FUNCTION(tracking_observe_kernel, mn_tracking_args, tracking_observe, step_parameters,
            MN_COUNT(step_parameters), prepare_step)

static bool prepare_start(mn_call *call, void *args) {
  mn_start_args *a = args;
  a->frames = mn_length(call, FRAMES);
  a->joints = mn_length(call, JOINTS);
  a->bins = mn_length(call, BINS);
  return check_frames(call, a->frames);
}

#define AT(field) offsetof(mn_start_args, field)
static const mn_parameter start_parameters[] = {
    {"clip_base", REALS, AT(clip_base), {FRAMES, MN_BASE_WIDTH}, 0, 0},
    {"clip_joints", REALS, AT(clip_joints), {FRAMES, 2, JOINTS}, 0, 0},
    {"clip_first", INTEGERS, AT(clip_first), {FRAMES}, 0, 0},
    {"clip_last", INTEGERS, AT(clip_last), {FRAMES}, 0, 0},
    {"joint_lower", REALS, AT(lower), {JOINTS}, 0, 0},
    {"joint_upper", REALS, AT(upper), {JOINTS}, 0, 0},
    {"noise", DOUBLES, AT(noise), {13}, 0, 0},
    {"start_at_zero", NUMBER, AT(start_at_zero), {0}, 0, 0},
    {"counters", COUNTERS, AT(counters), {ENVS, MN_COUNTERS}, OUT, 0},
    {"base", REALS, AT(base), {ENVS, MN_BASE_WIDTH}, OUT, 0},
    {"joint_pos", REALS, AT(joint_pos), {ENVS, JOINTS}, OUT, 0},
    {"joint_vel", REALS, AT(joint_vel), {ENVS, JOINTS}, OUT, 0},
    {"cdf", DOUBLES, AT(cdf), {BINS}, OPTIONAL, 0},
    {"stream", INTEGER, AT(stream), {0}, 0, 0},
    {"draw", INTEGER, AT(draw), {0}, 0, 0},
};
#undef AT
MN_FUNCTION(tracking_start_kernel, mn_start_args, tracking_start, start_parameters,
            MN_COUNT(start_parameters), prepare_start)

#define STEP_SIGNATURE                                                                             \
  "clip_pos, clip_quat, clip_lin_vel, clip_ang_vel, clip_joints, clip_last, default_joint_pos, "   \
  "joint_lower, joint_upper, base_site, anchor, base, term_kinds, term_numbers, term_bodies, "     \
  "segment_kinds, segment_noise, rows_layout, max_steps, counters, reward, values, errors, "       \
  "flags, policy_obs, critic_obs, stream, body_pos, body_quat, body_lin_vel, body_ang_vel, "       \
  "joint_pos, joint_vel, action, previous_action, contact_forces, env_ids"

PyMethodDef mn_tracking_methods[] = {
    MN_METHOD(tracking_step_kernel, STEP_SIGNATURE, "Score, advance and observe."),
    MN_METHOD(tracking_observe_kernel, STEP_SIGNATURE, "Write only the observations."),
    MN_METHOD(tracking_start_kernel,
              "clip_base, clip_joints, clip_first, clip_last, joint_lower, joint_upper, noise, "
              "start_at_zero, counters, base, joint_pos, joint_vel, cdf, stream, draw",
              "Choose start frames, and write their states with noise."),
    {0},
};
