#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#include "simd/wide_avx2.h"

#include "variants/body.h"

DEFINE_VARIANT(avx2);

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
