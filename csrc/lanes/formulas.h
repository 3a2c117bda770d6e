// Turns each formula of list.h into a function that applies it to every lane of a tile.
#ifndef MN_LANES_FORMULAS_H
#define MN_LANES_FORMULAS_H

#include "lanes/functions.h"
#include "lanes/memory.h"

typedef vec vector_F32;
typedef mask vector_MASK;
typedef float number_F32;
typedef double number_F64;
typedef uint64_t number_I64;
typedef real_bits number_MASK;

// A result may share its register with an operand, but registers never overlap in part.
#ifdef __clang__
#define INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed" // some formulas have no vector form
#else
#define INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

#define FOR_VECTORS _Pragma("GCC unroll 16") for (ptrdiff_t i = 0; i < BLOCKS; i++)
#define FOR_NUMBERS INDEPENDENT_LANES for (ptrdiff_t i = 0; i < MN_TILE; i++)
#define FOR_ENVS for (ptrdiff_t i = 0, count = t->count; i < count; i++)

// An operand that a formula does not have points at the first, and is never read.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define FORMULA(name, loop, arity, R, A, B, C, ...)                                                \
  MN_INLINE const mn_word *lane_##name(__attribute__((unused)) const tile *t, char *registers,     \
                                       const mn_word *w) {                                         \
    R *out = (R *)(void *)(registers + w[0]);                                                      \
    const A *all_a = (const A *)(const void *)(registers + w[1]);                                  \
    const B *all_b = (const B *)(const void *)(registers + w[arity > 1 ? 2 : 1]);                  \
    const C *all_c = (const C *)(const void *)(registers + w[arity > 2 ? 3 : 1]);                  \
    const C *all_d = (const C *)(const void *)(registers + w[arity > 3 ? 4 : 1]);                  \
    const C *all_e = (const C *)(const void *)(registers + w[arity > 4 ? 5 : 1]);                  \
    loop {                                                                                         \
      const A a = all_a[i];                                                                        \
      __attribute__((unused)) const B b = arity > 1 ? all_b[i] : (B){0};                           \
      __attribute__((unused)) const C c = arity > 2 ? all_c[i] : (C){0};                           \
      __attribute__((unused)) const C d = arity > 3 ? all_d[i] : (C){0};                           \
      __attribute__((unused)) const C e = arity > 4 ? all_e[i] : (C){0};                           \
      out[i] = (__VA_ARGS__);                                                                      \
    }                                                                                              \
    return w + 1 + arity;                                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define ON_VECTORS(name, arity, R, A, B, C, ...)                                                   \
  FORMULA(name, FOR_VECTORS, arity, vector_##R, vector_##A, vector_##B, vector_##C, __VA_ARGS__)
#define ON_NUMBERS(name, loop, arity, R, A, B, C, ...)                                             \
  FORMULA(name, loop, arity, number_##R, number_##A, number_##B, number_##C, __VA_ARGS__)

#define ON_VECTORS_1(name, R, A, ...) ON_VECTORS(name, 1, R, A, A, A, __VA_ARGS__)
#define ON_VECTORS_2(name, R, A, B, ...) ON_VECTORS(name, 2, R, A, B, B, __VA_ARGS__)
#define ON_VECTORS_3(name, R, A, B, C, ...) ON_VECTORS(name, 3, R, A, B, C, __VA_ARGS__)
#define ON_VECTORS_4(name, ...) ON_VECTORS(name, 4, F32, F32, F32, F32, __VA_ARGS__)
#define ON_VECTORS_5(name, ...) ON_VECTORS(name, 5, F32, F32, F32, F32, __VA_ARGS__)
#define ON_NUMBERS_1(name, R, A, ...) ON_NUMBERS(name, FOR_NUMBERS, 1, R, A, A, A, __VA_ARGS__)
#define ON_NUMBERS_2(name, R, A, B, ...) ON_NUMBERS(name, FOR_NUMBERS, 2, R, A, B, B, __VA_ARGS__)
#define ON_NUMBERS_3(name, R, A, B, C, ...)                                                        \
  ON_NUMBERS(name, FOR_NUMBERS, 3, R, A, B, C, __VA_ARGS__)
#define ON_ENVS_1(name, R, A, ...) ON_NUMBERS(name, FOR_ENVS, 1, R, A, A, A, __VA_ARGS__)
#define ON_ENVS_2(name, R, A, B, ...) ON_NUMBERS(name, FOR_ENVS, 2, R, A, B, B, __VA_ARGS__)
#define LANE_OP(name, operands)
#include "lanes/list.h"

#endif
