// Arithmetic along a run, whatever its numbers stand for.
#ifndef MN_OPS_ARITHMETIC_H
#define MN_OPS_ARITHMETIC_H

#include "program/operand.h"
#include "rewards/errors.h"

typedef vec (*formula)(vec x, vec y);

// out = f(x, y). A run of one number takes an env in each lane. A long one ends with a vector that
// overlaps the one before, which costs less than a partial one.
MN_INLINE void set_each(const batch *b, operand out, formula f, operand x, operand y) {
  const ptrdiff_t count = out.count;
  if (count == 1) {
    set_values(b, out, f(values_of(x), values_of(y)));
    return;
  }
  if (count < LANES) {
    const span all = {.n = count};
    FOR_EACH_LANE(lane, b) {
      prefetch_next_block(out, lane, 0, 1);
      set_span(out, lane, all, f(span_of(x, lane, all), span_of(y, lane, all)));
    }
    return;
  }
  const ptrdiff_t last = count - LANES;
  FOR_EACH_LANE(lane, b) {
    real *to = at(out, lane);
    const real *xs = at(x, lane);
    const real *ys = at(y, lane);
    const mn_array next = {.data = (char *)to, .stride = out.ahead};
    for (ptrdiff_t i = 0; i < last; i += LANES) {
      prefetch_line(next, 1, i);
      store(to + i, f(load(xs + i), load(ys + i)));
    }
    prefetch_line(next, 1, last);
    store(to + last, f(load(xs + last), load(ys + last)));
  }
}

// Defines an operation on each number, from an expression of x and y.
#define ON_EACH(name, first, second, ...)                                                          \
  MN_INLINE vec name##_formula(vec x, vec y) { return (__VA_ARGS__); }                             \
  OPERATION(name) { set_each(b, o.out, name##_formula, o.first, o.second); }

ON_EACH(add, a, b, x + y)
ON_EACH(subtract, a, b, x - y)
ON_EACH(multiply, a, b, (x * y))
ON_EACH(at_most, values, limit, at_most(x, y))
ON_EACH(at_least, values, limit, at_least(x, y))

MN_INLINE vec copy_formula(vec x, __attribute__((unused)) vec y) { return x; }

MN_INLINE void copy_short_runs(const batch *b, copy_operands o, size_t count) {
  FOR_EACH_LANE(lane, b) {
    prefetch_next_block(o.values, lane, 0, 1);
    prefetch_next_block(o.out, lane, 0, 1);
    memcpy(at(o.out, lane), at(o.values, lane), count * sizeof(real));
  }
}

// A vector or a quaternion is one or two moves, when its length is a constant.
OPERATION(copy) {
  if (o.out.count == 3) {
    copy_short_runs(b, o, 3);
  } else if (o.out.count == 4) {
    copy_short_runs(b, o, 4);
  } else {
    set_each(b, o.out, copy_formula, o.values, o.values);
  }
}

OPERATION(scale) {
  FOR_EACH_SPAN(
      items, o.out.count, FOR_EACH_LANE(lane, b) {
        set_span(o.out, lane, items, span_of(o.values, lane, items) * *floats_at(o.factor, lane));
      });
}

// Meant for what happens to few envs.
OPERATION(clear_where) {
  if (!any_lane((mask)(values_of(o.when) != 0))) {
    return;
  }
  FOR_EACH_LANE(lane, b) {
    if (is_true(o.when, lane)) {
      memset(at(o.out, lane), 0, (size_t)o.out.count * sizeof(real));
    }
  }
}

// Each env's sum of squares, or 0 where that is under 1e12. Nearly always all are, and a sum over
// the whole block shows it for less.
OPERATION(large_squares) {
  const real large = 1e12F;
  vec whole = splat(0);
  if (is_one_run(o.values)) {
    whole = squares(floats_at(o.values, 0), LANES * (ptrdiff_t)o.values.count);
  } else {
    FOR_EACH_LANE(lane, b) { whole += squares(floats_at(o.values, lane), o.values.count); }
  }
  if (!any_lane(~(mask)(whole < large / (2 * LANES)))) {
    set_values(b, o.out, splat(0));
    return;
  }
  vec parts[LANES];
  FOR_EACH_LANE(lane, b) { parts[lane] = squares(floats_at(o.values, lane), o.values.count); }
  const vec sums = reduce_each(SUM, parts, b->count);
  set_values(b, o.out, keep(~(mask)(sums < large), sums));
}

#endif
