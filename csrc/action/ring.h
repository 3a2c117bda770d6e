// The ring of raw actions: `width` slots for each env, and one cursor for the batch.
#ifndef MN_ACTION_RING_H
#define MN_ACTION_RING_H

#include "runtime/array.h"

// The slot written `steps` pushes before the cursor's, for 0 <= steps <= width.
MN_INLINE ptrdiff_t slot_before(ptrdiff_t cursor, ptrdiff_t steps, ptrdiff_t width) {
  return cursor >= steps ? cursor - steps : cursor - steps + width;
}

#endif
