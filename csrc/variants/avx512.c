#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx2,fma,bmi2,avx512f,avx512vl,avx512dq,avx512bw"))),                   \
    apply_to = function)
#else
#pragma GCC target("avx2,fma,bmi2,avx512f,avx512vl,avx512dq,avx512bw")
#endif

#include "simd/wide_avx512.h"

#include "variants/body.h"

DEFINE_VARIANT(avx512);

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
