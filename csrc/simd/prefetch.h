// Asking for rows before they are needed. The hardware's own prefetcher stops at each page, and
// loses track when a kernel walks many arrays at once.
#ifndef MN_SIMD_PREFETCH_H
#define MN_SIMD_PREFETCH_H

#include "runtime/array.h"

// A block of envs ahead, or as many blocks as make eight envs.
enum { CACHE_LINE = 64, ENVS_AHEAD = LANES < 8 ? 8 : LANES };

// The address may lie past the array's end: a prefetch never faults.
MN_INLINE void prefetch_byte(mn_array array, ptrdiff_t index, uintptr_t offset) {
  const uintptr_t start = (uintptr_t)array.data + (uintptr_t)index * (uintptr_t)array.stride;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch((const void *)(start + offset));
}

MN_INLINE void prefetch_line(mn_array array, ptrdiff_t index, ptrdiff_t element) {
  prefetch_byte(array, index, (uintptr_t)element * sizeof(real));
}

MN_INLINE void prefetch(mn_array array, ptrdiff_t index, ptrdiff_t first, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i += CACHE_LINE / (ptrdiff_t)sizeof(real)) {
    prefetch_line(array, index, first + i);
  }
}

MN_INLINE void prefetch_run(const real *run, ptrdiff_t first, ptrdiff_t count) {
  prefetch((mn_array){.data = (char *)run}, 0, first, count);
}

// The first `count` elements of the row that a loop now at `env` will reach soon. A row may end
// in one more line, which in an arena no next row asks for.
MN_INLINE void prefetch_ahead(mn_array array, ptrdiff_t env, ptrdiff_t count) {
  prefetch(array, env + ENVS_AHEAD, 0, count);
  prefetch_line(array, env + ENVS_AHEAD, count - 1);
}

#endif
