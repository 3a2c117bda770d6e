// Python functions over the action ring.
#include "python/call.h"

#include <math.h>

#include "action/args.h"
#include "rewards/args.h"
#include "runtime/random.h"

static ptrdiff_t integer_size(mn_dtype dtype) { return (ptrdiff_t)1 << ((dtype - MN_INT8) % 4); }

static bool read_cursor(mn_call *call, const mn_array *cursor, ptrdiff_t *slot) {
  const ptrdiff_t width = mn_length(call, WIDTH);
  const int64_t given = unaligned_index_at(*cursor, 0, integer_size(cursor->dtype));
  *slot = from_end(given, width);
  return in_range(*slot, width) ||
         mn_refuse(call, PyExc_IndexError, "%s: expected one of the queue's %zd slots, got %lld",
                   mn_name_of(call, cursor), (Py_ssize_t)width, (long long)given);
}

static bool check_columns(mn_call *call, const mn_action_args *a) {
  if (!a->columns.ids) {
    return mn_length(call, COLUMNS) == a->count ||
           mn_refuse(call, PyExc_ValueError, "%s: expected shape (%zd, %zd), got (%zd, %zd)",
                     mn_name_of(call, &a->out), (Py_ssize_t)call->job.envs, (Py_ssize_t)a->count,
                     (Py_ssize_t)call->job.envs, (Py_ssize_t)mn_length(call, COLUMNS));
  }
  for (ptrdiff_t i = 1; i < a->count && !a->columns.consecutive; i++) {
    for (ptrdiff_t j = 0; j < i; j++) {
      if (a->columns.ids[i] == a->columns.ids[j]) {
        return mn_refuse(call, PyExc_ValueError, "%s: expected each once, got %zd twice",
                         mn_name_of(call, &a->columns), (Py_ssize_t)a->columns.ids[i]);
      }
    }
  }
  return true;
}

static bool prepare_at_cursor(mn_call *call, void *args) {
  mn_action_args *a = args;
  a->width = mn_length(call, WIDTH);
  a->count = mn_length(call, ACTIONS);
  if (!read_cursor(call, &a->cursor, &a->slot)) {
    return false;
  }
  const ptrdiff_t value_bits = 8 * integer_size(a->cursor.dtype) - (a->cursor.dtype < MN_UINT8);
  if (value_bits < 63 && (a->width - 1) >> value_bits) {
    return mn_refuse(call, PyExc_TypeError,
                     "%s: expected a dtype that holds %zd, got a narrower one",
                     mn_name_of(call, &a->cursor), (Py_ssize_t)a->width - 1);
  }
  if (a->raw_lower > a->raw_upper) {
    return mn_refuse(call, PyExc_ValueError, "%s: expected at most %s, got more",
                     mn_name_of(call, &a->raw_lower), mn_name_of(call, &a->raw_upper));
  }
  if (!check_columns(call, a)) {
    return false;
  }
  // a run of columns is a narrower array, which takes the plain path
  if (a->columns.ids && a->columns.consecutive) {
    a->first_column = a->columns.ids[0];
    a->columns.ids = NULL;
  }
  return mn_check_range(call, &a->delays, a->width);
}

static bool prepare_push(mn_call *call, void *args) {
  mn_action_args *a = args;
  if (!prepare_at_cursor(call, a)) {
    return false;
  }
  a->slot = a->slot + 1 < a->width ? a->slot + 1 : 0;
  return true;
}

#define AT(field) .offset = offsetof(mn_action_args, field)
static const mn_parameter action_parameters[] = {
    {"actions", WIDENED, AT(actions), .shape = {ENVS, ACTIONS}},
    {"action_queue", REALS, AT(queue), .shape = {ENVS, WIDTH, ACTIONS}, .flags = OUT},
    {"action_ptr", INTEGERS, AT(cursor), .shape = {1}, .flags = OUT},
    {"delay_steps", INTEGERS, AT(delays), .shape = {ENVS}, .flags = OPTIONAL},
    {"action_scales", REALS, AT(scales), .shape = {ACTIONS}},
    {"default_angles", REALS, AT(defaults), .shape = {ACTIONS}},
    {"out", WIDENED, AT(out), .shape = {ENVS, COLUMNS}, .flags = OUT},
    {"columns", SUBSET, AT(columns), .shape = {ACTIONS}, .flags = OPTIONAL, .indexes = COLUMNS},
    {"raw_lower", NUMBER, AT(raw_lower), .flags = OPTIONAL},
    {"raw_upper", NUMBER, AT(raw_upper), .flags = OPTIONAL},
    {"target_lower", REALS, AT(target_lower), .shape = {ACTIONS}, .flags = OPTIONAL},
    {"target_upper", REALS, AT(target_upper), .shape = {ACTIONS}, .flags = OPTIONAL},
    {"fill", BOOLS, AT(fill), .shape = {ENVS}, .flags = OPTIONAL | OUT},
};
#undef AT
MN_BINDING(
    joint_position_action_kernel, action_parameters,
    "Push the actions into each env's ring, and write joint targets from the delayed ones.\n"
    "\n"
    "    ptr = (ptr + 1) % width\n"
    "    queue[:, ptr] = actions\n"
    "    out[e] = queue[e, (ptr - delay[e]) % width] * scales + defaults\n"
    "\n"
    "Delays are in [0, width), and None delays nothing. The raw bounds clip the delayed\n"
    "action, but not the ring; the target bounds clip the result. out has one column for each\n"
    "action, unless columns names distinct ones of a wider array. Where fill is set, the\n"
    "whole ring takes this action and the flag is cleared.",
    .kernel = MN_KERNEL_joint_position, .keyword_only = 6, .prepare = prepare_push)
MN_BINDING(replace_newest_action, action_parameters,
           "As joint_position_action_kernel, but the actions go where the cursor is, and it stays.",
           .kernel = MN_KERNEL_joint_position, .keyword_only = 6, .prepare = prepare_at_cursor)

static PyObject *run_action(const mn_signature *signature, PyObject *const *values,
                            Py_ssize_t count, PyObject *names) {
  mn_action_args args = {.raw_lower = -INFINITY, .raw_upper = INFINITY};
  if (!mn_invoke(signature, &args, sizeof args, values, count, names)) {
    return NULL;
  }
  _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the cursor's low bytes come first");
  const int64_t slot = args.slot;
  memcpy(args.cursor.data, &slot, (size_t)integer_size(args.cursor.dtype));
  return Py_NewRef(Py_None);
}

static PyObject *joint_position_action_kernel(PyObject *module, PyObject *const *values,
                                              Py_ssize_t count, PyObject *names) {
  (void)module;
  return run_action(&joint_position_action_kernel_binding.signature, values, count, names);
}

static PyObject *replace_newest_action(PyObject *module, PyObject *const *values, Py_ssize_t count,
                                       PyObject *names) {
  (void)module;
  return run_action(&replace_newest_action_binding.signature, values, count, names);
}

static bool prepare_clear(mn_call *call, void *args) {
  ((mn_clear_queue_args *)args)->elements = mn_length(call, WIDTH) * mn_length(call, ACTIONS);
  return true;
}

#define AT(field) .offset = offsetof(mn_clear_queue_args, field)
static const mn_parameter clear_parameters[] = {
    {"action_queue", REALS, AT(queue), .shape = {ENVS, WIDTH, ACTIONS}, .flags = OUT},
    {"env_ids", ENV_IDS, .shape = {IDS}},
};
#undef AT
MN_FUNCTION(reset_action_queue_kernel, mn_clear_queue_args, clear_parameters,
            "Zero the whole ring of each listed env.", .kernel = MN_KERNEL_clear_queue,
            .prepare = prepare_clear)

static bool prepare_rate(mn_call *call, void *args) {
  mn_action_rate_args *a = args;
  a->width = mn_length(call, WIDTH);
  a->actions = mn_length(call, ACTIONS);
  if (a->width < 2) {
    return mn_refuse(call, PyExc_ValueError, "%s: expected at least 2 slots, got %zd",
                     mn_name_of(call, &a->queue), (Py_ssize_t)a->width);
  }
  return read_cursor(call, &a->cursor, &a->current);
}

#define AT(field) .offset = offsetof(mn_action_rate_args, field)
static const mn_parameter rate_parameters[] = {
    {"action_queue", REALS, AT(queue), .shape = {ENVS, WIDTH, ACTIONS}},
    {"action_ptr", INTEGERS, AT(cursor), .shape = {1}},
    {"out", REALS, AT(out), .shape = {ENVS}, .flags = OUT},
};
#undef AT
MN_FUNCTION(reward_action_rate_kernel, mn_action_rate_args, rate_parameters,
            "Write the squared distance between the ring's current action and the one before it.\n"
            "\n"
            "The cursor points at the current action. The ring has at least two slots.",
            .kernel = MN_KERNEL_action_rate, .prepare = prepare_rate)

static bool prepare_uniform(mn_call *call, void *args) {
  ((mn_uniform_args *)args)->count = mn_length(call, COLUMNS);
  return true;
}

#define AT(field) .offset = offsetof(mn_uniform_args, field)
static const mn_parameter uniform_parameters[] = {
    {"stream", INTEGER, AT(stream)},
    {"global_env_ids", COUNTERS, AT(envs), .shape = {ENVS}},
    {"counters", COUNTERS, AT(episodes), .shape = {ENVS}},
    {"out", DOUBLES, AT(out), .shape = {ENVS, COLUMNS}, .flags = OUT},
};
#undef AT
MN_FUNCTION(uniform_kernel, mn_uniform_args, uniform_parameters,
            "Write draws in [0, 1) that depend only on the stream, the env and its counter.",
            .kernel = MN_KERNEL_draw_uniform, .prepare = prepare_uniform)

mn_binding *const mn_action_bindings[] = {
    &joint_position_action_kernel_binding,
    &replace_newest_action_binding,
    &reset_action_queue_kernel_binding,
    &reward_action_rate_kernel_binding,
    &uniform_kernel_binding,
    NULL,
};
