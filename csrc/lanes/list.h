// The lane instructions. Each works on registers, which hold one number for each env of a tile.
//
// A formula gives its name, what it sees of its operands, the type of its result, the count and the
// types of its operands a to e, and an expression. It sees VECTORS of floats, WIDES with half as
// many lanes, a mask's BITS, or one number for each of the ENVS. A COSTLY formula leaves out the
// vectors that hold no active env. A CHOSEN one gives its last operand where its first is not set.
//
// A MASK has a bit for each env, which a comparison takes from its result's sign. An I64 also
// serves as a uint64; where the two differ, there is an instruction for each. It holds a narrower
// integer with its value. A `fast_` function is our polynomial, and its namesake is the C
// library's. `min` and `max` are Python's, which keep `a` unless `b` is beyond it.
//
// The other instructions list their operands as in ops/list.h, with five more kinds: a REGISTER is
// read, a RESULT is written, a SOURCE is read and may overlap the output, a WINDOW is moved, and a
// TARGET is an instruction to go to.
// NOLINTBEGIN
// clang-format off

// the same for both float types
#define ON_FLOATS(name, arity, in_float32, in_float64) \
  FORMULA(name##_float32, VECTORS, F32, arity, F32_##arity, in_float32) \
  FORMULA(name##_float64, WIDES, F64, arity, F64_##arity, in_float64)
#define F32_1 (F32)
#define F32_2 (F32, F32)
#define F32_3 (F32, F32, F32)
#define F32_4 (F32, F32, F32, F32)
#define F32_5 (F32, F32, F32, F32, F32)
#define F64_1 (F64)
#define F64_2 (F64, F64)
#define F64_3 (F64, F64, F64)
#define F64_4 (F64, F64, F64, F64)
#define F64_5 (F64, F64, F64, F64, F64)
#define ALIKE(name, arity, formula) ON_FLOATS(name, arity, formula, formula)
ALIKE(move, 1, a) ALIKE(negate, 1, -a)
ALIKE(add, 2, a + b) ALIKE(subtract, 2, a - b) ALIKE(multiply, 2, a * b) ALIKE(divide, 2, a / b)
ON_FLOATS(abs, 1, vec_abs(a), wide_abs(a))
ON_FLOATS(sqrt, 1, vec_sqrt(a), wide_sqrt(a))
ON_FLOATS(min, 2, at_most(a, b), wide_at_most(a, b))
ON_FLOATS(max, 2, at_least(a, b), wide_at_least(a, b))
ON_FLOATS(copysign, 2, with_sign_of(b, vec_abs(a)), wide_copysign(a, b))
ON_FLOATS(floor, 1, vec_floor(a), wide_floor(a))
ON_FLOATS(ceil, 1, vec_ceil(a), wide_ceil(a))
ON_FLOATS(trunc, 1, vec_trunc(a), wide_trunc(a))
ON_FLOATS(rint, 1, vec_rint(a), wide_rint(a))
FORMULA(select_float32, CHOSEN_VECTORS, F32, 3, (MASK, F32, F32), by_bits(a.bits, a.first, b, c))
FORMULA(select_float64, CHOSEN_WIDES, F64, 3, (MASK, F64, F64), wide_by_bits(a.bits, a.first, b, c))
#define COMPARISON(name, formula) \
  FORMULA(name##_float32, VECTORS, MASK, 2, F32_2, formula) FORMULA(name##_float64, WIDES, MASK, 2, F64_2, formula)
COMPARISON(less, a < b) COMPARISON(less_equal, a <= b) COMPARISON(equal, a == b)
FORMULA(isfinite_float32, VECTORS, MASK, 1, F32_1, vec_abs(a) <= FLT_MAX)
FORMULA(isfinite_float64, WIDES, MASK, 1, F64_1, wide_abs(a) <= DBL_MAX)

// two or more steps in one instruction, each with its own rounding
ALIKE(add_product, 3, a + b * c) ALIKE(subtract_product, 3, a - b * c) ALIKE(product_minus, 3, b * c - a)
ALIKE(product_sum, 4, a * b + c * d) ALIKE(product_difference, 4, a * b - c * d)
ALIKE(add_product_sum, 5, a + b * c + d * e) ALIKE(add_product_difference, 5, a + b * c - d * e)
ALIKE(subtract_product_sum, 5, a - b * c - d * e) ALIKE(subtract_product_difference, 5, a - b * c + d * e)
ALIKE(squared_gap, 2, (a - b) * (a - b))
FORMULA(add_widened_float32, WIDES, F64, 2, (F64, F32), a + widened(b))
FORMULA(subtract_widened_float32, WIDES, F64, 2, (F64, F32), a - widened(b))
FORMULA(multiply_widened_float32, WIDES, F64, 2, (F64, F32), a * widened(b))

// the same without rounding the products
#define FUSED(name, arity, ...) FORMULA(fused_##name##_float32, VECTORS, F32, arity, F32_##arity, __VA_ARGS__)
FUSED(add_product, 3, mul_add(b, c, a))
FUSED(subtract_product, 3, mul_sub(b, c, a))
FUSED(product_minus, 3, mul_add(b, c, -a))
FUSED(product_sum, 4, mul_add(c, d, a * b))
FUSED(product_difference, 4, mul_sub(c, d, a * b))
FUSED(add_product_sum, 5, mul_add(d, e, mul_add(b, c, a)))
FUSED(add_product_difference, 5, mul_sub(d, e, mul_add(b, c, a)))
FUSED(subtract_product_sum, 5, mul_sub(d, e, mul_sub(b, c, a)))
FUSED(subtract_product_difference, 5, mul_add(d, e, mul_sub(b, c, a)))
// The same for a power of two as b, on every instruction set. That has the bits of float64's steps.
FORMULA(add_scaled_float32, VECTORS, F32, 3, F32_3, plus_scaled(a, b, c))

// our polynomials
#define FAST_1(name) FORMULA(fast_##name##_float32, COSTLY_VECTORS, F32, 1, F32_1, vec_##name(a))
FAST_1(exp) FAST_1(sin) FAST_1(cos) FAST_1(asin) FAST_1(acos)
FORMULA(fast_atan2_float32, COSTLY_VECTORS, F32, 2, F32_2, vec_atan2(a, b))
#define WIDE_1(name) FORMULA(fast_##name##_float64, COSTLY_WIDES, F64, 1, F64_1, wide_##name(a))
#define WIDE_2(name) FORMULA(fast_##name##_float64, COSTLY_WIDES, F64, 2, F64_2, wide_##name(a, b))
WIDE_1(exp) WIDE_1(log) WIDE_1(tanh) WIDE_1(sin) WIDE_1(cos) WIDE_1(tan) WIDE_1(asin) WIDE_1(acos) WIDE_1(atan)
WIDE_2(atan2) WIDE_2(pow) WIDE_2(hypot)

// the C library's functions
#define LIBM_1(name) \
  FORMULA(name##_float32, ENVS, F32, 1, F32_1, name##f(a)) FORMULA(name##_float64, ENVS, F64, 1, F64_1, name(a))
#define LIBM_2(name) \
  FORMULA(name##_float32, ENVS, F32, 2, F32_2, name##f(a, b)) FORMULA(name##_float64, ENVS, F64, 2, F64_2, name(a, b))
LIBM_1(exp2) LIBM_1(expm1) LIBM_1(log2) LIBM_1(log10) LIBM_1(log1p)
LIBM_1(tan) LIBM_1(asin) LIBM_1(acos) LIBM_1(atan)
LIBM_1(sinh) LIBM_1(cosh) LIBM_1(tanh) LIBM_1(asinh) LIBM_1(acosh) LIBM_1(atanh) LIBM_1(erf) LIBM_1(erfc)
LIBM_2(atan2) LIBM_2(pow) LIBM_2(hypot)
// Vectors give the library's very bits for these.
#define SAME_BITS(name) \
  FORMULA(name##_float32, COSTLY_WIDES, F32, 1, F32_1, half_##name(a)) FORMULA(name##_float64, ENVS, F64, 1, F64_1, name(a))
SAME_BITS(exp) SAME_BITS(log) SAME_BITS(sin) SAME_BITS(cos)
FORMULA(fmod_float32, COSTLY_WIDES, F32, 2, F32_2, narrowed(wide_fmod(widened(a), widened(b))))
FORMULA(fmod_float64, COSTLY_WIDES, F64, 2, F64_2, wide_fmod(a, b))
// b to the integer power a
FORMULA(powi_float32, ENVS, F32, 2, (I64, F32), (float)power_by_squaring(b, a, true))
FORMULA(powi_float64, ENVS, F64, 2, (I64, F64), power_by_squaring(b, a, false))

// integers, which wrap
#define ON_WORDS(name, R, ...) FORMULA(name, WIDES, R, 2, (I64, I64), __VA_ARGS__)
FORMULA(move_int64, WIDES, I64, 1, (I64), a)
ON_WORDS(add_int64, I64, a + b) ON_WORDS(subtract_int64, I64, a - b) ON_WORDS(multiply_int64, I64, a * b)
ON_WORDS(and_int64, I64, a & b) ON_WORDS(or_int64, I64, a | b) ON_WORDS(xor_int64, I64, a ^ b)
ON_WORDS(shift_left_int64, I64, where((wide_mask)(b >> 6 == 0), a << (b & 63)))
ON_WORDS(shift_right_int64, I64, arithmetic_shift(a, b))
ON_WORDS(shift_right_uint64, I64, where((wide_mask)(b >> 6 == 0), a >> (b & 63)))
ON_WORDS(less_int64, MASK, (wide_mask)a < (wide_mask)b) ON_WORDS(less_uint64, MASK, a < b)
ON_WORDS(equal_int64, MASK, a == b)
ON_WORDS(min_int64, I64, word_choose((wide_mask)((wide_mask)b < (wide_mask)a), b, a))
ON_WORDS(max_int64, I64, word_choose((wide_mask)((wide_mask)a < (wide_mask)b), b, a))
FORMULA(floor_divide_int64, COSTLY_WIDES, I64, 2, (I64, I64), floor_quotients(a, b))
FORMULA(floor_divide_uint64, ENVS, I64, 2, (I64, I64), b ? a / b : 0)
FORMULA(pow_int64, ENVS, I64, 2, (I64, I64), integer_power(a, b))
FORMULA(select_int64, CHOSEN_WIDES, I64, 3, (MASK, I64, I64), (wide_word)wide_by_bits(a.bits, a.first, (wide)b, (wide)c))
// Index a into an axis of length b, counted from its start; 0 if it is out of range.
ON_WORDS(wrap_index_int64, I64, or_zero_if_outside(from_the_start(a, b), b))
ON_WORDS(bad_index_int64, MASK, is_outside(a + b, b + b))
// SplitMix64's output for the state a: all of it, its top 24 bits, and as a number in [0, 1).
FORMULA(splitmix_uint64, COSTLY_WIDES, I64, 1, (I64), splitmixes(a))
FORMULA(splitmix_top_bits, WIDES, F32, 1, (I64), narrowed(fraction_from(splitmixes(a), 24) * 0x1p24))
FORMULA(splitmix_fraction, COSTLY_WIDES, F64, 1, (I64), fraction_from(splitmixes(a), 52))

// masks
FORMULA(move_bool, BITS, MASK, 1, (MASK), a)
FORMULA(not_bool, BITS, MASK, 1, (MASK), ~a)
FORMULA(and_bool, BITS, MASK, 2, (MASK, MASK), a & b)
FORMULA(or_bool, BITS, MASK, 2, (MASK, MASK), a | b)
FORMULA(xor_bool, BITS, MASK, 2, (MASK, MASK), a ^ b)
FORMULA(select_bool, BITS, MASK, 3, (MASK, MASK, MASK), (a & b) | (~a & c))

// conversions
#define CONVERSION(name, R, A, ...) FORMULA(name, WIDES, R, 1, (A), __VA_ARGS__)
CONVERSION(float32_from_float64, F32, F64, narrowed(a))
CONVERSION(float32_from_int64, F32, I64, __builtin_convertvector((wide_mask)a, half_vec))
CONVERSION(float64_from_float32, F64, F32, widened(a))
CONVERSION(float64_from_int64, F64, I64, wide_from_integers((wide_mask)a))
FORMULA(float32_from_uint64, ENVS, F32, 1, (I64), (float)a)
FORMULA(float64_from_uint64, ENVS, F64, 1, (I64), (double)a)
FORMULA(int64_from_float64, WIDES, I64, 1, F64_1, (wide_word)truncated(a))
FORMULA(uint64_from_float64, COSTLY_WIDES, I64, 1, F64_1, truncated_unsigned(a))
FORMULA(int32_from_float64, COSTLY_WIDES, I64, 1, F64_1, truncated_to_int32(a))
CONVERSION(int8_from_int64, I64, I64, ((a & 0xFFU) ^ 0x80U) - 0x80U)
CONVERSION(int16_from_int64, I64, I64, ((a & 0xFFFFU) ^ 0x8000U) - 0x8000U)
CONVERSION(int32_from_int64, I64, I64, ((a & 0xFFFFFFFFU) ^ 0x80000000U) - 0x80000000U)
CONVERSION(uint8_from_int64, I64, I64, a & 0xFFU)
CONVERSION(uint16_from_int64, I64, I64, a & 0xFFFFU)
CONVERSION(uint32_from_int64, I64, I64, a & 0xFFFFFFFFU)

// memory.h, rows.h and moves.h
#define IN_MEMORY(type, TYPE, IN_REGISTER) \
  LANE_OP(load_##type, RESULT(out, IN_REGISTER) IN(values, TYPE, 1, FIXED)) \
  LANE_OP(store_##type, UPDATE(out, TYPE, 1, FIXED) REGISTER(when, MASK) REGISTER(a, IN_REGISTER)) \
  LANE_OP(move_run_##type, UPDATE(out, TYPE, 1, EACH) REGISTER(when, MASK) SOURCE(values, TYPE))
IN_MEMORY(float32, FLOATS, F32) IN_MEMORY(float64, DOUBLES, F64) IN_MEMORY(bool, BOOLS, MASK)
IN_MEMORY(int8, INT8S, I64) IN_MEMORY(int16, INT16S, I64) IN_MEMORY(int32, INT32S, I64) IN_MEMORY(int64, INTEGERS, I64)
IN_MEMORY(uint8, UINT8S, I64) IN_MEMORY(uint16, UINT16S, I64) IN_MEMORY(uint32, UINT32S, I64) IN_MEMORY(uint64, WORDS, I64)
#define FROM_COLUMNS(type, TYPE, R) \
  LANE_OP(load2_##type, RESULT(a, R) RESULT(b, R) IN(values, TYPE, 2, FIXED)) \
  LANE_OP(load3_##type, RESULT(a, R) RESULT(b, R) RESULT(c, R) IN(values, TYPE, 3, FIXED)) \
  LANE_OP(load4_##type, RESULT(a, R) RESULT(b, R) RESULT(c, R) RESULT(d, R) IN(values, TYPE, 4, FIXED))
FROM_COLUMNS(float32, FLOATS, F32) FROM_COLUMNS(float64, DOUBLES, F64) FROM_COLUMNS(int64, INTEGERS, I64)
#define TO_COLUMNS(type, TYPE, R) \
  LANE_OP(store2_##type, UPDATE(out, TYPE, 2, FIXED) REGISTER(when, MASK) REGISTER(a, R) REGISTER(b, R)) \
  LANE_OP(store3_##type, UPDATE(out, TYPE, 3, FIXED) REGISTER(when, MASK) REGISTER(a, R) REGISTER(b, R) REGISTER(c, R)) \
  LANE_OP(store4_##type, UPDATE(out, TYPE, 4, FIXED) REGISTER(when, MASK) REGISTER(a, R) REGISTER(b, R) REGISTER(c, R) \
          REGISTER(d, R)) \
  LANE_OP(pick_##type, UPDATE(out, TYPE, 1, EACH) REGISTER(when, MASK) IN(values, TYPE, 1, ANY) \
          SETTING(columns, INTEGERS, 1, EACH))
TO_COLUMNS(float32, FLOATS, F32) TO_COLUMNS(float64, DOUBLES, F64)

// windows.h
LANE_OP(locate, WINDOW(window) REGISTER(row, I64) REGISTER(column, I64))
LANE_OP(shift, WINDOW(window) REGISTER(row, I64) REGISTER(column, I64))
LANE_OP(row_number, RESULT(out, I64))

// control.h
LANE_OP(end_setup, )
LANE_OP(skip_unless_any, REGISTER(when, MASK) TARGET(end))
LANE_OP(begin_loop, )
LANE_OP(repeat_while_any, REGISTER(when, MASK) TARGET(start))
LANE_OP(end_region, )
LANE_OP(fail_where, REGISTER(when, MASK) REGISTER(value, I64))
LANE_OP(fail_unless_huge, REGISTER(when, MASK) REGISTER(value, I64))

// The file that includes the list defines these, for one use.
#undef LANE_OP
#undef FORMULA
    // clang-format on
    // NOLINTEND
