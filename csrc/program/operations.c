// The list of instructions as data, and the names that programs are described with.
#include "program/program.h"

#define TYPE_FLOATS MN_FLOAT32, false
#define TYPE_QUATS MN_FLOAT32, true
#define TYPE_DOUBLES MN_FLOAT64, false
#define TYPE_BOOLS MN_BOOL, false
#define TYPE_INT8S MN_INT8, false
#define TYPE_INT16S MN_INT16, false
#define TYPE_INT32S MN_INT32, false
#define TYPE_INTEGERS MN_INT64, false
#define TYPE_UINT8S MN_UINT8, false
#define TYPE_UINT16S MN_UINT16, false
#define TYPE_UINT32S MN_UINT32, false
#define TYPE_WORDS MN_UINT64, false
#define TYPE_F32 TYPE_FLOATS
#define TYPE_F64 TYPE_DOUBLES
#define TYPE_I64 TYPE_INTEGERS
#define TYPE_MASK MN_MASK, false

#define OPERAND(name, access, type, length, axis) {#name, access, TYPE_##type, length, MN_##axis},
#define IN(name, type, length, axis) OPERAND(name, MN_IN, type, length, axis)
#define OUT(name, type, length, axis) OPERAND(name, MN_OUT, type, length, axis)
#define UPDATE(name, type, length, axis) OPERAND(name, MN_UPDATE, type, length, axis)
#define SETTING(name, type, length, axis) OPERAND(name, MN_SETTING, type, length, axis)
#define SOURCE(name, type) OPERAND(name, MN_SOURCE, type, 1, EACH)
#define FRAME(name) OPERAND(name, MN_FRAME, INTEGERS, 1, FIXED)
#define REGISTER(name, type) OPERAND(name, MN_REGISTER, type, 1, FIXED)
#define RESULT(name, type) OPERAND(name, MN_RESULT, type, 1, FIXED)
#define WINDOW(name) OPERAND(name, MN_MOVED_WINDOW, INTEGERS, 1, FIXED)
#define TARGET(name) OPERAND(name, MN_TARGET, INTEGERS, 1, FIXED)

// Each list ends with an empty entry, since an instruction may have no operands.
#define OP(name, ...) static const mn_operand_spec name##_operands[] = {__VA_ARGS__{0}};
#include "program/instructions.h"
#undef OP

#define OP(name, ...)                                                                              \
  [MN_OP_##name] = {#name, name##_operands, sizeof name##_operands / sizeof(mn_operand_spec) - 1},
const mn_operation_spec mn_operations[MN_OPERATIONS] = {
#include "program/instructions.h"
};

const char *const mn_scope_names[MN_SCOPES] = {
    [MN_PER_ENV] = "env",     [MN_PER_ITERATION] = "iteration",
    [MN_PER_FRAME] = "frame", [MN_TABLE] = "table",
    [MN_SHARED] = "shared",   [MN_SCRATCH] = "scratch",
    [MN_UNIFORM] = "uniform", [MN_WINDOW] = "window"};

const char *const mn_dtype_names[MN_DTYPES] = {
    [MN_FLOAT32] = "float32", [MN_FLOAT64] = "float64", [MN_BOOL] = "bool",
    [MN_INT8] = "int8",       [MN_INT16] = "int16",     [MN_INT32] = "int32",
    [MN_INT64] = "int64",     [MN_UINT8] = "uint8",     [MN_UINT16] = "uint16",
    [MN_UINT32] = "uint32",   [MN_UINT64] = "uint64",   [MN_MASK] = "mask"};

int mn_find_name(const char *name, const char *const *names, int count) {
  for (int i = 0; i < count; i++) {
    if (strcmp(name, names[i]) == 0) {
      return i;
    }
  }
  return -1;
}

int mn_operation_named(const char *name) {
  for (int i = 0; i < MN_OPERATIONS; i++) {
    if (name[0] == mn_operations[i].name[0] && strcmp(name, mn_operations[i].name) == 0) {
      return i;
    }
  }
  return -1;
}
