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

static mn_dtype dtype_named(const char *name) {
  return !strcmp(name, "float32")   ? MN_FLOAT32
         : !strcmp(name, "float64") ? MN_FLOAT64
         : !strcmp(name, "int64")   ? MN_INT64
         : !strcmp(name, "uint64")  ? MN_UINT64
                                    : MN_BOOL;
}

static void run_next(ptrdiff_t slot_count, FILE *out) {
  mn_slot slots[MN_MAX_ARRAYS];
  mn_operation rows[8];
  mn_run runs[64];
  size_t bytes[MN_MAX_ARRAYS];
  mn_program program = {.slots = slots, .rows = rows, .runs = runs, .slot_count = slot_count};
  mn_program_args args = {.program = &program};
  mn_job job = {.worker = mn_variant_for(MN_FLOAT32)->run_program, .args = &args, .threads = 1};
  program.row_count = number();
  program.xyzw = number();
  job.rows = job.envs = number();
  for (ptrdiff_t i = 0; i < slot_count; i++) {
    slots[i].scope = (mn_scope)mn_scope_named(word());
    slots[i].dtype = dtype_named(word());
    slots[i].width = number();
    const ptrdiff_t length = number();
    const ptrdiff_t size = size_of(slots[i].dtype);
    bytes[i] = (size_t)(length * slots[i].width * size);
    args.arrays[i] = (mn_array){malloc(bytes[i]), slots[i].width * size, size, slots[i].dtype};
    args.frames = slots[i].scope == MN_PER_FRAME ? length : args.frames;
  }
  for (ptrdiff_t i = 0; i < program.row_count; i++) {
    rows[i] = (mn_operation)mn_operation_named(word());
    for (int k = 0; k < mn_operations[rows[i]].count; k++) {
      mn_run *run = &runs[program.run_count++];
      run->slot = number();
      run->offset = number();
      run->count = number();
    }
  }
  require(fgetc(in) == ';', "the arrays");
  for (ptrdiff_t i = 0; i < slot_count; i++) {
    require(fread(args.arrays[i].data, 1, bytes[i], in) == bytes[i], "an array");
  }

  require(!mn_check_program(&program).expected, "a valid program");
  job.workspace_size = mn_workspace_size(&job);
  require(mn_run_job(&job), "memory");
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
