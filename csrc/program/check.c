// Checks a program against the list of instructions, lays out its scratch, and encodes it.
#include "program/program.h"

static bool is_array_operation(mn_operation operation) {
  return (int)operation < MN_ARRAY_OPERATIONS;
}

static bool writes(mn_access access) { return access == MN_OUT || access == MN_UPDATE; }

static bool takes_register(mn_access access) {
  return access == MN_REGISTER || access == MN_RESULT;
}

// The slot whose memory a slot's runs lie in.
static mn_slot *owner_of(const mn_program *program, ptrdiff_t number) {
  mn_slot *slot = &program->slots[number];
  return slot->scope == MN_WINDOW ? &program->slots[slot->base] : slot;
}

static const char *check_window(mn_program *program, ptrdiff_t number) {
  mn_slot *window = &program->slots[number];
  if (!in_range(window->base, number) || program->slots[window->base].scope > MN_SCRATCH) {
    return "a window into an earlier slot that is no window and no uniform register";
  }
  mn_slot *base = &program->slots[window->base];
  if (base->dtype != window->dtype || base->width < window->width) {
    return "a window of its base's dtype, and no wider";
  }
  base->has_windows = base->has_rows = true;
  window->place = (size_t)program->window_count++;
  return NULL;
}

static const char *place_scratch(mn_program *program, mn_slot *slot) {
  // a row that is read in spans starts on a cache line; shorter ones are read across envs
  const size_t bytes = (size_t)(slot->width * size_of(slot->dtype));
  slot->pitch = slot->width > 4 ? padded(bytes) : bytes;
  slot->place = program->scratch_size;
  const ptrdiff_t rows = slot->scope == MN_UNIFORM ? MN_CHUNK : program->tile_size;
  program->scratch_size +=
      padded(slot->dtype == MN_MASK ? MN_TILE / 8 : (size_t)rows * slot->pitch);
  return program->scratch_size > MN_MAX_SCRATCH ? "at most 1 GiB of scratch" : NULL;
}

static const char *check_slots(mn_program *program) {
  program->array_count = 0;
  program->window_count = 0;
  program->locates_in_rows = false;
  program->scratch_size = 0;
  for (ptrdiff_t i = 0; i < program->slot_count; i++) {
    mn_slot *slot = &program->slots[i];
    if (!in_range(slot->width, MN_MAX_WIDTH)) {
      return "rows of under 2^28 numbers";
    }
    slot->written = slot->has_windows = slot->has_rows = false;
    slot->by_column = true;
    const char *expected = NULL;
    if (slot->scope == MN_SCRATCH || slot->scope == MN_UNIFORM) {
      expected = place_scratch(program, slot);
    } else if (slot->scope == MN_WINDOW) {
      expected = check_window(program, i);
    } else if (program->array_count++ != i) {
      expected = "the arrays before the scratch";
    }
    if (expected) {
      return expected;
    }
  }
  return program->array_count > MN_MAX_ARRAYS ? "fewer arrays" : NULL;
}

// Only a loop goes back, and it counts its turns, so every program ends.
static const char *check_target(const mn_program *program, ptrdiff_t number, ptrdiff_t target) {
  if (program->instructions[number].operation == MN_OP_repeat_while_any) {
    return in_range(target, number + 1) ? NULL : "this instruction or an earlier one";
  }
  return target > number && target <= program->instruction_count ? NULL : "a later instruction";
}

static const char *check_scope(const mn_slot *slot, const mn_slot *owner, mn_access access) {
  const bool is_register =
      (slot->scope == MN_SCRATCH || slot->scope == MN_UNIFORM) && slot->width == 1;
  if (takes_register(access) && !is_register) {
    return "a register";
  }
  if (writes(access) && owner->scope != MN_PER_ENV && owner->scope != MN_PER_ITERATION &&
      owner->scope != MN_SCRATCH) {
    return "a slot with a row for each env";
  }
  if (access == MN_SETTING && slot->scope != MN_SHARED) {
    return "a shared slot";
  }
  return slot->scope == MN_TABLE ? "a window into the table" : NULL;
}

// `items` is the instruction's count of items, or -1 until an operand has set it.
static const char *check_run(mn_program *program, const mn_operand_spec *spec, mn_run run,
                             ptrdiff_t *items) {
  if (!in_range(run.slot, program->slot_count)) {
    return "a slot of the program";
  }
  const mn_slot *slot = &program->slots[run.slot];
  mn_slot *owner = owner_of(program, run.slot);
  if (run.offset < 0 || run.count < 0 || run.count > slot->width - run.offset) {
    return "a run inside its slot";
  }
  if (spec->access == MN_MOVED_WINDOW) {
    return slot->scope == MN_WINDOW ? NULL : "a window";
  }
  if (slot->dtype != spec->dtype) {
    return "another dtype";
  }
  const char *expected = check_scope(slot, owner, spec->access);
  if (expected) {
    return expected;
  }
  if (spec->axis == MN_EACH && *items < 0) {
    *items = run.count / spec->length;
  }
  const ptrdiff_t repeats[MN_AXIS_KINDS] = {
      [MN_FIXED] = 1, [MN_EACH] = *items, [MN_ANY] = run.count / spec->length};
  if (run.count != spec->length * repeats[spec->axis]) {
    return "another length";
  }
  owner->written |= writes(spec->access);
  owner->by_column &= run.count == 1;
  owner->has_rows |= !takes_register(spec->access);
  return NULL;
}

// A window may lie anywhere in its base.
static bool may_overlap(const mn_program *program, mn_run a, mn_run b) {
  if (a.slot != b.slot) {
    return owner_of(program, a.slot) == owner_of(program, b.slot);
  }
  return a.offset < b.offset + b.count && b.offset < a.offset + a.count;
}

// An instruction may write an item before it has read all others.
static bool clobbers(const mn_program *program, const mn_operation_spec *spec, const mn_run *runs,
                     int written) {
  for (int i = 0; writes(spec->operands[written].access) && i < spec->count; i++) {
    if (i != written && spec->operands[i].access != MN_SOURCE &&
        may_overlap(program, runs[written], runs[i])) {
      return true;
    }
  }
  return false;
}

static mn_fault check_instruction(mn_program *program, ptrdiff_t number) {
  const mn_instruction *instruction = &program->instructions[number];
  const mn_operation_spec *spec = &mn_operations[instruction->operation];
  const mn_run *runs = spec->count ? program->runs + instruction->first_run : NULL;
  ptrdiff_t items = -1;
  for (int i = 0; i < spec->count; i++) {
    const char *expected = spec->operands[i].access == MN_TARGET
                               ? check_target(program, number, runs[i].offset)
                               : check_run(program, &spec->operands[i], runs[i], &items);
    if (expected) {
      return (mn_fault){expected, number, i};
    }
  }
  program->locates_in_rows |= runs && instruction->operation == MN_OP_locate &&
                              owner_of(program, runs[0].slot)->scope != MN_TABLE;
  for (int i = 0; i < spec->count; i++) {
    if (clobbers(program, spec, runs, i)) {
      return (mn_fault){"numbers that no other operand holds", number, i};
    }
  }
  return (mn_fault){NULL, 0, 0};
}

// Gives each instruction its position, and returns the position after the last.
static ptrdiff_t place_instructions(mn_program *program) {
  ptrdiff_t position = 0;
  program->array_operation_count = 0;
  for (ptrdiff_t i = 0; i < program->instruction_count; i++) {
    mn_instruction *instruction = &program->instructions[i];
    const bool on_arrays = is_array_operation(instruction->operation);
    instruction->position = position;
    position += 1 + (on_arrays ? 1 : mn_operations[instruction->operation].count);
    program->array_operation_count += on_arrays;
  }
  program->has_lanes = program->array_operation_count < program->instruction_count;
  return position;
}

// By their count, or by the numbers that they take if a tile of those would crowd the cache.
static bool is_mostly_array_operations(const mn_program *program) {
  enum { MANY_NUMBERS = 1024 };
  double numbers = 0; // the runs are not checked yet, and their sum may not fit an integer
  for (ptrdiff_t i = 0; i < program->instruction_count; i++) {
    const mn_instruction *instruction = &program->instructions[i];
    const bool on_arrays = is_array_operation(instruction->operation);
    for (int k = 0; on_arrays && k < mn_operations[instruction->operation].count; k++) {
      numbers += (double)program->runs[instruction->first_run + k].count;
    }
  }
  return 3 * program->array_operation_count > program->instruction_count ||
         (numbers > MANY_NUMBERS && numbers > 5 * (double)program->instruction_count);
}

// A larger tile shares the cost of choosing an instruction among more envs. Array operations
// gain nothing from it, and their scratch should stay in the first-level cache.
static ptrdiff_t tile_size_for(const mn_program *program) {
  if (!program->has_lanes) {
    return MN_MAX_LANES;
  }
  return program->mostly_array_operations ? MN_TILE / 2 : MN_TILE;
}

static mn_word word_for(const mn_program *program, mn_access access, ptrdiff_t run_number,
                        ptrdiff_t end) {
  const mn_run run = program->runs[run_number];
  if (access == MN_TARGET) {
    const bool at_end = run.offset == program->instruction_count;
    return (mn_word)(at_end ? end : program->instructions[run.offset].position);
  }
  if (takes_register(access)) {
    const mn_slot *slot = &program->slots[run.slot];
    return (mn_word)slot->place + (slot->scope != MN_UNIFORM);
  }
  return (mn_word)run_number;
}

static void encode(mn_program *program, ptrdiff_t end) {
  mn_word *next = program->code;
  program->array_operand_count = 0;
  for (ptrdiff_t i = 0; i < program->instruction_count; i++) {
    const mn_instruction *instruction = &program->instructions[i];
    const mn_operation_spec *spec = &mn_operations[instruction->operation];
    *next++ = instruction->operation;
    if (is_array_operation(instruction->operation)) {
      *next++ = (mn_word)program->array_operand_count;
      program->array_operand_count += spec->count;
      continue;
    }
    for (int k = 0; k < spec->count; k++) {
      *next++ = word_for(program, spec->operands[k].access, instruction->first_run + k, end);
    }
  }
  *next = MN_OPERATIONS; // the end
}

mn_fault mn_check_program(mn_program *program) {
  if (program->run_count > MN_MAX_RUNS || program->instruction_count > MN_MAX_RUNS) {
    return (mn_fault){"fewer instructions", -1, 0};
  }
  const ptrdiff_t end = place_instructions(program);
  program->mostly_array_operations = is_mostly_array_operations(program);
  program->tile_size = tile_size_for(program);
  const char *expected = check_slots(program);
  if (expected) {
    return (mn_fault){expected, -1, 0};
  }
  for (ptrdiff_t i = 0; i < program->instruction_count; i++) {
    const mn_fault fault = check_instruction(program, i);
    if (fault.expected) {
      return fault;
    }
  }
  encode(program, end);
  return (mn_fault){NULL, 0, 0};
}

// In this order, as program/tile.h lays it out.
size_t mn_workspace_size(const mn_job *job) {
  const mn_program *program = ((const mn_program_args *)job->args)->program;
  size_t size = program->scratch_size + mn_operands_size(program);
  size += padded((size_t)program->slot_count * MN_SLOT_ROWS_SIZE);
  size += padded((size_t)program->window_count * MN_WINDOW_SIZE);
  for (int i = 0; i < job->staged_count; i++) {
    size += padded((size_t)program->tile_size * mn_row_bytes(job->staged[i].layout));
  }
  return size;
}
