#include "core/target/target.h"
#include "core/graph/access.h"
#include "core/graph/module.h"
#include <string.h>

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

_Static_assert(SIMPLE_COUNT <= 8 * sizeof(uint32_t), "each has a bit in `TypePairs`");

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
  case TYPE_EXTENDED: return SIMPLE_EXTENDED;
  case TYPE_I8 + 16 * LANE: return SIMPLE_V16I8;
  case TYPE_I16 + 8 * LANE: return SIMPLE_V8I16;
  case TYPE_I32 + 4 * LANE: return SIMPLE_V4I32;
  case TYPE_I64 + 2 * LANE:
  case TYPE_POINTER + 2 * LANE: return SIMPLE_V2I64;
  case TYPE_FLOAT + 4 * LANE: return SIMPLE_V4FLOAT;
  case TYPE_DOUBLE + 2 * LANE: return SIMPLE_V2DOUBLE;
  case TYPE_I8 + 32 * LANE: return SIMPLE_V32I8;
  case TYPE_I16 + 16 * LANE: return SIMPLE_V16I16;
  case TYPE_I32 + 8 * LANE: return SIMPLE_V8I32;
  case TYPE_I64 + 4 * LANE:
  case TYPE_POINTER + 4 * LANE: return SIMPLE_V4I64;
  case TYPE_FLOAT + 8 * LANE: return SIMPLE_V8FLOAT;
  case TYPE_DOUBLE + 4 * LANE: return SIMPLE_V4DOUBLE;
  default: return SIMPLE_OTHER;
  }
}

bool target_holds_type(const Function *function, Type type) {
  const Target *target = function->module->target;
  unsigned class = target_class_of(target, type);
  if (class == NO_REGISTER) return false;
  FeatureSet needs = target->tables->classes[class].needs;
  return !needs || function_has_features(function, needs);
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
  case OP_INVOKE:
  case OP_LANDING_PAD:
  case OP_EXCEPTION_SELECTOR:
  case OP_EXCEPTION_TYPE_ID:
  case OP_UNREACHABLE:
  case OP_RET:
  case OP_ABI_CALL:
  case OP_ABI_ASSEMBLY:
  case OP_ABI_TAIL_CALL:
  case OP_ABI_RETURN:
  case OP_ABI_INCOMING: return true;
  default: return opcode_is_floating(op);
  }
}

static bool allows(uint32_t seconds, Type second) {
  return second == TYPE_VOID ? seconds != 0 : seconds >> simple_type(second) & 1;
}

bool target_is_legal(const Function *function, Opcode op, Type type, Type second) {
  if (opcode_is_selected(op) || op == OP_AS_ADDRESS || op == OP_AS_CONDITION) return true;
  if (needs_only_a_type(op)) return type == TYPE_VOID || target_holds_type(function, type);
  const TargetTables *tables = function->module->target->tables;
  SimpleType main = simple_type(type);
  if (allows((*tables->legal)[op][main], second)) return true;
  FeatureSet features = function_features(function);
  for (unsigned at = tables->optional_starts[op]; features && at < tables->optional_starts[op + 1];
       at++) {
    const OptionalPairs *pairs = &tables->optional[at];
    if (pairs->main == main && !(pairs->needs & ~features) && allows(pairs->seconds, second))
      return true;
  }
  return false;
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
    if (!target_holds_type(function, operand_type)) return false;
    second = operand_type;
    break;
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE:
    if (!target_holds_type(function, type)) return false;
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
  return allows((*target->tables->free_casts)[op][simple_type(to)], from);
}
