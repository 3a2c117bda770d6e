// The lane instructions that choose which instruction comes next.
#ifndef MN_LANES_CONTROL_H
#define MN_LANES_CONTROL_H

#include "lanes/registers.h"

MN_INLINE bool any_env(const tile *t, mn_word when) {
  chunk_bits any = 0;
  FOR_EACH_CHUNK(c, t) { any |= envs_in(t, when, c); }
  return any != 0;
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

// Ends the tile, and has every thread take no more. It blames the first env whose mask is set.
static const mn_word *stop(const tile *t, const mn_word *w, bool has_value) {
  ptrdiff_t chunk = 0;
  while (!envs_in(t, w[0], chunk)) {
    chunk++;
  }
  const ptrdiff_t lane = chunk * MN_CHUNK + __builtin_ctz(envs_in(t, w[0], chunk));
  mn_stop *report = t->args->stop;
  if (!atomic_exchange(&report->stopped, true)) {
    report->position = w - 1 - t->program->code;
    report->row = t->job_rows[0].rows.index[0] + lane;
    report->value = has_value ? ((const int64_t *)register_at(t, w[1]))[place_in(w[1], lane)] : 0;
  }
  return &END_OF_TILE;
}

// What comes before is the same for all envs, so later tiles keep a full tile's results.
LANE_INSTRUCTION(end_setup) {
  t->start = t->count == t->program->tile_size ? w : t->start;
  return w;
}

LANE_INSTRUCTION(skip_unless_any) { return any_env(t, w[0]) ? w + 2 : t->program->code + w[1]; }

// Out of line, so that an ordinary turn makes no call.
__attribute__((noinline)) static const mn_word *repeat_after_a_look(const tile *t,
                                                                    const mn_word *w) {
  if (t->turns_left < 0) {
    return stop(t, w, false);
  }
  return stop_if_cancelled(t) ? &END_OF_TILE : t->program->code + w[1];
}

LANE_INSTRUCTION(repeat_while_any) {
  if (!any_env(t, w[0])) {
    return w + 2;
  }
  const mn_word *start = t->program->code + w[1];
  t->turns_left--;
  const bool is_ordinary = t->turns_left > 0 && t->turns_left % STEPS_BETWEEN_LOOKS != 0 &&
                           w - start < WORDS_BETWEEN_LOOKS;
  return is_ordinary ? start : repeat_after_a_look(t, w);
}

LANE_INSTRUCTION(fail_where) { return any_env(t, w[0]) ? stop(t, w, true) : w + 2; }

#endif
