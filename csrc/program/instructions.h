// Every instruction as OP(name, operands): the array operations, and then the lane instructions.
// Included once for each use of the list.
// NOLINTBEGIN
#include "ops/list.h"

#define LANE_OP OP
#define ON_VECTORS_1(name, R, A, ...) OP(name, RESULT(out, R) REGISTER(a, A))
#define ON_VECTORS_2(name, R, A, B, ...) OP(name, RESULT(out, R) REGISTER(a, A) REGISTER(b, B))
#define ON_VECTORS_3(name, R, A, B, C, ...)                                                        \
  OP(name, RESULT(out, R) REGISTER(a, A) REGISTER(b, B) REGISTER(c, C))
#define FOUR_FLOATS REGISTER(a, F32) REGISTER(b, F32) REGISTER(c, F32) REGISTER(d, F32)
#define ON_VECTORS_4(name, ...) OP(name, RESULT(out, F32) FOUR_FLOATS)
#define ON_VECTORS_5(name, ...) OP(name, RESULT(out, F32) FOUR_FLOATS REGISTER(e, F32))
#define ON_NUMBERS_1 ON_VECTORS_1
#define ON_NUMBERS_2 ON_VECTORS_2
#define ON_NUMBERS_3 ON_VECTORS_3
#define ON_ENVS_1 ON_VECTORS_1
#define ON_ENVS_2 ON_VECTORS_2
#include "lanes/list.h"
// NOLINTEND
