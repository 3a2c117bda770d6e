// A term program: slots that hold numbers, and rows that each apply an operation to runs of them.
#ifndef MN_PROGRAM_PROGRAM_H
#define MN_PROGRAM_PROGRAM_H

#include "runtime/job.h"

typedef enum {
  MN_PER_ENV,
  MN_PER_ROW,   // a row for each of the call's env ids, in their order
  MN_PER_FRAME, // a row for each frame of a clip; locate_frames says which is an env's
  MN_SHARED,
  MN_SCRATCH, // the runner's own, for one block of envs
  MN_SCOPES,
} mn_scope;

typedef enum { MN_IN, MN_OUT, MN_UPDATE, MN_SETTING, MN_FRAME, MN_ACCESSES } mn_access;
typedef enum { MN_FIXED, MN_EACH, MN_ANY, MN_AXIS_KINDS } mn_axis;

typedef struct {
  const char *name;
  mn_access access;
  mn_dtype dtype;
  bool quaternions;
  int length;
  mn_axis axis;
} mn_operand_spec;

typedef struct {
  const char *name;
  const mn_operand_spec *operands;
  int count;
} mn_operation_spec;

#define OP(name, operands) MN_OP_##name,
typedef enum {
#include "ops/list.h"
  MN_OPERATIONS
} mn_operation;
#undef OP

extern const mn_operation_spec mn_operations[MN_OPERATIONS];
extern const char *const mn_scope_names[MN_SCOPES];

// -1 for a name that is not known.
int mn_operation_named(const char *name);
int mn_scope_named(const char *name);

typedef struct {
  mn_scope scope;
  mn_dtype dtype;
  ptrdiff_t width; // the numbers in a row

  // found by mn_check_program
  bool written;
  bool by_column;      // every run in it is one number, so its columns may lie anywhere
  size_t place, pitch; // of a scratch slot: where it starts, and the bytes from row to row
} mn_slot;

// Numbers [offset, offset + count) of a slot's rows.
typedef struct {
  ptrdiff_t slot, offset, count;
} mn_run;

typedef struct {
  mn_slot *slots; // those that are arrays come first
  mn_operation *rows;
  mn_run *runs; // the operands of all rows, one after another
  ptrdiff_t slot_count, row_count, run_count;
  bool xyzw;

  // found by mn_check_program
  ptrdiff_t array_count;
  size_t scratch_size;
} mn_program;

typedef struct {
  const char *expected; // NULL if there is no fault
  ptrdiff_t row;        // -1 for a fault in the slots
  int operand;
} mn_fault;

// One parameter of a call is its env ids.
enum { MN_MAX_ARRAYS = MN_MAX_PARAMETERS - 1, MN_MAX_WIDTH = 1 << 28 };

// Once it passes, and its arrays have their slots' shapes, a program touches nothing else.
mn_fault mn_check_program(mn_program *program);

// The arguments of a job that runs a program.
typedef struct {
  mn_array arrays[MN_MAX_ARRAYS]; // `spacing` is from one number of a row to the next
  const mn_program *program;
  ptrdiff_t frames;
} mn_program_args;

// The memory that each thread of that job needs.
size_t mn_workspace_size(const mn_job *job);

// No operand that the runner resolves is larger.
enum { MN_OPERAND_SIZE = 40 };

#endif
