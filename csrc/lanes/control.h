// The lane instructions that choose which instruction comes next.
#ifndef MN_LANES_CONTROL_H
#define MN_LANES_CONTROL_H

#include "lanes/memory.h"

MN_INLINE bool any_env(const tile *t, mn_word place) {
  const mask *when = register_at(t, place);
  mask any = {0};
  FOR_EACH_BLOCK(k, t) { any |= when[k] & t->holds_env[k]; }
  return any_lane((mask)(any != 0));
}

// Ends the tile, and has every thread take no more. It blames the first env whose mask is set.
static const mn_word *stop(const tile *t, const mn_word *w, const int64_t *values) {
  static const mn_word end = MN_OPERATIONS;
  const real_bits *when = register_at(t, w[0]);
  ptrdiff_t lane = 0;
  while (!when[lane]) {
    lane++;
  }
  mn_stop *report = t->args->stop;
  if (!atomic_exchange(&report->stopped, true)) {
    report->position = w - 1 - t->program->code;
    report->row = t->job_rows[0].rows.index[0] + lane;
    report->value = values ? values[lane] : 0;
  }
  return &end;
}

// What comes before is the same for all envs, so later tiles keep a full tile's results.
LANE_INSTRUCTION(end_setup) {
  t->start = t->count == MN_TILE ? w : t->start;
  return w;
}

LANE_INSTRUCTION(skip_unless_any) { return any_env(t, w[0]) ? w + 2 : t->program->code + w[1]; }

LANE_INSTRUCTION(repeat_while_any) {
  if (!any_env(t, w[0])) {
    return w + 2;
  }
  return --t->turns_left < 0 ? stop(t, w, NULL) : t->program->code + w[1];
}

LANE_INSTRUCTION(fail_where) { return any_env(t, w[0]) ? stop(t, w, register_at(t, w[1])) : w + 2; }

#endif
