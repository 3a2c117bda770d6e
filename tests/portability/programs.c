// Runs the programs in one file, with no Python, and writes their arrays to another.
// test_other_machines.py makes the first and checks the second.
#include <stdio.h>
#include <stdlib.h>

#include "program/program.h"
#include "runtime/dispatch.h"

static FILE *in;

static void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "expected %s\n", what);
    exit(1);
  }
}

static ptrdiff_t number(void) {
  ptrdiff_t value = 0;
  require(fscanf(in, "%td", &value) == 1, "a number");
  return value;
}

static const char *word(void) {
  static char text[64];
  require(fscanf(in, "%63s", text) == 1, "a word");
  return text;
}

static void run_next(ptrdiff_t slot_count, FILE *out) {
  mn_slot slots[64];
  mn_instruction instructions[32];
  mn_run runs[128];
  mn_word code[256];
  size_t bytes[64];
  mn_program program = {.slots = slots, .instructions = instructions, .runs = runs, .code = code};
  mn_stop stop = {0};
  mn_program_args args = {.program = &program, .stop = &stop};
  mn_job job = {.worker = mn_variant_for(MN_FLOAT32)->run_program, .args = &args, .threads = 1};
  program.slot_count = slot_count;
  program.instruction_count = number();
  job.rows = job.envs = number();
  for (ptrdiff_t i = 0; i < slot_count; i++) {
    slots[i].scope = (mn_scope)mn_find_name(word(), mn_scope_names, MN_SCOPES);
    slots[i].dtype = (mn_dtype)mn_find_name(word(), mn_dtype_names, MN_DTYPES);
    slots[i].width = number();
    slots[i].base = number();
    const ptrdiff_t length = args.entries[i] = number(); // 0 for a slot that is no array
    const ptrdiff_t size = size_of(slots[i].dtype);
    bytes[i] = (size_t)(length * slots[i].width * size);
    args.arrays[i] = (mn_array){malloc(bytes[i] + 1), slots[i].width * size, size, slots[i].dtype};
    args.columns[i] = (mn_columns){size, 0, 0};
    args.frames = slots[i].scope == MN_PER_FRAME ? length : args.frames;
  }
  for (ptrdiff_t i = 0; i < program.instruction_count; i++) {
    const mn_operation operation = (mn_operation)mn_operation_named(word());
    instructions[i] = (mn_instruction){.operation = operation, .first_run = program.run_count};
    for (int k = 0; k < mn_operations[operation].count; k++) {
      mn_run *run = &runs[program.run_count++];
      run->slot = number();
      run->offset = number();
      run->count = number();
    }
  }
  require(fgetc(in) == '\n', "the arrays");
  for (ptrdiff_t i = 0; i < slot_count; i++) {
    require(fread(args.arrays[i].data, 1, bytes[i], in) == bytes[i], "an array");
  }

  require(!mn_check_program(&program).expected, "a valid program");
  job.workspace_size = mn_workspace_size(&job);
  require(mn_run_job(&job) && !stop.stopped, "memory, and a run to the end");
  for (ptrdiff_t i = 0; i < slot_count; i++) {
    fwrite(args.arrays[i].data, 1, bytes[i], out);
    free(args.arrays[i].data);
  }
}

int main(int count, char **paths) {
  require(count == 3, "two paths");
  in = fopen(paths[1], "rb");
  FILE *out = fopen(paths[2], "wb");
  require(in && out, "two files");
  mn_select_variant(NULL);
  for (ptrdiff_t slot_count = 0; fscanf(in, "%td", &slot_count) == 1;) {
    run_next(slot_count, out);
  }
  return fclose(out);
}
