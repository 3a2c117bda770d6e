// Every instruction as OP(name, operands): the array operations, and then the lane instructions.
// Included once for each use of the list.
// NOLINTBEGIN
#include "ops/list.h"

#define LANE_OP OP
#define OPERANDS_1(A) REGISTER(a, A)
#define OPERANDS_2(A, B) OPERANDS_1(A) REGISTER(b, B)
#define OPERANDS_3(A, B, C) OPERANDS_2(A, B) REGISTER(c, C)
#define OPERANDS_4(A, B, C, D) OPERANDS_3(A, B, C) REGISTER(d, D)
#define OPERANDS_5(A, B, C, D, E) OPERANDS_4(A, B, C, D) REGISTER(e, E)
#define FORMULA(name, loop, R, arity, types, ...)                                                  \
  LANE_OP(name, RESULT(out, R) OPERANDS_##arity types)
#include "lanes/list.h"
// NOLINTEND
