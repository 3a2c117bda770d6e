// How checked arrays reach the kernels.
#ifndef MN_RUNTIME_ARRAY_H
#define MN_RUNTIME_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MN_INLINE static inline __attribute__((always_inline))

// The widest vector of any instruction set, in elements.
enum { MN_MAX_LANES = 16 };

typedef enum {
  MN_FLOAT32,
  MN_FLOAT64,
  MN_BOOL,
  MN_INT8,
  MN_INT16,
  MN_INT32,
  MN_INT64,
  MN_UINT8,
  MN_UINT16,
  MN_UINT32,
  MN_UINT64,
  MN_MASK, // a bit for each env. Only a program's registers have it
} mn_dtype;
enum { MN_DTYPES = MN_MASK + 1 };

// Aligned, packed rows at any distance from each other. `data` is NULL for an argument left out.
typedef struct {
  char *data;
  ptrdiff_t stride;  // bytes from one row to the next
  ptrdiff_t spacing; // bytes along the second axis, for kernels that accept gaps there
  mn_dtype dtype;
} mn_array;

typedef struct {
  mn_array pos, quat, lin_vel, ang_vel;
} mn_body_arrays;

// A private, range-checked copy of an index array. MN_MAX_LANES valid ids follow the last one.
typedef struct {
  const ptrdiff_t *ids;
  ptrdiff_t count;
  bool consecutive;
} mn_subset;

// Computes envs [begin, end).
typedef void (*mn_kernel)(const void *args, ptrdiff_t begin, ptrdiff_t end);

MN_INLINE ptrdiff_t size_of(mn_dtype dtype) {
  static const unsigned char sizes[] = {[MN_FLOAT32] = 4, [MN_FLOAT64] = 8, [MN_BOOL] = 1,
                                        [MN_INT8] = 1,    [MN_INT16] = 2,   [MN_INT32] = 4,
                                        [MN_INT64] = 8,   [MN_UINT8] = 1,   [MN_UINT16] = 2,
                                        [MN_UINT32] = 4,  [MN_UINT64] = 8,  [MN_MASK] = 1};
  return sizes[dtype];
}

MN_INLINE void *row(mn_array array, ptrdiff_t index) { return array.data + index * array.stride; }

MN_INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

// One element of an integer array. Another thread may be rewriting it, so it is loaded exactly
// once, and the caller checks the copy.
MN_INLINE int64_t index_at(mn_array array, ptrdiff_t position) {
  const volatile void *element = row(array, position);
  if (array.dtype == MN_INT64) {
    return *(const volatile int64_t *)element;
  }
  switch (array.dtype) {
  case MN_INT8:
    return *(const volatile int8_t *)element;
  case MN_INT16:
    return *(const volatile int16_t *)element;
  case MN_INT32:
    return *(const volatile int32_t *)element;
  case MN_UINT8:
    return *(const volatile uint8_t *)element;
  case MN_UINT16:
    return *(const volatile uint16_t *)element;
  case MN_UINT32:
    return *(const volatile uint32_t *)element;
  default: {
    // saturate, or 2^64 - 1 would pass for -1
    const uint64_t value = *(const volatile uint64_t *)element;
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
  }
  }
}

MN_INLINE bool in_range(int64_t index, ptrdiff_t size) { return (uint64_t)index < (uint64_t)size; }

// NumPy's negative indexing. The result may still be out of range.
MN_INLINE int64_t from_end(int64_t index, ptrdiff_t size) {
  return index < 0 ? index + size : index;
}

// An index that was checked before the call; 0 if another thread has since spoilt it.
MN_INLINE ptrdiff_t safe_index_at(mn_array array, ptrdiff_t position, ptrdiff_t size) {
  const int64_t index = index_at(array, position);
  return in_range(index, size) ? (ptrdiff_t)index : 0;
}

#endif
