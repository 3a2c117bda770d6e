// Every kernel, for the vocabulary that was included first.
#include "action/joint_position.h"
#include "frames/body_state.h"
#include "frames/relative_state.h"
#include "rewards/metrics.h"
#include "rewards/terms.h"
#include "runtime/dispatch.h"
#include "runtime/random.h"

#define KERNEL_ENTRY(name) [MN_KERNEL_##name] = (name),

// Lanes and programs are float32 only.
#ifdef MN_DOUBLE
#define LANE_ENTRY(name, parameters) .name = NULL,
#define PROGRAM_ENTRY NULL
#else
#include "lanes/lanes.h"
#include "program/runner.h"
#define PROGRAM_ENTRY run_program
#define LANE_ENTRY(name, parameters) .name = lane_##name,
#endif

#define DEFINE_VARIANT(name)                                                                       \
  const mn_variant mn_##name = {                                                                   \
      #name, {MN_KERNELS(KERNEL_ENTRY)}, {MN_LANES(LANE_ENTRY)}, PROGRAM_ENTRY}
