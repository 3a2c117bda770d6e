// What an array operation sees: a block of envs, and for each operand where every env's run lies.
#ifndef MN_PROGRAM_OPERAND_H
#define MN_PROGRAM_OPERAND_H

#include "program/program.h"
#include "simd/quaternion.h"

// Each lane's row in the slots of one scope.
typedef struct {
  block rows;
  bool whole; // LANES rows, one after another
} lane_rows;

typedef struct {
  ptrdiff_t count; // of envs
  ptrdiff_t frame_count;
  lane_rows *frames;
} batch;

typedef struct {
  char *data;
  ptrdiff_t stride;
  const lane_rows *lanes;
  int32_t count;
  int32_t ahead;    // bytes to the row that is worth prefetching, or 0
  bool is_register; // one float of scratch, so that the block's are one vector
} operand;
_Static_assert(sizeof(operand) <= MN_OPERAND_SIZE, "the workspace has too little room");

#define IN(name, type, length, axis) operand name;
#define OUT IN
#define UPDATE IN
#define SETTING IN
#define FRAME(name) operand name;
#define OP(name, operands)                                                                         \
  typedef struct {                                                                                 \
    operands                                                                                       \
  } name##_operands;
#include "ops/list.h"
#undef OP
#undef IN
#undef OUT
#undef UPDATE
#undef SETTING
#undef FRAME

// Starts the definition of a listed operation, which gets the block as `b` and its operands as `o`.
#define OPERATION(name)                                                                            \
  MN_INLINE void op_##name(__attribute__((unused)) batch *b, const name##_operands o)

#define FOR_EACH_LANE(lane, b)                                                                     \
  for (ptrdiff_t lane = 0, lanes_ = (b)->count; (lane) < lanes_; (lane)++)

MN_INLINE void *at(operand o, ptrdiff_t lane) {
  return o.data + o.lanes->rows.index[lane] * o.stride;
}

MN_INLINE real *floats_at(operand o, ptrdiff_t lane) { return at(o, lane); }

MN_INLINE int64_t *integer_at(operand o, ptrdiff_t lane) { return at(o, lane); }

MN_INLINE uint64_t *word_at(operand o, ptrdiff_t lane) { return at(o, lane); }

MN_INLINE const real *float_setting(operand o) { return (const void *)o.data; }

MN_INLINE const double *double_setting(operand o) { return (const void *)o.data; }

// Another thread may be rewriting it, so it is loaded once.
MN_INLINE int64_t integer_setting(operand o) {
  return *(const volatile int64_t *)(const void *)o.data;
}

// Whether the block's runs lie end to end.
MN_INLINE bool is_one_run(operand o) {
  return o.lanes->whole && o.stride == o.count * (ptrdiff_t)sizeof(real);
}

// Asks for `count` numbers from `first` on in the next block's row of this lane.
MN_INLINE void prefetch_next_block(operand o, ptrdiff_t lane, ptrdiff_t first, ptrdiff_t count) {
  prefetch((mn_array){.data = at(o, lane), .stride = o.ahead}, 1, first, count);
}

// The functions below put an env in each lane.

static __attribute__((noinline)) vec gather_values(const char *data, ptrdiff_t stride,
                                                   const lane_rows *lanes) {
  vec values = {0};
  for (int lane = 0; lane < LANES; lane++) {
    values[lane] = *element_at(data, lanes->rows.index[lane], stride);
  }
  return values;
}

MN_INLINE vec values_of(operand o) {
  if (__builtin_expect(o.is_register, true)) {
    return load((const void *)o.data);
  }
  if (o.stride == sizeof(real) && o.lanes->whole) {
    return load(at(o, 0));
  }
  return o.stride ? gather_values(o.data, o.stride, o.lanes) : splat(*float_setting(o));
}

MN_INLINE void set_values(const batch *b, operand o, vec values) {
  if (o.is_register) {
    store((void *)o.data, values);
    return;
  }
  if (o.stride == sizeof(real) && o.lanes->whole) {
    // the next block begins in the line that this one ends in
    prefetch_next_block(o, 0, MN_MAX_LANES, 1);
    store(at(o, 0), values);
    return;
  }
  FOR_EACH_LANE(lane, b) { *floats_at(o, lane) = values[lane]; }
}

MN_INLINE bool is_true(operand o, ptrdiff_t lane) { return *floats_at(o, lane) != 0; }

static __attribute__((noinline)) vec3 vectors_of(operand o) {
  if (o.stride == 3 * sizeof(real) && o.lanes->whole) {
    return load3(at(o, 0), LANES);
  }
  return gather3(o.data, o.lanes->rows.index, o.stride, LANES);
}

static __attribute__((noinline)) quat quaternions_of(operand o) {
  return gather4(o.data, o.lanes->rows.index, o.stride, LANES);
}

// `packed` holds `width` numbers for each lane.
MN_INLINE void set_rows(const batch *b, operand o, const real *packed, ptrdiff_t width) {
  FOR_EACH_LANE(lane, b) {
    prefetch_next_block(o, lane, 0, 1);
    memcpy(at(o, lane), packed + lane * width, (size_t)width * sizeof(real));
  }
}

MN_INLINE void set_quaternions(const batch *b, operand o, quat quaternions) {
  real packed[4 * LANES];
  store4(packed, quaternions, LANES);
  set_rows(b, o, packed, 4);
}

MN_INLINE void set_vectors(const batch *b, operand o, vec3 vectors) {
  if (o.stride == 3 * sizeof(real) && o.lanes->whole) {
    store3(at(o, 0), vectors, LANES);
    return;
  }
  real packed[3 * LANES];
  store3(packed, vectors, LANES);
  set_rows(b, o, packed, 3);
}

// Reduces an expression of `lane`, that env's partial results, to one number for each env.
#define SET_REDUCED(b, out, how, lane, ...)                                                        \
  do {                                                                                             \
    vec parts_[LANES];                                                                             \
    FOR_EACH_LANE(lane, b) { parts_[lane] = (__VA_ARGS__); }                                       \
    set_values(b, out, reduce_each(how, parts_, (b)->count));                                      \
  } while (0)

// The functions below put one env's items in the lanes.

MN_INLINE vec span_of(operand o, ptrdiff_t lane, span items) {
  return load_span(floats_at(o, lane), items);
}

MN_INLINE void set_span(operand o, ptrdiff_t lane, span items, vec values) {
  store_n(floats_at(o, lane) + items.first, values, items.n);
}

MN_INLINE vec3 vector_span(operand o, ptrdiff_t lane, span items) {
  return load3(floats_at(o, lane) + 3 * items.first, items.n);
}

MN_INLINE quat quaternion_span(operand o, ptrdiff_t lane, span items) {
  return load4(floats_at(o, lane) + 4 * items.first, items.n);
}

#endif
