// The lane instructions that choose which instruction comes next, and for which envs.
//
// `skip_unless_any` and `begin_loop` open a region, and `end_region` closes it. In a region, the
// envs that its mask leaves out are not active, and instructions may skip them.
#ifndef MN_LANES_CONTROL_H
#define MN_LANES_CONTROL_H

#include "lanes/addresses.h"

MN_INLINE bool any_env(const tile *t, mn_word when) {
  return has_any(mask_in(t, when) & t->active.envs);
}

static const mn_word END_OF_TILE = MN_OPERATIONS;

// A step is a tile, or a turn of a loop. This many take far longer than a look at the clock, and so
// does one step through this many words of code.
enum { STEPS_BETWEEN_LOOKS = 64, WORDS_BETWEEN_LOOKS = 4096 };

// If the caller has cancelled the job, every thread takes no more tiles.
static bool stop_if_cancelled(const tile *t) {
  const bool cancelled = mn_is_cancelled(t->job);
  if (cancelled) {
    t->args->stop->stopped = true;
  }
  return cancelled;
}

// Ends the tile, and has every thread take no more.
static const mn_word *stop(const tile *t, const mn_word *w, ptrdiff_t lane, int64_t value) {
  mn_stop *report = t->args->stop;
  if (!atomic_exchange(&report->stopped, true)) {
    report->position = w - 1 - t->program->code;
    report->row = t->job_rows[0].rows.index[0] + lane;
    report->value = value;
  }
  return &END_OF_TILE;
}

// There must be one for which the mask is set.
static ptrdiff_t first_env(const tile *t, mn_word when) {
  ptrdiff_t chunk = t->active.first;
  while (!envs_in(t, when, chunk)) {
    chunk++;
  }
  return chunk * MN_CHUNK + __builtin_ctz(envs_in(t, when, chunk));
}

MN_INLINE void open_region(tile *t) {
  if (t->open_regions < DEEPEST_REGION) {
    t->outside[t->open_regions] = t->active;
  }
  t->open_regions++;
}

// Keeps the active envs for which a mask is set. There must be one.
MN_INLINE void narrow_to(tile *t, mn_word when) {
  if (!in_range(t->open_regions - 1, DEEPEST_REGION)) {
    return;
  }
  const tile_bits kept = mask_in(t, when) & t->active.envs;
  if (!has_any(kept ^ t->active.envs)) {
    return;
  }
  t->active.envs = kept;
  unsigned chunks = 0;
  int count = 0;
  UNROLLED(c, CHUNKS) {
    const chunk_bits envs = kept[c];
    chunks |= (unsigned)(envs != 0) << c;
    count += __builtin_popcount(envs);
  }
  t->active.first = __builtin_ctz(chunks);
  t->active.end = 32 - __builtin_clz(chunks);
  t->active.is_sparse = 4 * count < (t->active.end - t->active.first) * MN_CHUNK;
}

// What comes before is the same for all envs, so later tiles keep a full tile's results.
LANE_INSTRUCTION(end_setup) {
  t->start = t->count == t->program->tile_size ? w : t->start;
  return w;
}

// It jumps past the region's end.
LANE_INSTRUCTION(skip_unless_any) {
  if (!any_env(t, w[0])) {
    return t->program->code + w[1];
  }
  open_region(t);
  narrow_to(t, w[0]);
  return w + 2;
}

MN_INLINE const mn_word *lane_begin_loop(tile *t, const mn_word *w) {
  open_region(t);
  return w;
}

MN_INLINE const mn_word *lane_end_region(tile *t, const mn_word *w) {
  if (t->open_regions == 0) {
    return w;
  }
  t->open_regions--;
  if (t->open_regions < DEEPEST_REGION) {
    t->active = t->outside[t->open_regions];
  }
  return w;
}

// Out of line, so that an ordinary turn makes no call.
__attribute__((noinline)) static const mn_word *repeat_after_a_look(const tile *t,
                                                                    const mn_word *w) {
  if (t->turns_left < 0) {
    return stop(t, w, first_env(t, w[0]), 0);
  }
  return stop_if_cancelled(t) ? &END_OF_TILE : t->program->code + w[1];
}

LANE_INSTRUCTION(repeat_while_any) {
  if (!any_env(t, w[0])) {
    return w + 2;
  }
  narrow_to(t, w[0]);
  const mn_word *start = t->program->code + w[1];
  t->turns_left--;
  const bool is_ordinary = t->turns_left > 0 && t->turns_left % STEPS_BETWEEN_LOOKS != 0 &&
                           w - start < WORDS_BETWEEN_LOOKS;
  return is_ordinary ? start : repeat_after_a_look(t, w);
}

LANE_INSTRUCTION(fail_where) {
  if (!any_env(t, w[0])) {
    return w + 2;
  }
  const ptrdiff_t lane = first_env(t, w[0]);
  return stop(t, w, lane, number_in(t, w[1], lane));
}

// A NaN becomes the lowest int32 or int64, which the code may then divide.
enum { HUGE_INDEX = 1 << 24 };

LANE_INSTRUCTION(fail_unless_huge) {
  FOR_CHOSEN_ENVS(i, t, w[0], 0, {
    const int64_t value = number_in(t, w[1], i);
    if (value >= -HUGE_INDEX && value < HUGE_INDEX) {
      return stop(t, w, i, value);
    }
  });
  return w + 2;
}

#endif
