// A program: slots that hold numbers, and instructions that each work on runs of them.
#ifndef MN_PROGRAM_PROGRAM_H
#define MN_PROGRAM_PROGRAM_H

#include "runtime/job.h"

#include <stdatomic.h>

typedef enum {
  MN_PER_ENV,
  MN_PER_ITERATION, // a row for each env that the job runs, in the order of the listed env ids
  MN_PER_FRAME,     // a row for each frame of a clip; locate_frames says which is an env's
  MN_TABLE,         // any number of rows, which only a window can read
  MN_SHARED,
  MN_SCRATCH, // the runner's own, for one tile of envs. One of width 1 is a register
  MN_UNIFORM, // a register that holds one number for all the envs of a tile
  MN_WINDOW,  // part of a row of another slot; `locate` moves it, for each env on its own
  MN_SCOPES,
} mn_scope;

typedef enum {
  MN_IN,
  MN_OUT,
  MN_UPDATE,
  MN_SOURCE, // is read, and may overlap the output
  MN_SETTING,
  MN_FRAME,
  MN_REGISTER,
  MN_RESULT,
  MN_MOVED_WINDOW,
  MN_TARGET,
  MN_ACCESSES
} mn_access;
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
#include "program/instructions.h"
  MN_OPERATIONS
} mn_operation;
#undef OP

// The array operations come first, and this many.
#define OP(name, operands) MN_ROW_OP_##name,
enum {
#include "ops/list.h"
  MN_ARRAY_OPERATIONS
};
#undef OP

extern const mn_operation_spec mn_operations[MN_OPERATIONS];
extern const char *const mn_scope_names[MN_SCOPES];
extern const char *const mn_dtype_names[MN_DTYPES];

// The place of a name among `count` names, or -1.
int mn_find_name(const char *name, const char *const *names, int count);
int mn_operation_named(const char *name);

typedef struct {
  mn_scope scope;
  mn_dtype dtype;
  ptrdiff_t width; // the numbers in a row
  ptrdiff_t base;  // the slot that a window looks into

  // found by mn_check_program
  bool written;
  bool by_column; // every run in it is one number, so its columns may lie anywhere
  bool has_windows;
  bool has_rows; // some instruction takes it as other than a register
  size_t place;  // where a scratch slot starts; a window's number among the windows
  size_t pitch;  // the bytes from one row of a scratch slot to the next
} mn_slot;

// Numbers [offset, offset + count) of a slot's rows. A target has only an offset: the number of an
// instruction.
typedef struct {
  ptrdiff_t slot, offset, count;
} mn_run;

typedef struct {
  mn_operation operation;
  ptrdiff_t first_run; // its operands are the program's runs from here on
  ptrdiff_t position;  // in the code; found by mn_check_program
} mn_instruction;

// The runner reads the instructions as 32-bit words: the operation, and then its operands.
//
// - A register is its place in the workspace, plus 1 unless it is uniform. A target is its position
// in the code, and any other operand of a lane instruction the number of its run.
// - An array operation has one word: where its operands start among those of all array operations.
typedef uint32_t mn_word;

typedef struct {
  mn_slot *slots; // those that are arrays come first
  mn_instruction *instructions;
  mn_run *runs;
  mn_word *code; // with room for mn_code_length words, which mn_check_program fills
  ptrdiff_t slot_count, instruction_count, run_count;

  // found by mn_check_program
  ptrdiff_t array_count, window_count, array_operand_count, array_operation_count;
  bool has_lanes;               // without lane instructions, a tile is one vector of envs
  bool mostly_array_operations; // it then prefetches a block ahead, and not a tile
  bool locates_in_rows;         // and not only in tables
  ptrdiff_t tile_size;
  size_t scratch_size;
} mn_program;

static inline size_t mn_code_length(const mn_program *program) {
  return (size_t)(2 * program->instruction_count + program->run_count + 1);
}

typedef struct {
  const char *expected;  // NULL if there is no fault
  ptrdiff_t instruction; // -1 for a fault in the slots
  int operand;
} mn_fault;

enum {
  MN_MAX_ARRAYS = MN_MAX_PARAMETERS - 1, // one parameter of a call is its env ids
  MN_MAX_WIDTH = 1 << 28,
  MN_MAX_SCRATCH = 1 << 30, // bytes
  MN_MAX_RUNS = 1 << 24,
  MN_MAX_TURNS = 1 << 20, // of all the loops of one tile together
  MN_TILE = 128,          // the most envs that a lane instruction takes at once
  MN_CHUNK = 32,          // it goes through them in steps of this many
};

// Once it passes, and its arrays have their slots' shapes, a program touches nothing else, and
// comes to an end.
mn_fault mn_check_program(mn_program *program);

// Why a run stopped early: `fail_where` fired, or a loop ran out of turns. The first to stop says.
typedef struct {
  atomic_bool stopped;
  ptrdiff_t position, row;
  int64_t value;
} mn_stop;

// Where the numbers of a row lie: `spacing` bytes apart. Unless `line` is 0, they come in lines of
// that many, which start `line_spacing` bytes apart.
typedef struct {
  ptrdiff_t spacing, line, line_spacing;
} mn_columns;

// The arguments of a job that runs a program.
typedef struct {
  mn_array arrays[MN_MAX_ARRAYS];
  mn_columns columns[MN_MAX_ARRAYS];
  ptrdiff_t entries[MN_MAX_ARRAYS]; // the rows of each table; at least one
  const mn_program *program;
  ptrdiff_t frames;
  ptrdiff_t rows; // how many to run if there are no env ids, or -1 for one for each env
  bool only_check;
  mn_stop *stop;
  mn_spare *spare;
} mn_program_args;

// The memory that each thread of that job needs.
size_t mn_workspace_size(const mn_job *job);

// What the runner keeps in that memory is no larger than these, on any instruction set.
enum {
  MN_MAX_BLOCKS = MN_TILE / 4,
  MN_OPERAND_SIZE = 40,
  MN_SLOT_ROWS_SIZE = 48,
  MN_WINDOW_SIZE = 8 * (MN_TILE + 2 * MN_MAX_BLOCKS),
};

static inline size_t mn_operands_size(const mn_program *program) {
  const size_t blocks = program->has_lanes ? (size_t)program->tile_size / 4 : 1;
  return padded(blocks * (size_t)program->array_operand_count * MN_OPERAND_SIZE);
}

#endif
