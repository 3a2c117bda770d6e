// Random numbers: ours, which are counter-based, and SplitMix64's, from a state for each env.
#ifndef MN_OPS_RANDOM_H
#define MN_OPS_RANDOM_H

#include "program/operand.h"
#include "runtime/random.h"

typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef int32_t signed_words __attribute__((vector_size(LANES * sizeof(int32_t))));

// The key of an env's draws at its present step.
OPERATION(step_key) {
  const uint64_t stream = (uint64_t)integer_setting(o.stream);
  FOR_EACH_LANE(lane, b) {
    *word_at(o.key, lane) =
        hash_with(episode_key(stream, *integer_at(o.env, lane), *integer_at(o.episode, lane)),
                  *word_at(o.step, lane));
  }
}

// A number in [-1, 1) for each of the columns from `first` on: a 32-bit hash of the key and the
// column, so every instruction set draws the same.
MN_INLINE vec noise_at(uint64_t key, uint32_t first) {
  words x = (__builtin_convertvector(lane_numbers(), words) + first) * 0x9E3779B9U + (uint32_t)key;
  x = (x ^ (x >> 16)) * 0x7FEB352DU + (uint32_t)(key >> 32);
  x = (x ^ (x >> 15)) * 0x846CA68BU;
  return __builtin_convertvector((signed_words)x >> 8, vec) * (real)0x1p-23;
}

OPERATION(add_keyed_noise) {
  const uint32_t first = (uint32_t)integer_setting(o.first_column);
  const real amplitude = *float_setting(o.amplitude);
  FOR_EACH_SPAN(
      columns, o.out.count, FOR_EACH_LANE(lane, b) {
        const vec noise = noise_at(*word_at(o.key, lane), first + (uint32_t)columns.first);
        prefetch_next_block(o.out, lane, columns.first, 1);
        set_span(o.out, lane, columns, span_of(o.values, lane, columns) + amplitude * noise);
      });
}

typedef uint64_t long_words __attribute__((vector_size(LANES * sizeof(uint64_t))));

// The next numbers in [-1, 1) after a state. The finaliser's last shift leaves the top bits as they
// are.
MN_INLINE vec splitmix_draws(uint64_t state, span draws) {
  long_words z = __builtin_convertvector(lane_numbers(), long_words) * MN_SPLITMIX_STEP +
                 (state + (uint64_t)(draws.first + 1) * MN_SPLITMIX_STEP);
  MN_SPLITMIX_ROUNDS(z);
  const signed_words top = __builtin_convertvector(z >> 40, signed_words);
  return __builtin_convertvector(top, vec) * 0x1p-23F - 1;
}

// Advancing the state is left to the caller.
OPERATION(add_splitmix_noise) {
  FOR_EACH_SPAN(
      columns, o.values.count, FOR_EACH_LANE(lane, b) {
        if (is_true(o.when, lane)) {
          const vec noise = splitmix_draws(*word_at(o.state, lane), columns);
          const vec before = span_of(o.values, lane, columns);
          const vec after = before + noise * *floats_at(o.amplitude, lane);
          set_span(o.values, lane, columns, where_new(columns, after, before));
        }
      });
}

#endif
