/* The type rules of lua/ldag/opcodes.lua. */
#include "core/graph/check.h"
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"

#define EXPECT(condition, complaint)                                                               \
  do {                                                                                             \
    if (!(condition)) return complaint;                                                            \
  } while (0)

static bool same_lanes(Type first, Type second) {
  return type_with_lane(first, type_lane(second)) == second;
}
static bool is_scalar_integer(Type type) { return type_is_integer(type) && !type_is_vector(type); }
static bool is_value(Type type) { return type_kind(type) - 1u < KIND_POINTER; }

static bool all_are(const Type *types, uint32_t count, Type type) {
  for (uint32_t i = 0; i < count; i++)
    if (types[i] != type) return false;
  return true;
}

static const char *check_cast(const Function *function, unsigned typing, Type to, Type from) {
  if (typing == TYPING_BITCAST) {
    EXPECT(is_value(to) && is_value(from) && type_is_pointer(to) == type_is_pointer(from),
           "a bitcast cannot change between these kinds of type");
    EXPECT(type_total_bits(to) == type_total_bits(from), "a bitcast must keep the size");
    return NULL;
  }
  EXPECT(same_lanes(to, from), "a cast must keep the lane count");
  Type pointer = graph_pointer_type(function);
  switch (typing) {
  case TYPING_EXTEND:
  case TYPING_TRUNCATE:
    EXPECT(type_is_integer(to) && type_is_integer(from), "the cast must be between integers");
    break;
  case TYPING_FLOAT_EXTEND:
  case TYPING_FLOAT_TRUNCATE:
    EXPECT(type_is_float(to) && type_is_float(from), "the cast must be between floats");
    break;
  case TYPING_TO_FLOAT:
    return type_is_float(to) && type_is_integer(from)
               ? NULL
               : "the cast must be from an integer to a float";
  case TYPING_FROM_FLOAT:
    return type_is_integer(to) && type_is_float(from)
               ? NULL
               : "the cast must be from a float to an integer";
  case TYPING_TO_POINTER:
    return type_lane(to) == pointer && type_is_integer(from)
               ? NULL
               : "the cast must be from an integer to a pointer";
  default:
    return type_is_integer(to) && type_lane(from) == pointer
               ? NULL
               : "the cast must be from a pointer to an integer";
  }
  if (typing == TYPING_EXTEND || typing == TYPING_FLOAT_EXTEND)
    return type_bits(to) >= type_bits(from) ? NULL : "an extension cannot make a value narrower";
  return type_bits(to) <= type_bits(from) ? NULL : "a truncation cannot make a value wider";
}

static const char *check_width(const Draft *draft, Type value) {
  unsigned bits = access_bits(draft->attribute), width = type_bits(value);
  EXPECT(is_value(value), "memory holds only integers, floats and pointers");
  if (draft->op == OP_LOAD || draft->op == OP_MASKED_LOAD || draft->op == OP_GATHER)
    return bits == width ? NULL : "a load that does not extend must read the width of its type";
  if (draft->op == OP_FLOAD)
    return type_is_float(value) && (bits == 16 || bits == 32) && bits <= width
               ? NULL
               : "fload must extend a narrower float";
  EXPECT(bits >= 1 && bits <= width, "the access must not be wider than its value");
  EXPECT(type_is_integer(value) ||
             (bits == width && !(opcode_info[draft->op].traits & TRAIT_READS)),
         "only an integer can be extended or truncated by an access");
  return NULL;
}

static const char *check_memory(const Function *function, const Draft *draft, const Type *types) {
  Type pointer = graph_pointer_type(function), value = draft->type, address = types[0];
  switch (opcode_info[draft->op].typing) {
  case TYPING_STORE:
    EXPECT(draft->type == TYPE_VOID, "a store has no value");
    value = types[0];
    address = types[1];
    break;
  case TYPING_ATOMIC:
    EXPECT(all_are(types + 1, draft->count - 1, value), "the operands must have the result's type");
    break;
  case TYPING_MASKED_LOAD:
    EXPECT(type_is_vector(value) && types[1] == type_with_lane(value, TYPE_I1) && types[2] == value,
           "a masked load needs a lane of i1 and a value for each of its lanes");
    if (opcode_is_gather(draft->op)) pointer = type_with_lane(value, pointer);
    break;
  }
  EXPECT(address == pointer, "the address must be a pointer");
  return check_width(draft, value);
}

/* Once types are legal, a narrow lane travels in the low bits of an i32. */
static bool carries_lane(const Function *function, Type scalar, Type vector) {
  return scalar == type_lane(vector) || (function->types_legal && scalar == TYPE_I32 &&
                                         type_is_integer(vector) && type_bits(vector) < 32);
}

static const char *check_vector(const Function *function, const Draft *draft, const Type *types) {
  Type type = draft->type, lane = type_lane(type);
  unsigned typing = opcode_info[draft->op].typing;
  if (typing == TYPING_EXTRACT || typing == TYPING_REDUCE) {
    EXPECT(type_is_vector(types[0]) && carries_lane(function, type, types[0]),
           "the result must be a lane of the vector");
    if (typing == TYPING_REDUCE) return type_is_integer(type) ? NULL : "the lanes must be integers";
    return is_scalar_integer(types[1]) ? NULL : "a lane index must be an integer";
  }
  EXPECT(type_is_vector(type) && draft->count, "the result must be a vector");
  switch (typing) {
  case TYPING_INSERT:
    EXPECT(types[0] == type && carries_lane(function, types[1], type),
           "the value must be a lane of the vector");
    return is_scalar_integer(types[2]) ? NULL : "a lane index must be an integer";
  case TYPING_SHUFFLE:
    EXPECT(type_is_vector(types[0]) && types[0] == types[1] && type_lane(types[0]) == lane,
           "a shuffle needs two equal vectors with the result's lane type");
    return types[2] == type_with_lane(type, TYPE_I32)
               ? NULL
               : "the mask needs an i32 for each lane of the result";
  case TYPING_CONCAT:
    EXPECT(type_is_vector(types[0]) && all_are(types, draft->count, types[0]) &&
               type_lane(types[0]) == lane &&
               type_lanes(types[0]) * draft->count == type_lanes(type),
           "the operands must be equal vectors that add up to the result");
    return NULL;
  default:
    EXPECT(opcode_info[draft->op].operands == 1 || draft->count == type_lanes(type),
           "there must be an operand for each lane");
    return all_are(types, draft->count, types[0]) && carries_lane(function, types[0], type)
               ? NULL
               : "the operands must have the lane type";
  }
}

static bool match_parts(const Type *types, uint32_t count, const Part *parts, uint32_t part_count,
                        Type pointer) {
  if (count != part_count) return false;
  for (uint32_t i = 0; i < count; i++)
    if (types[i] != parts[i].type && !(parts[i].type == TYPE_POINTER && types[i] == pointer))
      return false;
  return true;
}

static const char *check_other(const Function *function, const Draft *draft, const Type *types) {
  Type pointer = graph_pointer_type(function);
  const Signature *signature;
  switch (draft->op) {
  case OP_CALL:
    EXPECT(draft->count && types[0] == pointer, "the callee must be a pointer");
    EXPECT(draft->attribute < function->module->signatures.count, "the call has no signature");
    signature = signature_at(function->module, draft->attribute);
    EXPECT(match_parts(types + 1, draft->count - 1, signature->arguments, signature->argument_count,
                       pointer),
           "the arguments do not match the signature");
    EXPECT(signature->result_count == 1
               ? match_parts(&draft->type, 1, signature->results, 1, pointer)
               : draft->type == TYPE_VOID,
           "the result does not match the signature");
    return NULL;
  case OP_RET:
    signature = signature_at(function->module, function->signature);
    EXPECT(match_parts(types, draft->count, signature->results, signature->result_count, pointer),
           "the value does not match the function's result type");
    return NULL;
  case OP_SWITCH:
    EXPECT(draft->count && is_scalar_integer(types[0]) && all_are(types, draft->count, types[0]),
           "a switch needs an integer and cases of its type");
    return NULL;
  case OP_MEMCPY:
  case OP_MEMMOVE:
  case OP_MEMSET:
    EXPECT(types[0] == pointer && types[1] == (draft->op == OP_MEMSET ? TYPE_I8 : pointer) &&
               types[2] == TYPE_I64,
           "a block operation needs a pointer, a pointer or a byte, and an i64");
    return NULL;
  case OP_DYNAMIC_ALLOCA:
    EXPECT(draft->type == pointer, "the result must be a pointer");
    return types[0] == TYPE_I64 ? NULL : "the size must be an i64";
  case OP_LANE_SIGNS:
    EXPECT(function->types_legal, "only a vector in a register has its signs gathered");
    return draft->type == TYPE_I32 && type_is_vector(types[0]) ? NULL
                                                               : "it takes a vector to an i32";
  case OP_PREFETCH:
    EXPECT(draft->type == TYPE_VOID && types[0] == pointer && all_are(types + 1, 3, TYPE_I32),
           "a prefetch needs a pointer and three i32s");
    return NULL;
  case OP_ASM_OPERAND:
    return draft->type == TYPE_I64 && types[0] == TYPE_I64 ? NULL : "it needs an i64";
  case OP_JUMP_TABLE: return types[0] == TYPE_I64 ? NULL : "the index must be an i64";
  case OP_VA_START:
  case OP_VA_COPY:
  case OP_LIFETIME_START:
  case OP_LIFETIME_END:
  case OP_STACKRESTORE:
  case OP_INDIRECTBR:
    return all_are(types, draft->count, pointer) ? NULL : "the operands must be pointers";
  default: return NULL;
  }
}

static const char *check_comparison(unsigned typing, Type type, const Type *types) {
  EXPECT(types[0] == types[1], "the operands must have one type");
  if (typing == TYPING_FLOAT_COMPARE)
    EXPECT(type_is_float(types[0]), "the operands must be floats");
  else
    EXPECT(type_is_integer(types[0]) || (typing == TYPING_COMPARE && type_is_pointer(types[0])),
           "the operands must be integers");
  EXPECT(type_is_integer(type) && same_lanes(type, types[0]) &&
             (type_bits(type) == 1 || (type_is_vector(type) && typing != TYPING_OVERFLOW)),
         "the result must be an i1 for each lane");
  return NULL;
}

const char *check_types(const Function *function, const Draft *draft, const Type *types) {
  const OpcodeInfo *info = &opcode_info[draft->op];
  Type type = draft->type;
  EXPECT(info->operands < 0 || draft->count == (uint32_t)info->operands,
         "the number of operands is wrong");
  EXPECT(!(draft->flags & ~info->flags), "the operation cannot have that flag");
  EXPECT(type_bits(type) <= MAX_INTEGER_BITS && type_lanes(type) <= MAX_LANES &&
             (type_bits(type) || !is_value(type)),
         "the type is out of range");
  switch (info->typing) {
  case TYPING_LEAF: return NULL;
  case TYPING_ADDRESS:
    return type == graph_pointer_type(function) ? NULL : "the result must be a pointer";
  case TYPING_INTEGER:
    EXPECT(type_is_integer(type), "the operands must be integers");
    EXPECT(draft->op != OP_BSWAP || type_bits(type) % 16 == 0, "bswap needs a multiple of 16 bits");
    EXPECT(!(info->traits & TRAIT_BITS) || draft->attribute - 1 < type_bits(type),
           "the field must lie within the value");
    break;
  case TYPING_FLOAT: EXPECT(type_is_float(type), "the operands must be floats"); break;
  case TYPING_SAME: EXPECT(is_value(type), "the operands must be values"); break;
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE:
  case TYPING_OVERFLOW: return check_comparison(info->typing, type, types);
  case TYPING_SELECT:
    EXPECT(types[0] == TYPE_I1 ||
               (type_is_vector(type) && type_is_integer(types[0]) && same_lanes(types[0], type)),
           "the condition must be an i1");
    return is_value(type) && types[1] == type && types[2] == type
               ? NULL
               : "both arms must have the result's type";
  case TYPING_PTRADD:
    EXPECT(type_lane(type) == graph_pointer_type(function) && types[0] == type,
           "the base must be a pointer");
    return types[1] == type_with_lane(type, TYPE_I64) ? NULL : "the offset must be an i64";
  case TYPING_LOAD:
  case TYPING_STORE:
  case TYPING_ATOMIC:
  case TYPING_MASKED_LOAD: return check_memory(function, draft, types);
  case TYPING_EXTRACT:
  case TYPING_INSERT:
  case TYPING_SHUFFLE:
  case TYPING_LANES:
  case TYPING_CONCAT:
  case TYPING_REDUCE: return check_vector(function, draft, types);
  case TYPING_BRANCH:
    return types[0] == TYPE_I1 && type == TYPE_VOID ? NULL : "the condition must be an i1";
  case TYPING_OPERAND: return type == TYPE_OPERAND ? NULL : "the result must be an operand";
  case TYPING_OTHER: return check_other(function, draft, types);
  default: return check_cast(function, info->typing, type, types[0]);
  }
  return all_are(types, draft->count, type) ? NULL : "the operands must have the result's type";
}

enum { FEW_OPERANDS = 32 };

const char *check_draft(const Function *function, const Draft *draft) {
  Type few[FEW_OPERANDS];
  Type *types =
      draft->count <= FEW_OPERANDS ? few : ARENA_ARRAY(function->scratch, Type, draft->count);
  few[0] = TYPE_VOID;
  for (uint32_t i = 0; i < draft->count; i++) types[i] = node_type(function, draft->operands[i]);
  const char *complaint = check_types(function, draft, types);
  if (!complaint && draft->op == OP_SHUFFLEVECTOR &&
      !node_is_constant(function, draft->operands[2]))
    return "the mask must be a constant";
  return complaint;
}

const char *check_node(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  NodeId few[FEW_OPERANDS];
  NodeId *operands =
      record->count <= FEW_OPERANDS ? few : ARENA_ARRAY(function->scratch, NodeId, record->count);
  few[0] = 0;
  for (uint32_t i = 0; i < record->count; i++) operands[i] = node_operand(function, node, i);
  return check_draft(function, &(Draft){record->op, record->flags, record->type, record->attribute,
                                        record->count, operands});
}
