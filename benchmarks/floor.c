// What the memory alone costs: loops that touch the same bytes as a kernel and compute nothing.
#include <stddef.h>
#include <stdint.h>

// A vector wider than the CPU's own would go through the stack, and overstate that cost.
#if defined(__AVX512F__)
enum { WORDS = 16 };
#elif defined(__AVX2__)
enum { WORDS = 8 };
#else
enum { WORDS = 4 };
#endif
enum { PER_LINE = 16 / WORDS, AHEAD = 32 * PER_LINE };

typedef uint32_t words __attribute__((vector_size(4 * WORDS), aligned(4)));

// Reads two arrays side by side, as a term does.
uint32_t read_pair(const words *a, const words *b, size_t bytes) {
  words sum = {0};
  for (size_t i = 0; i + PER_LINE <= bytes / sizeof(words); i += PER_LINE) {
    __builtin_prefetch(a + i + AHEAD);
    __builtin_prefetch(b + i + AHEAD);
    for (size_t k = 0; k < PER_LINE; k++) {
      sum ^= a[i + k] ^ b[i + k];
    }
  }
  uint32_t result = 0;
  for (int lane = 0; lane < WORDS; lane++) {
    result ^= sum[lane];
  }
  return result;
}

// Reads one number from each row of two arrays, as the termination does.
uint32_t read_column(const uint32_t *a, const uint32_t *b, size_t rows, size_t stride) {
  uint32_t sum = 0;
  for (size_t i = 0; i < rows; i++) {
    sum ^= a[i * stride] ^ b[i * stride];
  }
  return sum;
}

void write_all(words *out, size_t bytes, uint32_t value) {
  for (size_t i = 0; i + PER_LINE <= bytes / sizeof(words); i += PER_LINE) {
    __builtin_prefetch(out + i + AHEAD);
    for (size_t k = 0; k < PER_LINE; k++) {
      out[i + k] = (words){0} + value;
    }
  }
}
