// A tile: the envs that a program runs over at once, and where each one's row lies in every slot.
// It is made of blocks, each of as many envs as a vector has lanes.
#ifndef MN_PROGRAM_TILE_H
#define MN_PROGRAM_TILE_H

#include "program/operand.h"

enum { BLOCKS = MN_TILE / LANES, CHUNKS = MN_TILE / MN_CHUNK };

// A bit for each env of a chunk. A mask has one of these for each chunk, even if it is uniform.
typedef uint32_t chunk_bits;
typedef chunk_bits tile_bits __attribute__((vector_size(MN_TILE / 8)));
_Static_assert(8 * sizeof(chunk_bits) == MN_CHUNK, "a chunk's bits fill one word");

// In block k, a lane's row starts at data + blocks[k].rows.index[lane] * stride.
typedef struct {
  char *data;
  ptrdiff_t stride;
  lane_rows *blocks;
  mn_columns columns;
} slot_rows;
_Static_assert(sizeof(slot_rows) <= MN_SLOT_ROWS_SIZE, "the workspace has too little room");
_Static_assert(sizeof(lane_rows[BLOCKS]) <= MN_WINDOW_SIZE, "the workspace has too little room");

// The envs that are in a region of the program. The other lanes may hold anything, and are never
// stored. No chunk before `first` or from `end` on has one, and there is a chunk between those.
typedef struct {
  tile_bits envs;
  int first, end;
  bool is_sparse; // few enough to load for them one by one
} active_envs;

// A region inside this many others goes on with their envs.
enum { DEEPEST_REGION = 16 };

typedef struct {
  const mn_job *job;
  const mn_program_args *args;
  const mn_program *program;
  char *registers;    // the start of the scratch
  slot_rows *slots;   // one for each of the program's
  lane_rows *windows; // the offsets of one window after another
  ptrdiff_t blocks_in_a_window;
  operand *operands; // of all array operations, for one block after another

  ptrdiff_t count, block_count;
  active_envs active;
  batch blocks[BLOCKS];
  lane_rows envs[BLOCKS], job_rows[BLOCKS], frames[BLOCKS], own[BLOCKS];
  bool envs_in_order; // each follows the one before

  const mn_word *start; // the first tile also runs the program's setup, which comes before this
  ptrdiff_t turns_left;
  ptrdiff_t open_regions;
  active_envs outside[DEEPEST_REGION]; // each open region
} tile;

MN_INLINE ptrdiff_t column_offset(mn_columns columns, ptrdiff_t column) {
  if (__builtin_expect(columns.line == 0, true)) {
    return column * columns.spacing;
  }
  return column / columns.line * columns.line_spacing + column % columns.line * columns.spacing;
}

// In place: a struct that is made number by number and then copied stalls the CPU's loads.
MN_INLINE void set_rows_from(lane_rows *rows, ptrdiff_t first, ptrdiff_t count) {
  rows->whole = count == LANES;
  if (!rows->whole) {
    rows->rows = block_at(first, first + count);
    return;
  }
  rows->rows.count = LANES;
  for (int lane = 0; lane < LANES; lane++) {
    rows->rows.index[lane] = first + lane;
  }
}

MN_INLINE lane_rows *rows_in(tile *t, mn_scope scope) {
  switch (scope) {
  case MN_PER_ENV:
    return t->envs;
  case MN_PER_ITERATION:
    return t->job_rows;
  case MN_PER_FRAME:
    return t->frames;
  default:
    return t->own;
  }
}

MN_INLINE ptrdiff_t slot_of(const mn_staged *staged) {
  return (ptrdiff_t)((staged->offset - offsetof(mn_program_args, arrays)) / sizeof(mn_array));
}

// The arrays, some of which are staged: the program sees a packed copy of the tile's rows.
static void find_arrays(tile *t, char *copies) {
  for (ptrdiff_t i = 0; i < t->program->array_count; i++) {
    const mn_array array = t->args->arrays[i];
    const mn_scope scope = t->program->slots[i].scope;
    const bool one_row = scope == MN_SHARED || scope == MN_TABLE;
    t->slots[i] =
        (slot_rows){array.data, one_row ? 0 : array.stride, rows_in(t, scope), t->args->columns[i]};
  }
  for (int i = 0; i < t->job->staged_count; i++) {
    const mn_staged *staged = &t->job->staged[i];
    const size_t row_bytes = mn_row_bytes(staged->layout);
    t->slots[slot_of(staged)] =
        (slot_rows){copies, (ptrdiff_t)row_bytes, t->own, {staged->layout->itemsize, 0, 0}};
    copies += padded((size_t)t->program->tile_size * row_bytes);
  }
}

// A window's rows are byte offsets into its base. They start at 0, and only ever point inside it.
static void find_scratch_and_windows(tile *t, lane_rows *windows, ptrdiff_t block_count) {
  const mn_program *program = t->program;
  memset(windows, 0, (size_t)(program->window_count * block_count) * sizeof *windows);
  for (ptrdiff_t i = program->array_count; i < program->slot_count; i++) {
    const mn_slot *slot = &program->slots[i];
    if (slot->scope == MN_WINDOW) {
      const slot_rows base = t->slots[slot->base];
      t->slots[i] =
          (slot_rows){base.data, 1, windows + (ptrdiff_t)slot->place * block_count, base.columns};
    } else if (slot->has_rows) {
      const ptrdiff_t stride = slot->scope == MN_UNIFORM ? 0 : (ptrdiff_t)slot->pitch;
      t->slots[i] =
          (slot_rows){t->registers + slot->place, stride, t->own, {size_of(slot->dtype), 0, 0}};
    }
  }
  t->windows = windows;
  t->blocks_in_a_window = block_count;
}

static operand operand_for(const tile *t, mn_run run, ptrdiff_t block) {
  const mn_slot *slot = &t->program->slots[run.slot];
  const slot_rows rows = t->slots[run.slot];
  char *data = rows.data + column_offset(rows.columns, run.offset);
  const int32_t count = (int32_t)run.count;
  if (rows.blocks == t->own) {
    const bool is_register = slot->width == 1 && rows.stride != 0;
    return (operand){
        data + block * LANES * rows.stride, rows.stride, t->own, count, 0, is_register};
  }
  // a prefetch never faults, so the distance may wrap
  const bool in_order = slot->scope == MN_PER_ENV || slot->scope == MN_PER_ITERATION;
  const size_t ahead = in_order ? (size_t)rows.stride * (size_t)(t->program->mostly_array_operations
                                                                     ? ENVS_AHEAD
                                                                     : t->program->tile_size)
                                : 0;
  return (operand){data, rows.stride, rows.blocks + block, count, (int32_t)ahead, false};
}

static void find_operands(tile *t, ptrdiff_t block_count) {
  const mn_program *program = t->program;
  operand *next = t->operands;
  const operand *end = next + program->array_operand_count;
  for (const mn_instruction *instruction = program->instructions; next < end; instruction++) {
    const bool is_array_operation = (int)instruction->operation < MN_ARRAY_OPERATIONS;
    for (int k = 0; is_array_operation && k < mn_operations[instruction->operation].count;
         k++, next++) {
      for (ptrdiff_t block = 0; block < block_count; block++) {
        next[block * program->array_operand_count] =
            operand_for(t, program->runs[instruction->first_run + k], block);
      }
    }
  }
}

// Prepares for tiles of up to `size` envs.
static void begin_tiles(tile *t, const mn_job *job, char *workspace, ptrdiff_t size) {
  t->job = job;
  t->args = job->args;
  const mn_program *program = t->program = t->args->program;
  t->start = program->code;
  const ptrdiff_t block_count = (size + LANES - 1) / LANES;
  for (ptrdiff_t k = 0; k < block_count; k++) {
    set_rows_from(&t->own[k], k * LANES, LANES);
    t->frames[k] = (lane_rows){0}; // until an operation locates them
    t->blocks[k] = (batch){0, t->args->frames, &t->frames[k]};
  }

  char *operands = workspace + program->scratch_size;
  char *slots = operands + mn_operands_size(program);
  char *windows = slots + padded((size_t)program->slot_count * MN_SLOT_ROWS_SIZE);
  char *copies = windows + padded((size_t)program->window_count * MN_WINDOW_SIZE);
  t->registers = workspace;
  t->operands = (operand *)(void *)operands;
  t->slots = (slot_rows *)(void *)slots;
  find_arrays(t, copies);
  find_scratch_and_windows(t, (lane_rows *)(void *)windows, block_count);
  find_operands(t, block_count);
}

// Up to `count` listed envs, from the job's row `first` on. An env that comes twice must see what
// its first turn wrote, so it waits for the next tile. Returns how many were taken.
static ptrdiff_t take_listed_envs(const mn_job *job, ptrdiff_t first, ptrdiff_t count,
                                  ptrdiff_t envs[MN_TILE]) {
  ptrdiff_t highest = -1;
  for (ptrdiff_t i = 0; i < count; i++) {
    const int64_t given = from_end(index_at(job->env_ids, first + i), job->envs);
    envs[i] = in_range(given, job->envs) ? given : 0;
    for (ptrdiff_t earlier = 0; envs[i] <= highest && earlier < i; earlier++) {
      if (envs[earlier] == envs[i]) {
        return i;
      }
    }
    highest = envs[i] > highest ? envs[i] : highest;
  }
  return count;
}

MN_INLINE lane_rows rows_listed(const ptrdiff_t *envs, ptrdiff_t count) {
  lane_rows result = {.rows.count = count, .whole = count == LANES};
  for (ptrdiff_t lane = 0; lane < LANES; lane++) {
    result.rows.index[lane] = envs[smaller(lane, count - 1)];
    result.whole &= result.rows.index[lane] == envs[0] + lane;
  }
  return result;
}

// Moves the tile to at most `count` of the job's rows, from `first` on.
MN_INLINE void move_tile(tile *t, ptrdiff_t first, ptrdiff_t count) {
  ptrdiff_t listed[MN_TILE];
  const bool has_ids = t->job->env_ids.data != NULL;
  t->count = has_ids ? take_listed_envs(t->job, first, count, listed) : count;
  t->block_count = (t->count + LANES - 1) / LANES;
  t->turns_left = MN_MAX_TURNS;
  t->open_regions = 0;
  t->active = (active_envs){.end = (int)((t->count + MN_CHUNK - 1) / MN_CHUNK)};
  for (ptrdiff_t c = 0; c < t->active.end; c++) {
    t->active.envs[c] = UINT32_MAX >> (MN_CHUNK - smaller(t->count - c * MN_CHUNK, MN_CHUNK));
  }
  t->envs_in_order = true;
  for (ptrdiff_t i = 1; has_ids && i < t->count; i++) {
    t->envs_in_order &= listed[i] == listed[0] + i;
  }
  // lane instructions find all the rows from the first, if those are in order
  const bool needs_each_block = has_ids || t->program->array_operation_count ||
                                t->program->locates_in_rows || t->job->staged_count;
  for (ptrdiff_t k = 0; k < (needs_each_block ? t->block_count : 1); k++) {
    const ptrdiff_t in_block = smaller(t->count - k * LANES, LANES);
    t->blocks[k].count = in_block;
    set_rows_from(&t->job_rows[k], first + k * LANES, in_block);
    if (has_ids) {
      t->envs[k] = rows_listed(listed + k * LANES, in_block);
    } else {
      set_rows_from(&t->envs[k], first + k * LANES, in_block);
    }
  }
}

// Outputs are copied in too, since a program may write only part of a row.
static void transfer_staged(tile *t, bool back) {
  for (int i = 0; i < t->job->staged_count; i++) {
    const mn_staged *staged = &t->job->staged[i];
    const ptrdiff_t slot = slot_of(staged);
    const lane_rows *rows = rows_in(t, t->program->slots[slot].scope);
    for (ptrdiff_t k = 0; k < t->block_count && (!back || staged->written); k++) {
      char *copy = t->slots[slot].data + k * LANES * t->slots[slot].stride;
      mn_transfer_rows(staged->layout, rows[k].rows.index, 0, t->blocks[k].count, copy, back);
    }
  }
}

#endif
