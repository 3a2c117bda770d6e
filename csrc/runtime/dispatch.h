// The kernels, compiled once for each instruction set, and the choice among them.
#ifndef MN_RUNTIME_DISPATCH_H
#define MN_RUNTIME_DISPATCH_H

#include "entry_points/list.h"
#include "runtime/job.h"

#define MN_KERNELS(X)                                                                              \
  X(vector_reward)                                                                                 \
  X(orientation_reward)                                                                            \
  X(anchor_height)                                                                                 \
  X(action_rate)                                                                                   \
  X(joint_limit)                                                                                   \
  X(motion_metrics)                                                                                \
  X(joint_position)                                                                                \
  X(clear_queue)                                                                                   \
  X(relative_state)                                                                                \
  X(object_state)                                                                                  \
  X(copy_bodies)                                                                                   \
  X(copy_columns)                                                                                  \
  X(read_mujoco)                                                                                   \
  X(draw_uniform)

#define MN_KERNEL_ID(name) MN_KERNEL_##name,
typedef enum { MN_KERNELS(MN_KERNEL_ID) MN_KERNEL_COUNT } mn_kernel_id;

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration
#define MN_ENTRY_POINT_FIELD(name, ...) float (*name)(__VA_ARGS__);

typedef struct {
  const char *name;
  mn_kernel kernels[MN_KERNEL_COUNT];
  struct {
    MN_TYPED_ENTRY_POINTS(MN_ENTRY_POINT_FIELD)
  } entry_points;
  mn_worker run_program;
} mn_variant;

extern const mn_variant mn_generic, mn_float64, mn_avx2, mn_avx512, mn_neon;

enum { MN_MAX_VARIANTS = 3 };

// The float32 variants that this CPU can run, best first. Returns how many.
int mn_supported_variants(const mn_variant *variants[MN_MAX_VARIANTS]);

// Picks a variant by name, or the best for NULL. False if this CPU cannot run it.
bool mn_select_variant(const char *name);

const mn_variant *mn_variant_for(mn_dtype dtype);

#endif
