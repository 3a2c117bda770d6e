#include "runtime/dispatch.h"

static const mn_variant *selected = &mn_generic;

int mn_supported_variants(const mn_variant *variants[MN_MAX_VARIANTS]) {
  int count = 0;
#ifdef __x86_64__
  // these also ask whether the operating system saves the wide registers
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("avx512f") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    variants[count++] = &mn_avx512;
  }
  if (avx2) {
    variants[count++] = &mn_avx2;
  }
#elif defined(__aarch64__)
  variants[count++] = &mn_neon;
#endif
  variants[count++] = &mn_generic;
  return count;
}

bool mn_select_variant(const char *name) {
  const mn_variant *variants[MN_MAX_VARIANTS];
  const int count = mn_supported_variants(variants);
  for (int i = 0; i < count; i++) {
    if (!name || strcmp(name, variants[i]->name) == 0) {
      selected = variants[i];
      return true;
    }
  }
  return false;
}

const mn_variant *mn_variant_for(mn_dtype dtype) {
  return dtype == MN_FLOAT64 ? &mn_float64 : selected;
}
