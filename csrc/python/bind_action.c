// Python functions over the action ring.
#include "python/call.h"

#include <math.h>

#include "action/args.h"
#include "rewards/args.h"
#include "runtime/random.h"

static ptrdiff_t integer_size(mn_dtype dtype) { return (ptrdiff_t)1 << ((dtype - MN_INT8) % 4); }

static bool read_cursor(mn_call *call, mn_array cursor, ptrdiff_t *slot) {
  const ptrdiff_t width = mn_length(call, WIDTH);
  const int64_t given = unaligned_index_at(cursor, 0, integer_size(cursor.dtype));
  *slot = from_end(given, width);
  return in_range(*slot, width) ||
         mn_refuse(call, PyExc_IndexError,
                   "action_ptr: expected one of the queue's %zd slots, got %lld", (Py_ssize_t)width,
                   (long long)given);
}

static bool check_columns(mn_call *call, const mn_action_args *a) {
  if (!a->columns.ids) {
    return mn_length(call, COLUMNS) == a->count ||
           mn_refuse(call, PyExc_ValueError, "out: expected shape (%zd, %zd), got (%zd, %zd)",
                     (Py_ssize_t)call->job.envs, (Py_ssize_t)a->count, (Py_ssize_t)call->job.envs,
                     (Py_ssize_t)mn_length(call, COLUMNS));
  }
  for (ptrdiff_t i = 1; i < a->count && !a->columns.consecutive; i++) {
    for (ptrdiff_t j = 0; j < i; j++) {
      if (a->columns.ids[i] == a->columns.ids[j]) {
        return mn_refuse(call, PyExc_ValueError, "columns: expected each once, got %zd twice",
                         (Py_ssize_t)a->columns.ids[i]);
      }
    }
  }
  return true;
}

static bool prepare_action(mn_call *call, void *args) {
  mn_action_args *a = args;
  a->width = mn_length(call, WIDTH);
  a->count = mn_length(call, ACTIONS);
  if (!read_cursor(call, a->cursor, &a->slot)) {
    return false;
  }
  a->slot = a->slot + 1 < a->width ? a->slot + 1 : 0;
  const ptrdiff_t value_bits = 8 * integer_size(a->cursor.dtype) - (a->cursor.dtype < MN_UINT8);
  if (value_bits < 63 && (a->width - 1) >> value_bits) {
    return mn_refuse(call, PyExc_TypeError,
                     "action_ptr: expected a dtype that holds %zd, got a narrower one",
                     (Py_ssize_t)a->width - 1);
  }
  if (a->raw_lower > a->raw_upper) {
    return mn_refuse(call, PyExc_ValueError, "raw_lower: expected at most raw_upper, got more");
  }
  if (!check_columns(call, a)) {
    return false;
  }
  // a run of columns is a narrower array, which takes the plain path
  if (a->columns.ids && a->columns.consecutive) {
    a->first_column = a->columns.ids[0];
    a->columns.ids = NULL;
  }
  return mn_check_range(call, "delay_steps", a->width);
}

#define AT(field) offsetof(mn_action_args, field)
static const mn_parameter action_parameters[] = {
    {"actions", WIDENED, AT(actions), {ENVS, ACTIONS}, 0, 0},
    {"action_queue", REALS, AT(queue), {ENVS, WIDTH, ACTIONS}, OUT, 0},
    {"action_ptr", INTEGERS, AT(cursor), {1}, OUT, 0},
    {"delay_steps", INTEGERS, AT(delays), {ENVS}, OPTIONAL, 0},
    {"action_scales", REALS, AT(scales), {ACTIONS}, 0, 0},
    {"default_angles", REALS, AT(defaults), {ACTIONS}, 0, 0},
    {"out", WIDENED, AT(out), {ENVS, COLUMNS}, OUT, 0},
    {"columns", SUBSET, AT(columns), {ACTIONS}, OPTIONAL, COLUMNS},
    {"raw_lower", NUMBER, AT(raw_lower), {0}, OPTIONAL, 0},
    {"raw_upper", NUMBER, AT(raw_upper), {0}, OPTIONAL, 0},
    {"target_lower", REALS, AT(target_lower), {ACTIONS}, OPTIONAL, 0},
    {"target_upper", REALS, AT(target_upper), {ACTIONS}, OPTIONAL, 0},
    {"fill", BOOLS, AT(fill), {ENVS}, OPTIONAL | OUT, 0},
};
#undef AT

static PyObject *joint_position_action_kernel(PyObject *module, PyObject *const *values,
                                              Py_ssize_t count, PyObject *names) {
  static const mn_signature signature = {"joint_position_action_kernel",
                                         MN_KERNEL_joint_position,
                                         action_parameters,
                                         MN_COUNT(action_parameters),
                                         7,
                                         prepare_action};
  mn_action_args args = {.raw_lower = -INFINITY, .raw_upper = INFINITY};
  (void)module;
  if (!mn_invoke(&signature, &args, sizeof args, values, count, names)) {
    return NULL;
  }
  _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the cursor's low bytes come first");
  const int64_t slot = args.slot;
  memcpy(args.cursor.data, &slot, (size_t)integer_size(args.cursor.dtype));
  return Py_NewRef(Py_None);
}

static bool prepare_clear(mn_call *call, void *args) {
  ((mn_clear_queue_args *)args)->elements = mn_length(call, WIDTH) * mn_length(call, ACTIONS);
  return true;
}

static const mn_parameter clear_parameters[] = {
    {"action_queue", REALS, offsetof(mn_clear_queue_args, queue), {ENVS, WIDTH, ACTIONS}, OUT, 0},
    {"env_ids", ENV_IDS, 0, {IDS}, 0, 0},
};
MN_FUNCTION(reset_action_queue_kernel, mn_clear_queue_args, clear_queue, clear_parameters, 2,
            prepare_clear)

static bool prepare_rate(mn_call *call, void *args) {
  mn_action_rate_args *a = args;
  a->width = mn_length(call, WIDTH);
  a->actions = mn_length(call, ACTIONS);
  if (a->width < 2) {
    return mn_refuse(call, PyExc_ValueError, "action_queue: expected at least 2 slots, got %zd",
                     (Py_ssize_t)a->width);
  }
  return read_cursor(call, a->cursor, &a->current);
}

#define AT(field) offsetof(mn_action_rate_args, field)
static const mn_parameter rate_parameters[] = {
    {"action_queue", REALS, AT(queue), {ENVS, WIDTH, ACTIONS}, 0, 0},
    {"action_ptr", INTEGERS, AT(cursor), {1}, 0, 0},
    {"out", REALS, AT(out), {ENVS}, OUT, 0},
};
#undef AT
MN_FUNCTION(reward_action_rate_kernel, mn_action_rate_args, action_rate, rate_parameters, 3,
            prepare_rate)

static bool prepare_uniform(mn_call *call, void *args) {
  ((mn_uniform_args *)args)->count = mn_length(call, COLUMNS);
  return true;
}

#define AT(field) offsetof(mn_uniform_args, field)
static const mn_parameter uniform_parameters[] = {
    {"stream", INTEGER, AT(stream), {0}, 0, 0},
    {"global_env_ids", COUNTERS, AT(envs), {ENVS}, 0, 0},
    {"counters", COUNTERS, AT(episodes), {ENVS}, 0, 0},
    {"out", DOUBLES, AT(out), {ENVS, COLUMNS}, OUT, 0},
};
#undef AT
MN_FUNCTION(uniform_kernel, mn_uniform_args, draw_uniform, uniform_parameters, 4, prepare_uniform)

PyMethodDef mn_action_methods[] = {
    MN_METHOD(
        joint_position_action_kernel,
        "actions, action_queue, action_ptr, delay_steps, action_scales, default_angles, out, *, "
        "columns=None, raw_lower=None, raw_upper=None, target_lower=None, target_upper=None, "
        "fill=None",
        "Advance the cursor, store the actions, and write delayed action * scale + default."),
    MN_METHOD(reset_action_queue_kernel, "action_queue, env_ids",
              "Zero the whole ring of each listed env."),
    MN_METHOD(reward_action_rate_kernel, "action_queue, action_ptr, out",
              "Write the squared distance between the current and the previous raw action."),
    MN_METHOD(uniform_kernel, "stream, global_env_ids, counters, out",
              "Write draws in [0, 1) that depend only on the stream, the env and its counter."),
    {0},
};
