// What the terms measure, for one env, vectorised across its bodies or joints. A function returns
// partial results in its lanes; the caller reduces them, alone or with those of other envs.
#ifndef MN_REWARDS_ERRORS_H
#define MN_REWARDS_ERRORS_H

#include "simd/quaternion.h"

MN_INLINE vec add_squared_difference(vec sum, vec a, vec b) {
  const vec difference = a - b;
  return mul_add(difference, difference, sum);
}

MN_INLINE vec squares(const real *values, ptrdiff_t count) {
  // several sums, so that a long run does not wait on one
  vec sums[4] = {{0}, {0}, {0}, {0}};
  ptrdiff_t i = 0;
  for (; i + 4 * (ptrdiff_t)LANES <= count; i += 4 * (ptrdiff_t)LANES) {
    for (ptrdiff_t k = 0; k < 4; k++) {
      const vec x = load(values + i + k * LANES);
      sums[k] = mul_add(x, x, sums[k]);
    }
  }
  for (; i < count; i += LANES) {
    const vec x = load_n(values + i, count - i);
    sums[0] = mul_add(x, x, sums[0]);
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

MN_INLINE vec squared_differences(const real *a, const real *b, ptrdiff_t count) {
  const ptrdiff_t last = last_vector(count);
  vec sum = splat(0);
  for (ptrdiff_t i = 0; i < last; i += LANES) {
    sum = add_squared_difference(sum, load(a + i), load(b + i));
  }
  return add_squared_difference(sum, load_n(a + last, count - last),
                                load_n(b + last, count - last));
}

MN_INLINE vec weighted_squared_differences(const real *a, const real *b, const real *weights,
                                           ptrdiff_t count) {
  vec sum = splat(0);
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const vec difference = load_n(a + i, count - i) - load_n(b + i, count - i);
    sum = mul_add(difference * difference, load_n(weights + i, count - i), sum);
  }
  return sum;
}

// Each value as often as its count says. One that is not counted may be NaN.
MN_INLINE vec counted(vec values, vec counts) { return keep((mask)(counts > 0), values * counts); }

MN_INLINE vec counted_squared_differences(const real *a, const real *b, const real *counts,
                                          ptrdiff_t count) {
  vec sum = splat(0);
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const vec difference = load_n(a + i, count - i) - load_n(b + i, count - i);
    sum += counted(difference * difference, load(counts + i));
  }
  return sum;
}

MN_INLINE vec squared_distances(const real *reference, const real *actual, mn_subset bodies) {
  if (bodies.consecutive) {
    const ptrdiff_t first = 3 * bodies.ids[0];
    return squared_differences(reference + first, actual + first, 3 * bodies.count);
  }
  vec sum = splat(0);
  for (ptrdiff_t k = 0; k < bodies.count; k += LANES) {
    const ptrdiff_t n = smaller(bodies.count - k, LANES);
    const vec3 a = gather3(reference, bodies.ids + k, 3 * sizeof(real), n);
    const vec3 b = gather3(actual, bodies.ids + k, 3 * sizeof(real), n);
    sum += keep_first(distance_squared(a, b), n);
  }
  return sum;
}

MN_INLINE quat load_orientations(const real *source, mn_subset bodies, span chosen) {
  return bodies.consecutive
             ? load4(source + 4 * (bodies.ids[0] + chosen.first), chosen.n)
             : gather4(source, bodies.ids + chosen.first, 4 * sizeof(real), chosen.n);
}

// Which angle between two quaternions to take. It is squared, unless `root` is set.
typedef struct {
  angle_form form;
  bool xyzw, root;
} angle_measure;

// The bodies to compare in the rows of two arrays. `counts` is NULL to take each once.
typedef struct {
  mn_array reference, actual;
  mn_subset bodies;
  const real *counts;
} body_pairs;

// The angles of `vectors` times LANES pairs of packed quaternions. No lane is spare,
// however many bodies an env has.
MN_INLINE void angles_of_run(const real *reference, const real *actual, ptrdiff_t vectors,
                             angle_measure how, vec *angles) {
  const ptrdiff_t step = 4 * (ptrdiff_t)LANES;
  half_angle halves[MOST_BLOCK_VECTORS];
  for (ptrdiff_t i = 0; i < vectors; i++) {
    prefetch_run(reference, (i + vectors) * step, step);
    prefetch_run(actual, (i + vectors) * step, step);
    halves[i] = half_angle_between(in_order(how.xyzw, load4_shuffled(reference + i * step)),
                                   in_order(how.xyzw, load4_shuffled(actual + i * step)), how.form);
  }
  whole_angles_squared(halves, vectors, angles);
  for (ptrdiff_t i = 0; i < vectors; i++) {
    angles[i] = unshuffled(how.root ? vec_sqrt(angles[i]) : angles[i]);
  }
}

// `counts` is NULL to take each body once.
MN_INLINE vec to_add(vec values, const real *counts, span chosen) {
  return counts ? counted(values, drop_repeated(load(counts + chosen.first), chosen))
                : keep_new(values, chosen);
}

// Partial sums for each of LANES envs, from a flat run of their bodies' values.
MN_INLINE void sum_each_env(const vec *run, ptrdiff_t bodies, const real *counts, vec sums[LANES]) {
  clear_parts(sums);
  FOR_EACH_SPAN(chosen, bodies, {
    _Pragma("GCC unroll 16") for (ptrdiff_t lane = 0; lane < LANES; lane++) {
      sums[lane] += to_add(load_span((const real *)run + lane * bodies, chosen), counts, chosen);
    }
  });
}

// For n envs from `first` on, partial sums of their bodies' angles. Both paths add in one order,
// for equal bits.
MN_INLINE void angles_of_each(body_pairs pairs, ptrdiff_t first, ptrdiff_t n, angle_measure how,
                              vec *sums) {
  const mn_array reference = pairs.reference;
  const mn_array actual = pairs.actual;
  const mn_subset bodies = pairs.bodies;
  if (bodies.consecutive && is_flat_run(reference, n, 4, bodies.count) &&
      is_flat_run(actual, n, 4, bodies.count)) {
    const ptrdiff_t start = 4 * bodies.ids[0];
    vec angles[MOST_BLOCK_VECTORS];
    angles_of_run((const real *)row(reference, first) + start,
                  (const real *)row(actual, first) + start, bodies.count, how, angles);
    sum_each_env(angles, bodies.count, pairs.counts, sums);
    return;
  }
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    sums[lane] = splat(0);
  }
  FOR_EACH_SPAN(chosen, bodies.count, {
    half_angle halves[LANES];
    vec squares[LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      prefetch(reference, first + lane + ENVS_AHEAD, 4 * chosen.first, 4 * chosen.n);
      prefetch(actual, first + lane + ENVS_AHEAD, 4 * chosen.first, 4 * chosen.n);
      halves[lane] = half_angle_between(
          in_order(how.xyzw, load_orientations(row(reference, first + lane), bodies, chosen)),
          in_order(how.xyzw, load_orientations(row(actual, first + lane), bodies, chosen)),
          how.form);
    }
    whole_angles_squared(halves, n, squares);
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      sums[lane] +=
          to_add(how.root ? vec_sqrt(squares[lane]) : squares[lane], pairs.counts, chosen);
    }
  });
}

// Every body, in order.
MN_INLINE mn_subset all_bodies(ptrdiff_t count) {
  static const ptrdiff_t first = 0;
  return (mn_subset){&first, count, true};
}

// -1 / (count std^2), kept finite and nonzero so that 0 and infinity still give 1 and 0.
MN_INLINE real exponent_scale(ptrdiff_t count, double std) {
  const double scale = 1 / ((double)count * std * std);
  if (count == 0) {
    return (real)NAN;
  }
  return scale > REAL_MAX ? -REAL_MAX : scale < REAL_MIN ? -REAL_MIN : (real)-scale;
}

MN_INLINE vec tracking_reward(vec squared_error, real scale) {
  return exp_nonpositive(squared_error * scale);
}

// How far each joint is beyond the middle `soft` share of its range.
MN_INLINE vec beyond_soft_limit(vec x, vec low, vec high, real soft) {
  const vec half_range = (high - low) * (real)0.5;
  // a joint with an open range has no middle, and nothing to exceed
  const vec middle = keep(~(mask)(half_range > REAL_MAX), (low + high) * (real)0.5);
  return at_least(vec_abs(x - middle) - half_range * soft, splat(0));
}

MN_INLINE vec soft_limit_excess(const real *position, const real *lower, const real *upper,
                                real soft, ptrdiff_t count) {
  vec sum = splat(0);
  FOR_EACH_SPAN(joints, count, {
    const vec excess = beyond_soft_limit(load_span(position, joints), load_span(lower, joints),
                                         load_span(upper, joints), soft);
    sum += drop_repeated(excess, joints);
  });
  return sum;
}

MN_INLINE vec infinite_unless_finite(vec input, vec result) {
  return choose((mask)(vec_abs(input) <= REAL_MAX), result, splat((real)INFINITY));
}

// The largest distance outside the joint limits; infinite for a position that is not finite.
MN_INLINE vec hard_limit_excess(const real *position, const real *lower, const real *upper,
                                ptrdiff_t count) {
  const vec zero = splat(0);
  vec largest = zero;
  FOR_EACH_SPAN(joints, count, {
    const vec x = load_span(position, joints);
    const vec excess =
        at_least(load_span(lower, joints) - x, zero) + at_least(x - load_span(upper, joints), zero);
    largest = at_least(largest, infinite_unless_finite(x, excess));
  });
  return largest;
}

// The largest magnitude; infinite for a value that is not finite.
MN_INLINE vec largest_magnitudes(const real *values, ptrdiff_t count) {
  vec largest = splat(0);
  FOR_EACH_SPAN(items, count, {
    const vec x = load_span(values, items);
    largest = at_least(largest, infinite_unless_finite(x, vec_abs(x)));
  });
  return largest;
}

// How many forces are longer than the threshold. NaN does not count.
// A force is the first three of `width` numbers.
MN_INLINE vec contacts_above(const real *forces, ptrdiff_t count, ptrdiff_t width, real threshold) {
  const real signed_square = threshold < 0 ? -1 : threshold * threshold;
  // rows of six (a force, then a torque) load as twice as many triples, of which the even count
  const bool paired = width == 6;
  const ptrdiff_t triples = paired ? 2 * count : count;
  const vec ones = keep((mask)((lane_numbers() & (real_bits)paired) == 0), splat(1));
  vec sum = splat(0);
  FOR_EACH_SPAN(items, triples, {
    const vec3 force = width == 3 || paired ? load3(forces + 3 * items.first, items.n)
                                            : gather3(forces, block_at(items.first, count).index,
                                                      width * (ptrdiff_t)sizeof(real), items.n);
    sum += keep_new(keep((mask)(norm_squared(force) > signed_square), ones), items);
  });
  return sum;
}

MN_INLINE vec height_error(vec reference_z, vec actual_z) {
  return vec_abs(reference_z - actual_z);
}

#endif
