#include "core/target/target.h"
#include "core/graph/access.h"
#include "core/graph/module.h"
#include <string.h>

static bool is_among(const char *const *names, const char *name, size_t length) {
  for (; *names; names++)
    if (strlen(*names) == length && !memcmp(*names, name, length)) return true;
  return false;
}

const Target *target_find(const char *name) {
  for (const Target *const *target = all_targets; *target; target++) {
    const TargetTables *tables = (*target)->tables;
    if (!strcmp(tables->name, name) || is_among(tables->architectures, name, strcspn(name, "-")))
      return *target;
  }
  return NULL;
}

static bool holds_feature(const char *list, const char *name) {
  bool has_sign = *name == '+' || *name == '-', holds = false;
  if (!has_sign) return !strcmp(list, name);
  for (const char *at = list; (at = strstr(at, name + 1)); at++)
    if (at > list && (at - 1 == list || at[-2] == ',') && strchr(",", at[strlen(name + 1)]))
      holds = at[-1] == *name;
  return holds;
}

const char *target_find_feature(const char *const *names, const char *list) {
  for (; *names; names++)
    if (holds_feature(list, *names)) return *names;
  return NULL;
}

unsigned target_cpu_level(const Target *target, const char *cpu, size_t length) {
  for (unsigned level = 0; level < target->tables->cpu_level_count; level++)
    if (is_among(target->tables->cpu_levels[level].names, cpu, length)) return level;
  return 0;
}

SimpleType simple_type_of_other(Type type) {
  enum { LANE = 1 << 14 };
  switch (type) {
  case TYPE_VOID: return SIMPLE_VOID;
  case TYPE_I1: return SIMPLE_I1;
  case TYPE_I8: return SIMPLE_I8;
  case TYPE_I16: return SIMPLE_I16;
  case TYPE_POINTER: return SIMPLE_I64;
  case TYPE_FLOAT: return SIMPLE_FLOAT;
  case TYPE_DOUBLE: return SIMPLE_DOUBLE;
  case TYPE_I8 + 16 * LANE: return SIMPLE_V16I8;
  case TYPE_I16 + 8 * LANE: return SIMPLE_V8I16;
  case TYPE_I32 + 4 * LANE: return SIMPLE_V4I32;
  case TYPE_I64 + 2 * LANE:
  case TYPE_POINTER + 2 * LANE: return SIMPLE_V2I64;
  case TYPE_FLOAT + 4 * LANE: return SIMPLE_V4FLOAT;
  case TYPE_DOUBLE + 2 * LANE: return SIMPLE_V2DOUBLE;
  default: return SIMPLE_OTHER;
  }
}

static bool needs_only_a_type(Opcode op) {
  switch (op) {
  case OP_PARAMETER:
  case OP_CALL_RESULT:
  case OP_PHI:
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT:
  case OP_FREEZE:
  case OP_CALL:
  case OP_VA_START:
  case OP_VA_COPY:
  case OP_JUMP:
  case OP_UNREACHABLE:
  case OP_RET:
  case OP_ABI_CALL:
  case OP_ABI_TAIL_CALL:
  case OP_ABI_RETURN:
  case OP_ABI_INCOMING: return true;
  default: return opcode_is_floating(op);
  }
}

static bool allows(const TypePairs *pairs, Opcode op, Type type, Type second) {
  unsigned seconds = (*pairs)[op][simple_type(type)];
  return second == TYPE_VOID ? seconds != 0 : seconds >> simple_type(second) & 1;
}

bool target_is_legal(const Function *function, Opcode op, Type type, Type second) {
  const Module *module = function->module;
  if (opcode_is_selected(op) || op == OP_AS_ADDRESS || op == OP_AS_CONDITION) return true;
  if (needs_only_a_type(op)) return type == TYPE_VOID || target_type_is_legal(module->target, type);
  unsigned level = symbol_at(module, function->symbol)->cpu_level;
  return allows(module->target->tables->cpu_levels[level].legal, op, type, second);
}

static Type lane_in_memory(const Draft *draft, Type value) {
  unsigned bits = access_bits(draft->attribute);
  return type_is_float(value) ? type_float(bits) : type_integer(bits);
}

bool target_node_is_legal(const Function *function, const Draft *draft, Type operand_type) {
  if (opcode_is_selected(draft->op)) return true;
  Type type = draft->type, second = TYPE_VOID;
  switch (opcode_info[draft->op].typing) {
  case TYPING_SELECT:
  case TYPING_EXTEND:
  case TYPING_TRUNCATE:
  case TYPING_FLOAT_EXTEND:
  case TYPING_FLOAT_TRUNCATE:
  case TYPING_TO_FLOAT:
  case TYPING_FROM_FLOAT:
  case TYPING_TO_POINTER:
  case TYPING_FROM_POINTER:
  case TYPING_BITCAST:
    if (!target_type_is_legal(function->module->target, operand_type)) return false;
    second = operand_type;
    break;
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE:
    if (!target_type_is_legal(function->module->target, type)) return false;
    type = operand_type;
    break;
  case TYPING_OVERFLOW:
  case TYPING_REDUCE:
  case TYPING_EXTRACT: type = operand_type; break;
  case TYPING_STORE: type = operand_type; __attribute__((fallthrough));
  case TYPING_LOAD:
  case TYPING_ATOMIC: second = lane_in_memory(draft, type); break;
  default:
    if (draft->op == OP_SEXT_INREG) second = type_integer(draft->attribute);
  }
  return target_is_legal(function, draft->op, type, second);
}

bool target_cast_is_free(const Target *target, Opcode op, Type from, Type to) {
  return allows(target->tables->free_casts, op, to, from);
}
