// The list of operations as data, and a program's check against it.
#include "program/program.h"

#define FLOATS MN_FLOAT32, false
#define QUATS MN_FLOAT32, true
#define DOUBLES MN_FLOAT64, false
#define INTEGERS MN_INT64, false
#define WORDS MN_UINT64, false
#define BOOLS MN_BOOL, false
#define IN(name, type, length, axis) {#name, MN_IN, type, length, MN_##axis},
#define OUT(name, type, length, axis) {#name, MN_OUT, type, length, MN_##axis},
#define UPDATE(name, type, length, axis) {#name, MN_UPDATE, type, length, MN_##axis},
#define SETTING(name, type, length, axis) {#name, MN_SETTING, type, length, MN_##axis},
#define FRAME(name) {#name, MN_FRAME, INTEGERS, 1, MN_FIXED},

#define OP(name, operands) static const mn_operand_spec name##_operands[] = {operands};
#include "ops/list.h"
#undef OP

#define OP(name, operands)                                                                         \
  [MN_OP_##name] = {#name, name##_operands, sizeof name##_operands / sizeof(mn_operand_spec)},
const mn_operation_spec mn_operations[MN_OPERATIONS] = {
#include "ops/list.h"
};

const char *const mn_scope_names[MN_SCOPES] = {[MN_PER_ENV] = "env",
                                               [MN_PER_ROW] = "row",
                                               [MN_PER_FRAME] = "frame",
                                               [MN_SHARED] = "shared",
                                               [MN_SCRATCH] = "scratch"};

int mn_operation_named(const char *name) {
  for (int i = 0; i < MN_OPERATIONS; i++) {
    if (strcmp(name, mn_operations[i].name) == 0) {
      return i;
    }
  }
  return -1;
}

int mn_scope_named(const char *name) {
  for (int i = 0; i < MN_SCOPES; i++) {
    if (strcmp(name, mn_scope_names[i]) == 0) {
      return i;
    }
  }
  return -1;
}

static bool writes(mn_access access) { return access == MN_OUT || access == MN_UPDATE; }

static const char *check_slots(mn_program *program) {
  program->array_count = 0;
  program->scratch_size = 0;
  for (ptrdiff_t i = 0; i < program->slot_count; i++) {
    mn_slot *slot = &program->slots[i];
    if (!in_range(slot->width, MN_MAX_WIDTH)) {
      return "rows of under 2^28 numbers";
    }
    slot->written = false;
    slot->by_column = true;
    slot->place = program->scratch_size;
    if (slot->scope == MN_SCRATCH) {
      // a row that is read in spans starts on a cache line; shorter ones are read across envs
      const size_t bytes = (size_t)(slot->width * size_of(slot->dtype));
      slot->pitch = slot->width > 4 ? padded(bytes) : bytes;
      program->scratch_size += padded(MN_MAX_LANES * slot->pitch);
    } else if (program->array_count++ != i) {
      return "the arrays before the scratch";
    }
  }
  return program->array_count > MN_MAX_ARRAYS ? "fewer arrays" : NULL;
}

// `items` is the row's count of items, or -1 until an operand has set it.
static const char *check_run(mn_program *program, const mn_operand_spec *spec, mn_run run,
                             ptrdiff_t *items) {
  if (!in_range(run.slot, program->slot_count)) {
    return "a slot of the program";
  }
  mn_slot *slot = &program->slots[run.slot];
  if (run.offset < 0 || run.count < 0 || run.count > slot->width - run.offset) {
    return "a run inside its slot";
  }
  if (slot->dtype != spec->dtype) {
    return "another dtype";
  }
  if (writes(spec->access) && (slot->scope == MN_SHARED || slot->scope == MN_PER_FRAME)) {
    return "a slot with a row for each env";
  }
  if (spec->access == MN_SETTING && slot->scope != MN_SHARED) {
    return "a shared slot";
  }
  if (spec->axis == MN_EACH && *items < 0) {
    *items = run.count / spec->length;
  }
  const ptrdiff_t repeats[MN_AXIS_KINDS] = {
      [MN_FIXED] = 1, [MN_EACH] = *items, [MN_ANY] = run.count / spec->length};
  if (run.count != spec->length * repeats[spec->axis]) {
    return "another length";
  }
  slot->written |= writes(spec->access);
  slot->by_column &= run.count == 1;
  return NULL;
}

// An operation may write an item before it has read all others.
static bool clobbers(const mn_operation_spec *spec, const mn_run *runs, int written) {
  const mn_run a = runs[written];
  for (int i = 0; writes(spec->operands[written].access) && i < spec->count; i++) {
    const mn_run b = runs[i];
    if (i != written && a.slot == b.slot && a.offset < b.offset + b.count &&
        b.offset < a.offset + a.count) {
      return true;
    }
  }
  return false;
}

mn_fault mn_check_program(mn_program *program) {
  const char *expected = check_slots(program);
  if (expected) {
    return (mn_fault){expected, -1, 0};
  }
  const mn_run *runs = program->runs;
  for (ptrdiff_t row = 0; row < program->row_count; row++) {
    const mn_operation_spec *spec = &mn_operations[program->rows[row]];
    ptrdiff_t items = -1;
    for (int i = 0; i < spec->count; i++) {
      expected = check_run(program, &spec->operands[i], runs[i], &items);
      if (expected) {
        return (mn_fault){expected, row, i};
      }
    }
    for (int i = 0; i < spec->count; i++) {
      if (clobbers(spec, runs, i)) {
        return (mn_fault){"numbers that no other operand holds", row, i};
      }
    }
    runs += spec->count;
  }
  return (mn_fault){NULL, 0, 0};
}

size_t mn_workspace_size(const mn_job *job) {
  const mn_program *program = ((const mn_program_args *)job->args)->program;
  size_t size = program->scratch_size + padded((size_t)program->run_count * MN_OPERAND_SIZE);
  for (int i = 0; i < job->staged_count; i++) {
    size += padded(MN_MAX_LANES * mn_row_bytes(job->staged[i].layout));
  }
  return size;
}
