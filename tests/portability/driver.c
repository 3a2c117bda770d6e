// Runs the best variant of this CPU against the float64 variant, with no Python, so that it can be
// cross-compiled and emulated. Prints the variant's name; exits 1 on a mismatch.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "action/args.h"
#include "frames/args.h"
#include "rewards/args.h"
#include "runtime/dispatch.h"
#include "runtime/random.h"

enum { ENVS = 11, MAX_OUTPUTS = 64 };

// Both passes draw the same numbers, and store them as float or as double.
static mn_dtype dtype;
static uint64_t draws;
static struct {
  mn_array array;
  ptrdiff_t width;
} outputs[2][MAX_OUTPUTS];
static int output_count;

static double get(mn_array array, ptrdiff_t env, ptrdiff_t i) {
  return array.dtype == MN_FLOAT64 ? ((double *)row(array, env))[i] : ((float *)row(array, env))[i];
}

// With `unit`, each four numbers are a unit quaternion, tilted too little to make its yaw singular.
static mn_array floats(ptrdiff_t width, bool unit) {
  const ptrdiff_t size = dtype == MN_FLOAT64 ? 8 : 4;
  const mn_array array = {calloc(ENVS * (size_t)width, (size_t)size), width * size, size, dtype};
  for (ptrdiff_t i = 0; i < ENVS * width; i += 4) {
    double v[4];
    for (int k = 0; k < 4; k++) {
      v[k] = (2 * uniform(draws++, 0) - 1) * (unit && (k == 1 || k == 2) ? 0.1 : 1);
    }
    v[0] += unit ? copysign(0.3, v[0]) : 0;
    const double length = unit ? sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + v[3] * v[3]) : 1;
    for (int k = 0; k < 4 && i + k < ENVS * width; k++) {
      if (dtype == MN_FLOAT64) {
        ((double *)array.data)[i + k] = (float)(v[k] / length);
      } else {
        ((float *)array.data)[i + k] = (float)(v[k] / length);
      }
    }
  }
  return array;
}

static mn_array output(ptrdiff_t width) {
  outputs[dtype][output_count].width = width;
  return outputs[dtype][output_count++].array = floats(width, false);
}

static mn_body_arrays bodies_of(ptrdiff_t n) {
  mn_body_arrays result;
  result.pos = floats(3 * n, false);
  result.quat = floats(4 * n, true);
  result.lin_vel = floats(3 * n, false);
  result.ang_vel = floats(3 * n, false);
  return result;
}

static void run(mn_kernel_id kernel, const void *args) {
  mn_variant_for(dtype)->kernels[kernel](args, 0, ENVS);
}

static void run_all(ptrdiff_t n) {
  const mn_body_arrays motion = bodies_of(n);
  const mn_body_arrays robot = bodies_of(n);
  ptrdiff_t ids[2][64] = {{0}};
  for (ptrdiff_t k = 0; k < n; k++) {
    ids[1][k] = k;
    ids[0][k] = n - 1 - k;
  }
  for (int consecutive = 0; consecutive < 2; consecutive++) {
    const mn_subset subset = {ids[consecutive], n, consecutive};
    run(MN_KERNEL_vector_reward,
        &(mn_body_reward_args){motion.pos, robot.pos, output(1), subset, 0.9, n});
    run(MN_KERNEL_orientation_reward,
        &(mn_body_reward_args){motion.quat, robot.quat, output(1), subset, 1.5, n});
    mn_copy_bodies_args copy = {.source = robot, .bodies = subset};
    copy.out = (mn_body_arrays){output(3 * n), output(4 * n), output(3 * n), output(3 * n)};
    run(MN_KERNEL_copy_bodies, &copy);

    int64_t delays[ENVS] = {0, 1, 2, 2, 1};
    mn_action_args action = {.actions = motion.pos,
                             .delays = {(char *)delays, 8, 0, MN_INT64},
                             .scales = robot.pos,
                             .defaults = robot.quat,
                             .columns = subset,
                             .raw_lower = -0.5,
                             .raw_upper = 0.7,
                             .slot = 1,
                             .width = 3,
                             .count = n};
    action.scales.stride = action.defaults.stride = action.scales.spacing;
    action.queue = output(3 * n);
    action.out = output(n);
    run(MN_KERNEL_joint_position, &action);
  }
  run(MN_KERNEL_relative_state,
      &(mn_relative_state_args){motion.pos, motion.pos, motion.quat, robot.pos, robot.quat,
                                output(3 * n), output(4 * n), output(3), output(6), output(3 * n),
                                output(6 * n), n / 2, n});
  run(MN_KERNEL_object_state, &(mn_object_state_args){robot.pos, robot.quat, motion.pos,
                                                      motion.quat, motion.lin_vel, output(12)});
  mn_metrics_args metrics = {
      motion,         robot,         motion.pos, motion.quat, motion.pos, robot.pos,
      motion.lin_vel, robot.lin_vel, {{0}},      n / 2,       n,          n};
  for (int i = 0; i < MN_METRICS; i++) {
    metrics.errors[i] = output(1);
  }
  run(MN_KERNEL_motion_metrics, &metrics);
}

int main(void) {
  mn_select_variant(NULL);
  for (ptrdiff_t n = 1; n <= 19; n++) {
    for (dtype = MN_FLOAT32; dtype <= MN_FLOAT64; dtype++) {
      draws = output_count = 0;
      run_all(n);
    }
    for (int k = 0; k < output_count; k++) {
      for (ptrdiff_t i = 0; i < ENVS * outputs[0][k].width; i++) {
        const double got = get(outputs[0][k].array, 0, i);
        const double expected = get(outputs[1][k].array, 0, i);
        if (!(fabs(got - expected) <= 2e-6 + 3e-6 * fabs(expected))) {
          printf("size %td, output %d, element %td: %.9g, not %.9g\n", n, k, i, got, expected);
          return 1;
        }
      }
    }
  }
  puts(mn_variant_for(MN_FLOAT32)->name);
  return 0;
}
