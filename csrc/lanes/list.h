// The lane instructions. Each works on registers, which hold one number for each env of a tile.
//
// A formula gives its name, the type of its result, the types of its operands a, b and c, and an
// expression. ON_VECTORS formulas see a vector of each operand, and ON_NUMBERS formulas one number.
// Those of four or five operands are all on float32.
// ON_ENVS is for costly formulas: it leaves out the lanes that hold no env.
//
// A MASK is all ones or all zeros. An I64 also serves as a uint64; where the two differ, there is
// an instruction for each. It holds a narrower integer with its value. A `fast_` function is our
// polynomial, and its namesake is the C library's. `min` and `max` are Python's, which keep `a`
// unless `b` is beyond it.
//
// The other instructions list their operands as in ops/list.h, with four more kinds: a REGISTER is
// read, a RESULT is written, a WINDOW is moved, and a TARGET is an instruction to go to.
// NOLINTBEGIN
// clang-format off

// float32
ON_VECTORS_1(move_float32, F32, F32, a)
ON_VECTORS_1(negate_float32, F32, F32, -a)
ON_VECTORS_1(abs_float32, F32, F32, vec_abs(a))
ON_VECTORS_1(sqrt_float32, F32, F32, vec_sqrt(a))
ON_VECTORS_1(fast_exp_float32, F32, F32, vec_exp(a))
ON_VECTORS_1(fast_sin_float32, F32, F32, vec_sin(a))
ON_VECTORS_1(fast_cos_float32, F32, F32, vec_cos(a))
ON_VECTORS_1(fast_asin_float32, F32, F32, vec_asin(a))
ON_VECTORS_1(fast_acos_float32, F32, F32, vec_acos(a))
ON_VECTORS_2(fast_atan2_float32, F32, F32, F32, vec_atan2(a, b))
ON_VECTORS_2(add_float32, F32, F32, F32, a + b)
ON_VECTORS_2(subtract_float32, F32, F32, F32, a - b)
ON_VECTORS_2(multiply_float32, F32, F32, F32, a * b)
ON_VECTORS_2(divide_float32, F32, F32, F32, a / b)
ON_VECTORS_2(min_float32, F32, F32, F32, at_most(a, b))
ON_VECTORS_2(max_float32, F32, F32, F32, at_least(a, b))
ON_VECTORS_3(fused_add_product_float32, F32, F32, F32, F32, mul_add(b, c, a))
ON_VECTORS_3(fused_subtract_product_float32, F32, F32, F32, F32, mul_sub(b, c, a))
ON_VECTORS_3(fused_product_minus_float32, F32, F32, F32, F32, mul_add(b, c, -a))
ON_VECTORS_4(fused_product_sum_float32, mul_add(c, d, a * b))
ON_VECTORS_4(fused_product_difference_float32, mul_sub(c, d, a * b))
ON_VECTORS_5(fused_add_product_sum_float32, mul_add(d, e, mul_add(b, c, a)))
ON_VECTORS_5(fused_add_product_difference_float32, mul_sub(d, e, mul_add(b, c, a)))
ON_VECTORS_5(fused_subtract_product_sum_float32, mul_sub(d, e, mul_sub(b, c, a)))
ON_VECTORS_5(fused_subtract_product_difference_float32, mul_add(d, e, mul_sub(b, c, a)))
ON_VECTORS_3(select_float32, F32, MASK, F32, F32, choose(a, b, c))
ON_VECTORS_2(less_float32, MASK, F32, F32, (mask)(a < b))
ON_VECTORS_2(less_equal_float32, MASK, F32, F32, (mask)(a <= b))
ON_VECTORS_2(equal_float32, MASK, F32, F32, (mask)(a == b))
ON_VECTORS_1(isfinite_float32, MASK, F32, (mask)(vec_abs(a) <= FLT_MAX))

// float64
ON_NUMBERS_1(move_float64, F64, F64, a)
ON_NUMBERS_1(negate_float64, F64, F64, -a)
ON_NUMBERS_1(abs_float64, F64, F64, fabs(a))
ON_NUMBERS_1(sqrt_float64, F64, F64, sqrt(a))
ON_NUMBERS_2(add_float64, F64, F64, F64, a + b)
ON_NUMBERS_2(subtract_float64, F64, F64, F64, a - b)
ON_NUMBERS_2(multiply_float64, F64, F64, F64, a * b)
ON_NUMBERS_2(divide_float64, F64, F64, F64, a / b)
ON_NUMBERS_2(min_float64, F64, F64, F64, b < a ? b : a)
ON_NUMBERS_2(max_float64, F64, F64, F64, b > a ? b : a)
ON_NUMBERS_3(select_float64, F64, MASK, F64, F64, a ? b : c)
ON_NUMBERS_2(less_float64, MASK, F64, F64, -(a < b))
ON_NUMBERS_2(less_equal_float64, MASK, F64, F64, -(a <= b))
ON_NUMBERS_2(equal_float64, MASK, F64, F64, -(a == b))
ON_NUMBERS_1(isfinite_float64, MASK, F64, -(fabs(a) <= DBL_MAX))

// two or more steps in one instruction, each with its own rounding
#define STEPS_3(name, ...) \
  ON_VECTORS_3(name##_float32, F32, F32, F32, F32, __VA_ARGS__) \
  ON_NUMBERS_3(name##_float64, F64, F64, F64, F64, __VA_ARGS__)
STEPS_3(add_product, a + b * c) STEPS_3(subtract_product, a - b * c) STEPS_3(product_minus, b * c - a)
#undef STEPS_3
ON_VECTORS_4(product_sum_float32, a * b + c * d)
ON_VECTORS_4(product_difference_float32, a * b - c * d)
ON_VECTORS_5(add_product_sum_float32, a + b * c + d * e)
ON_VECTORS_5(add_product_difference_float32, a + b * c - d * e)
ON_VECTORS_5(subtract_product_sum_float32, a - b * c - d * e)
ON_VECTORS_5(subtract_product_difference_float32, a - b * c + d * e)
ON_VECTORS_2(squared_gap_float32, F32, F32, F32, (a - b) * (a - b))
ON_NUMBERS_2(add_widened_float32, F64, F64, F32, a + (double)b)
ON_NUMBERS_2(subtract_widened_float32, F64, F64, F32, a - (double)b)
ON_NUMBERS_2(multiply_widened_float32, F64, F64, F32, a * (double)b)

// the same library function for both float types
#define LIBM_FLOATS_1(name) \
  ON_ENVS_1(name##_float32, F32, F32, name##f(a)) ON_ENVS_1(name##_float64, F64, F64, name(a))
#define LIBM_FLOATS_2(name) \
  ON_ENVS_2(name##_float32, F32, F32, F32, name##f(a, b)) ON_ENVS_2(name##_float64, F64, F64, F64, name(a, b))
LIBM_FLOATS_1(exp2)
LIBM_FLOATS_1(exp) LIBM_FLOATS_1(sin) LIBM_FLOATS_1(cos) LIBM_FLOATS_1(asin) LIBM_FLOATS_1(acos)
LIBM_FLOATS_1(tan) LIBM_FLOATS_1(atan) LIBM_FLOATS_1(sinh) LIBM_FLOATS_1(cosh) LIBM_FLOATS_1(tanh)
LIBM_FLOATS_1(log) LIBM_FLOATS_1(log2) LIBM_FLOATS_1(log10) LIBM_FLOATS_1(log1p) LIBM_FLOATS_1(expm1)
LIBM_FLOATS_1(asinh) LIBM_FLOATS_1(acosh) LIBM_FLOATS_1(atanh) LIBM_FLOATS_1(erf) LIBM_FLOATS_1(erfc)
LIBM_FLOATS_1(floor) LIBM_FLOATS_1(ceil) LIBM_FLOATS_1(trunc) LIBM_FLOATS_1(rint)
LIBM_FLOATS_2(atan2) LIBM_FLOATS_2(pow) LIBM_FLOATS_2(hypot) LIBM_FLOATS_2(fmod) LIBM_FLOATS_2(copysign)
#undef LIBM_FLOATS_1
#undef LIBM_FLOATS_2
// b to the integer power a
ON_ENVS_2(powi_float32, F32, I64, F32, (float)power_by_squaring(b, a, true))
ON_ENVS_2(powi_float64, F64, I64, F64, power_by_squaring(b, a, false))

// integers, which wrap
ON_NUMBERS_1(move_int64, I64, I64, a)
ON_NUMBERS_2(add_int64, I64, I64, I64, a + b)
ON_NUMBERS_2(subtract_int64, I64, I64, I64, a - b)
ON_NUMBERS_2(multiply_int64, I64, I64, I64, a * b)
ON_ENVS_2(floor_divide_int64, I64, I64, I64, floor_quotient(a, b))
ON_ENVS_2(floor_divide_uint64, I64, I64, I64, b ? a / b : 0)
ON_ENVS_2(pow_int64, I64, I64, I64, integer_power(a, b))
ON_NUMBERS_2(and_int64, I64, I64, I64, a & b)
ON_NUMBERS_2(or_int64, I64, I64, I64, a | b)
ON_NUMBERS_2(xor_int64, I64, I64, I64, a ^ b)
ON_NUMBERS_2(shift_left_int64, I64, I64, I64, b < 64 ? a << (b & 63) : 0)
ON_NUMBERS_2(shift_right_int64, I64, I64, I64, (uint64_t)((int64_t)a >> (b < 64 ? b : 63)))
ON_NUMBERS_2(shift_right_uint64, I64, I64, I64, b < 64 ? a >> (b & 63) : 0)
ON_NUMBERS_3(select_int64, I64, MASK, I64, I64, a ? b : c)
ON_NUMBERS_2(less_int64, MASK, I64, I64, -((int64_t)a < (int64_t)b))
ON_NUMBERS_2(less_uint64, MASK, I64, I64, -(a < b))
ON_NUMBERS_2(equal_int64, MASK, I64, I64, -(a == b))
// Index a into an axis of length b, counted from its start; 0 if it is out of range.
ON_NUMBERS_2(wrap_index_int64, I64, I64, I64, wrapped_index(a, b) < b ? wrapped_index(a, b) : 0)
ON_NUMBERS_2(bad_index_int64, MASK, I64, I64, -(wrapped_index(a, b) >= b))
// The top 24 bits of SplitMix64's output for the state a.
ON_NUMBERS_1(splitmix_top_bits, F32, I64, (float)(int32_t)(splitmix(a) >> 40))

// masks
ON_VECTORS_1(move_bool, MASK, MASK, a)
ON_VECTORS_1(not_bool, MASK, MASK, ~a)
ON_VECTORS_2(and_bool, MASK, MASK, MASK, a & b)
ON_VECTORS_2(or_bool, MASK, MASK, MASK, a | b)
ON_VECTORS_2(xor_bool, MASK, MASK, MASK, a ^ b)
ON_VECTORS_3(select_bool, MASK, MASK, MASK, MASK, (a & b) | (~a & c))

// conversions
ON_NUMBERS_1(float32_from_float64, F32, F64, (float)a)
ON_NUMBERS_1(float32_from_int64, F32, I64, (float)(int64_t)a)
ON_NUMBERS_1(float32_from_uint64, F32, I64, (float)a)
ON_NUMBERS_1(float64_from_float32, F64, F32, (double)a)
ON_NUMBERS_1(float64_from_int64, F64, I64, (double)(int64_t)a)
ON_NUMBERS_1(float64_from_uint64, F64, I64, (double)a)
ON_NUMBERS_1(int64_from_float64, I64, F64, truncated(a))
ON_NUMBERS_1(uint64_from_float64, I64, F64, a >= 0x1p63 ? truncated(a - 0x1p63) ^ SIGN_BIT : truncated(a))
ON_NUMBERS_1(int32_from_float64, I64, F64, (uint64_t)(int64_t)(fabs(a) < 0x1p31 ? (int32_t)a : INT32_MIN))
ON_NUMBERS_1(int8_from_int64, I64, I64, ((a & 0xFFU) ^ 0x80U) - 0x80U)
ON_NUMBERS_1(int16_from_int64, I64, I64, ((a & 0xFFFFU) ^ 0x8000U) - 0x8000U)
ON_NUMBERS_1(int32_from_int64, I64, I64, ((a & 0xFFFFFFFFU) ^ 0x80000000U) - 0x80000000U)
ON_NUMBERS_1(uint8_from_int64, I64, I64, a & 0xFFU)
ON_NUMBERS_1(uint16_from_int64, I64, I64, a & 0xFFFFU)
ON_NUMBERS_1(uint32_from_int64, I64, I64, a & 0xFFFFFFFFU)

// memory.h
#define LOAD_AND_STORE(type, TYPE, IN_REGISTER) \
  LANE_OP(load_##type, RESULT(out, IN_REGISTER) IN(values, TYPE, 1, FIXED)) \
  LANE_OP(store_##type, UPDATE(out, TYPE, 1, FIXED) REGISTER(when, MASK) REGISTER(a, IN_REGISTER))
LOAD_AND_STORE(float32, FLOATS, F32) LOAD_AND_STORE(float64, DOUBLES, F64) LOAD_AND_STORE(bool, BOOLS, MASK)
LOAD_AND_STORE(int8, INT8S, I64) LOAD_AND_STORE(int16, INT16S, I64)
LOAD_AND_STORE(int32, INT32S, I64) LOAD_AND_STORE(int64, INTEGERS, I64)
LOAD_AND_STORE(uint8, UINT8S, I64) LOAD_AND_STORE(uint16, UINT16S, I64)
LOAD_AND_STORE(uint32, UINT32S, I64) LOAD_AND_STORE(uint64, WORDS, I64)
#undef LOAD_AND_STORE
LANE_OP(load3_float32, RESULT(a, F32) RESULT(b, F32) RESULT(c, F32) IN(values, FLOATS, 3, FIXED))
LANE_OP(load4_float32, RESULT(a, F32) RESULT(b, F32) RESULT(c, F32) RESULT(d, F32) IN(values, FLOATS, 4, FIXED))
LANE_OP(store2_float32, UPDATE(out, FLOATS, 2, FIXED) REGISTER(when, MASK) REGISTER(a, F32) REGISTER(b, F32))
LANE_OP(store3_float32, UPDATE(out, FLOATS, 3, FIXED) REGISTER(when, MASK) REGISTER(a, F32) REGISTER(b, F32)
        REGISTER(c, F32))
LANE_OP(store4_float32, UPDATE(out, FLOATS, 4, FIXED) REGISTER(when, MASK) REGISTER(a, F32) REGISTER(b, F32)
        REGISTER(c, F32) REGISTER(d, F32))
LANE_OP(locate, WINDOW(window) REGISTER(row, I64) REGISTER(column, I64))
LANE_OP(row_number, RESULT(out, I64))

// control.h
LANE_OP(end_setup, )
LANE_OP(skip_unless_any, REGISTER(when, MASK) TARGET(end))
LANE_OP(repeat_while_any, REGISTER(when, MASK) TARGET(start))
LANE_OP(fail_where, REGISTER(when, MASK) REGISTER(value, I64))

// The file that includes the list defines these, for one use.
#undef LANE_OP
#undef ON_VECTORS_1
#undef ON_VECTORS_2
#undef ON_VECTORS_3
#undef ON_VECTORS_4
#undef ON_VECTORS_5
#undef ON_NUMBERS_1
#undef ON_NUMBERS_2
#undef ON_NUMBERS_3
#undef ON_ENVS_1
#undef ON_ENVS_2
    // clang-format on
    // NOLINTEND
