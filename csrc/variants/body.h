// Every kernel, for the vocabulary that was included first.
#include "action/joint_position.h"
#include "frames/body_state.h"
#include "frames/relative_state.h"
#include "rewards/metrics.h"
#include "rewards/terms.h"
#include "runtime/dispatch.h"
#include "runtime/random.h"
#include "tracking/start.h"
#include "tracking/step.h"

#define KERNEL_ENTRY(name) [MN_KERNEL_##name] = (name),

#ifdef MN_DOUBLE
#define LANE_ENTRY(name, parameters) .name = NULL,
#else
#include "lanes/lanes.h"
#define LANE_ENTRY(name, parameters) .name = lane_##name,
#endif

#define DEFINE_VARIANT(name)                                                                       \
  const mn_variant mn_##name = {#name, {MN_KERNELS(KERNEL_ENTRY)}, {MN_LANES(LANE_ENTRY)}}
