// Asks for the next tile's rows of the widest output, a few lines before each array operation.
// Memory is idle during the small operations.
#ifndef MN_PROGRAM_PREFETCH_H
#define MN_PROGRAM_PREFETCH_H

#include "program/tile.h"

typedef struct {
  uintptr_t next, end, step;
} prefetch_cursor;

// The slot that takes the most writing, or -1 if none takes much. Lane instructions prefetch for
// themselves.
static ptrdiff_t widest_output(const mn_program *program) {
  const bool has_many_array_operations =
      8 * program->array_operation_count > program->instruction_count;
  ptrdiff_t widest = -1;
  ptrdiff_t width = 64;
  for (ptrdiff_t i = 0; i < program->array_count && has_many_array_operations; i++) {
    const mn_slot *slot = &program->slots[i];
    if (slot->scope == MN_PER_ENV && slot->written && !slot->by_column && slot->width > width) {
      widest = i;
      width = slot->width;
    }
  }
  return widest;
}

MN_INLINE prefetch_cursor cursor_for(const tile *t, ptrdiff_t slot) {
  if (slot < 0 || !t->envs[0].whole) {
    return (prefetch_cursor){0};
  }
  const mn_array array = t->args->arrays[slot];
  if (array.stride != t->program->slots[slot].width * size_of(array.dtype)) {
    return (prefetch_cursor){0};
  }
  const uintptr_t bytes = (uintptr_t)array.stride * (uintptr_t)t->count;
  const uintptr_t first = (uintptr_t)row(
      array, t->envs[0].rows.index[0] + (t->program->mostly_array_operations ? LANES : t->count));
  const uintptr_t step =
      padded(bytes / (uintptr_t)(t->program->array_operation_count * t->block_count + 1));
  return (prefetch_cursor){first, first + bytes, step};
}

MN_INLINE void prefetch_some(prefetch_cursor *lines) {
  const uintptr_t stop = lines->next + lines->step;
  for (; lines->next < stop && lines->next < lines->end; lines->next += MN_ALIGNMENT) {
    __builtin_prefetch((const void *)lines->next); // NOLINT(performance-no-int-to-ptr)
  }
}

#endif
