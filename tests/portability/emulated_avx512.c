// Takes the place of csrc/variants/avx512.c in `make test-avx512`, so that its source runs on any
// CPU with AVX2. SIMDe emulates the instructions. Those that it lacks follow Intel's definitions.
#pragma GCC target("avx2,fma,bmi2")
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

// A lane that is masked off touches no memory, which the tests check with guard pages.
static void copy_masked(void *target, unsigned lanes, const void *source) {
  for (int lane = 0; lanes >> lane; lane++) {
    if (lanes >> lane & 1) {
      memcpy((float *)target + lane, (const float *)source + lane, sizeof(float));
    }
  }
}

#define LOAD_MASKED(type, lanes, source)                                                           \
  ({                                                                                               \
    type loaded = {0};                                                                             \
    copy_masked(&loaded, lanes, source);                                                           \
    loaded;                                                                                        \
  })

static inline simde__m512i truncate_each(simde__m512d value) {
  simde__m512i result;
  for (int lane = 0; lane < 8; lane++) {
    result[lane] = _mm_cvttsd_si64(_mm_set_sd(value[lane]));
  }
  return result;
}

#undef _mm512_maskz_loadu_ps
#define _mm512_maskz_loadu_ps(lanes, source) LOAD_MASKED(simde__m512, lanes, source)
#undef _mm_maskz_loadu_ps
#define _mm_maskz_loadu_ps(lanes, source) LOAD_MASKED(__m128, lanes, source)
#undef _mm512_mask_storeu_ps
#define _mm512_mask_storeu_ps(target, lanes, value) copy_masked(target, lanes, &(value))
#undef _mm512_cvtps_pd
#define _mm512_cvtps_pd(value) __builtin_convertvector(value, simde__m512d)
#undef _mm512_cvtpd_ps
#define _mm512_cvtpd_ps(value) __builtin_convertvector(value, __m256)
#undef _mm512_cvttpd_epi64
#define _mm512_cvttpd_epi64(value) truncate_each(value)
#undef _mm512_zextps128_ps512
#define _mm512_zextps128_ps512(value) _mm512_insertf32x4(_mm512_setzero_ps(), value, 0)

// SIMDe's macros forget the brackets around this argument.
#undef _mm512_roundscale_ps
#define _mm512_roundscale_ps(value, mode) simde_mm512_roundscale_ps(value, (mode))
#undef _mm512_roundscale_pd
#define _mm512_roundscale_pd(value, mode) simde_mm512_roundscale_pd(value, (mode))

#include "simd/wide_avx512.h"

#include "variants/body.h"

DEFINE_VARIANT(avx512);
