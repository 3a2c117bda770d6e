// Every kernel, for the vocabulary that was included first.
#include "action/joint_position.h"
#include "frames/body_state.h"
#include "frames/relative_state.h"
#include "rewards/metrics.h"
#include "rewards/terms.h"
#include "runtime/dispatch.h"
#include "runtime/random.h"

#define KERNEL(name) [MN_KERNEL_##name] = (name),

// Entry points and programs are float32 only.
#ifdef MN_DOUBLE
#define ENTRY_POINT(name, ...) .name = NULL,
#define PROGRAM_RUNNER NULL
#else
#include "entry_points/functions.h"
#include "program/runner.h"
#define PROGRAM_RUNNER run_program
#define ENTRY_POINT(name, ...) .name = entry_##name,
#endif

#define DEFINE_VARIANT(name)                                                                       \
  const mn_variant mn_##name = {                                                                   \
      #name, {MN_KERNELS(KERNEL)}, {MN_TYPED_ENTRY_POINTS(ENTRY_POINT)}, PROGRAM_RUNNER}
