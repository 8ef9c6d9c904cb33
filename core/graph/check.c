/* Applies the type rules of lua/ldag/opcodes.lua, which describes them. A place is the result, 0,
   or an operand, from 1. What a rule cannot say, because it depends on an attribute or a signature,
   is checked here by hand. */
#include "core/graph/check.h"
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/support/buffer.h"

enum { LANE_FIXED, LANE_ANY, LANE_TRUTH, LANE_CARRIED };
enum { SHAPE_SCALAR, SHAPE_ANY, SHAPE_VECTOR, SHAPE_OR_SCALAR };
enum { MAX_PLACES = 5 };

/* What a rule says of one place. A model is the first place with the same variable. */
typedef struct TypeForm {
  Type named; /* The fixed lane, else the usual one, else void. */
  uint8_t lane, kinds, lane_model;
  uint8_t shape, shape_model;
} TypeForm;

typedef struct TypeRule {
  uint8_t last_place, relation;
  TypeForm forms[MAX_PLACES];
} TypeRule;

#define RELATION_NAME(name, test, complaint) name,
enum { RELATION_NONE, TYPE_RELATIONS(RELATION_NAME) };

#define RULE_ROW(number, ...) [number] = {__VA_ARGS__},
static const TypeRule type_rules[] = {TYPE_RULES(RULE_ROW)};

static inline Type type_at(const Draft *draft, const Type *types, uint32_t place) {
  return place ? types[place - 1] : draft->type;
}

static inline const TypeForm *form_at(const TypeRule *rule, uint32_t place) {
  return &rule->forms[place < rule->last_place ? place : rule->last_place];
}

static inline Type named_lane(const Function *function, const TypeForm *form) {
  return form->named == TYPE_POINTER ? graph_pointer_type(function) : form->named;
}

static ALWAYS_INLINE bool lane_fits(const Function *function, const TypeForm *form, Type type,
                                    Type model) {
  if (form->lane == LANE_FIXED) return type_lane(type) == named_lane(function, form);
  if (!(form->kinds >> type_kind(type) & 1)) return false;
  if (form->lane == LANE_TRUTH) return type == TYPE_I1 || type_is_vector(type);
  return type_lane(type) == type_lane(model) ||
         (form->lane == LANE_CARRIED && function->types_legal && type == TYPE_I32 &&
          type_is_integer(model) && type_bits(model) < 32);
}

static ALWAYS_INLINE bool shape_fits(const TypeForm *form, Type type, Type model) {
  if (form->shape == SHAPE_SCALAR) return !type_is_vector(type);
  if (form->shape == SHAPE_OR_SCALAR && !type_is_vector(type)) return true;
  if (form->shape == SHAPE_VECTOR && !type_is_vector(type)) return false;
  return type_with_lane(model, type_lane(type)) == type;
}

static ALWAYS_INLINE bool place_fits(const Function *function, const TypeForm *form,
                                     const Draft *draft, const Type *types, uint32_t place) {
  Type type = type_at(draft, types, place);
  if (form->lane == LANE_ANY && form->lane_model < place && form->shape_model == form->lane_model)
    return type == type_at(draft, types, form->lane_model);
  return lane_fits(function, form, type, type_at(draft, types, form->lane_model)) &&
         shape_fits(form, type, type_at(draft, types, form->shape_model));
}

typedef struct TypeSize {
  uint32_t bits, lanes;
  bool is_pointer;
} TypeSize;

static inline TypeSize size_of(Type type) {
  return (TypeSize){type_bits(type), type_lanes(type), type_is_pointer(type)};
}

#define RELATION_CASE(name, test, complaint)                                                       \
  case name: return (test) ? NULL : (complaint);

static ALWAYS_INLINE const char *check_relation(const TypeRule *rule, const Draft *draft,
                                                const Type *types) {
  uint32_t count = draft->count;
  TypeSize to = size_of(draft->type), from = size_of(count ? types[0] : TYPE_VOID);
  switch (rule->relation) {
    TYPE_RELATIONS(RELATION_CASE)
  default: return NULL;
  }
}

/* Each rule gets a copy of its own, in which the table is known when compiling. */
static ALWAYS_INLINE bool rule_fits(const Function *function, const TypeRule *rule,
                                    const Draft *draft, const Type *types) {
#pragma GCC unroll 5
  for (uint32_t place = 0; place <= rule->last_place; place++)
    if (place <= draft->count && !place_fits(function, &rule->forms[place], draft, types, place))
      return false;
  for (uint32_t index = rule->last_place; rule->last_place && index < draft->count; index++)
    if (types[index] != types[rule->last_place - 1]) return false;
  return !check_relation(rule, draft, types);
}

static const char *check_access(const Draft *draft, Type value) {
  unsigned bits = access_bits(draft->attribute), width = type_bits(value);
  if (draft->op == OP_LOAD || draft->op == OP_MASKED_LOAD || draft->op == OP_GATHER)
    return bits == width ? NULL : "a load that does not extend must read the width of its type";
  if (draft->op == OP_FLOAD)
    return type_is_float(value) && (bits == 16 || bits == 32) && bits <= width
               ? NULL
               : "fload must extend a narrower float";
  if (bits < 1 || bits > width) return "the access must not be wider than its value";
  return type_is_integer(value) || (bits == width && !(opcode_info[draft->op].traits & TRAIT_READS))
             ? NULL
             : "only an integer can be extended or truncated by an access";
}

static bool match_parts(const Type *types, uint32_t count, const Part *parts, uint32_t part_count,
                        Type pointer) {
  if (count != part_count) return false;
  for (uint32_t i = 0; i < count; i++)
    if (types[i] != parts[i].type && !(parts[i].type == TYPE_POINTER && types[i] == pointer))
      return false;
  return true;
}

static const char *check_call(const Function *function, const Draft *draft, const Type *types) {
  Type pointer = graph_pointer_type(function);
  if (!draft->count || types[0] != pointer) return "the callee must be a pointer";
  if (draft->attribute >= function->module->signatures.count) return "the call has no signature";
  const Signature *signature = signature_at(function->module, draft->attribute);
  if (!match_parts(types + 1, draft->count - 1, signature->arguments, signature->argument_count,
                   pointer))
    return "the arguments do not match the signature";
  bool fits = signature->result_count == 1
                  ? match_parts(&draft->type, 1, signature->results, 1, pointer)
                  : draft->type == TYPE_VOID;
  return fits ? NULL : "the result does not match the signature";
}

static const char *check_other(const Function *function, const Draft *draft, const Type *types) {
  switch (draft->op) {
  case OP_CALL: return check_call(function, draft, types);
  case OP_RET: {
    const Signature *signature = signature_at(function->module, function->signature);
    return match_parts(types, draft->count, signature->results, signature->result_count,
                       graph_pointer_type(function))
               ? NULL
               : "the value does not match the function's result type";
  }
  case OP_SWITCH: return draft->count ? NULL : "a switch needs a value";
  case OP_LANE_SIGNS:
    return function->types_legal ? NULL : "only a vector in a register has its signs gathered";
  default: return NULL;
  }
}

/* What must hold before a rule can be applied. */
static ALWAYS_INLINE const char *check_outline(const Draft *draft) {
  const OpcodeInfo *info = &opcode_info[draft->op];
  Type type = draft->type;
  if (info->operands >= 0 && draft->count != (uint32_t)info->operands)
    return "the number of operands is wrong";
  if (draft->flags & ~info->flags) return "the operation cannot have that flag";
  if (type_bits(type) > MAX_INTEGER_BITS || type_lanes(type) > MAX_LANES ||
      (!type_bits(type) && type_kind(type) - 1u < KIND_POINTER))
    return "the type is out of range";
  return NULL;
}

static ALWAYS_INLINE const char *check_attribute(const Function *function, const Draft *draft,
                                                 const Type *types) {
  const OpcodeInfo *info = &opcode_info[draft->op];
  if (info->typing == TYPING_OTHER) return check_other(function, draft, types);
  if (LIKELY(!(info->traits & (TRAIT_ACCESS | TRAIT_BITS)))) return NULL;
  if (info->traits & TRAIT_ACCESS)
    return check_access(draft, info->typing == TYPING_STORE ? types[0] : draft->type);
  return draft->attribute - 1 < type_bits(draft->type) ? NULL
                                                       : "the field must lie within the value";
}

#define RULE_CASE(number, ...)                                                                     \
  case number:                                                                                     \
    if (!rule_fits(function, &type_rules[number], draft, types)) return false;                     \
    break;

static inline bool types_fit(const Function *function, const Draft *draft, const Type *types) {
  if (check_outline(draft)) return false;
  switch (opcode_info[draft->op].type_rule) { TYPE_RULES(RULE_CASE) }
  return !check_attribute(function, draft, types);
}

/* Void if the models do not tell. */
static Type compose(const Function *function, const TypeForm *form, Type lane, Type shape) {
  lane = form->lane == LANE_FIXED || !lane ? named_lane(function, form) : type_lane(lane);
  if (!lane || (form->shape == SHAPE_VECTOR && !type_is_vector(shape))) return TYPE_VOID;
  return form->shape == SHAPE_SCALAR ? lane : type_with_lane(shape, lane);
}

static const char *complain(const Function *function, uint32_t place, const char *wanted,
                            Type found) {
  Buffer text = {.arena = function->scratch};
  if (place)
    buffer_format(&text, "operand %u", place);
  else
    buffer_text(&text, "the result");
  buffer_format(&text, " must be %s, not %s", wanted, type_name(found).text);
  return buffer_string(&text);
}

/* What is wrong with a type whatever the others are. */
static const char *explain_alone(const Function *function, const TypeForm *form, uint32_t place,
                                 Type type) {
  static const char *const kinds[16] = {
      [1 << KIND_INTEGER] = "an integer",
      [1 << KIND_FLOAT] = "a float",
      [1 << KIND_INTEGER | 1 << KIND_POINTER] = "an integer or a pointer",
      [1 << KIND_INTEGER | 1 << KIND_FLOAT | 1 << KIND_POINTER] = "a value"};
  if (!shape_fits(form, type, type))
    return complain(function, place, type_is_vector(type) ? "a scalar" : "a vector", type);
  if (lane_fits(function, form, type, type)) return NULL;
  if (form->lane == LANE_FIXED || form->lane == LANE_TRUTH)
    return complain(function, place, type_name(compose(function, form, 0, type)).text, type);
  return complain(function, place, kinds[form->kinds], type);
}

/* The operands come first, since the result's type may be inferred from a wrong one. */
static const char *explain_rule(const Function *function, const TypeRule *rule, const Draft *draft,
                                const Type *types) {
  for (uint32_t index = 0; index <= draft->count; index++) {
    uint32_t place = index < draft->count ? index + 1 : 0;
    const char *complaint =
        explain_alone(function, form_at(rule, place), place, type_at(draft, types, place));
    if (complaint) return complaint;
  }
  for (uint32_t place = 0; place <= draft->count; place++) {
    const TypeForm *form = form_at(rule, place);
    Type type = type_at(draft, types, place);
    if (place > rule->last_place && type != types[rule->last_place - 1])
      return complain(function, place, type_name(types[rule->last_place - 1]).text, type);
    if (place_fits(function, form, draft, types, place)) continue;
    Type wanted = compose(function, form, type_at(draft, types, form->lane_model),
                          type_at(draft, types, form->shape_model));
    return complain(function, place, type_name(wanted).text, type);
  }
  return check_relation(rule, draft, types);
}

static NEVER_INLINE const char *explain(const Function *function, const Draft *draft,
                                        const Type *types) {
  unsigned rule = opcode_info[draft->op].type_rule;
  const char *complaint = check_outline(draft);
  if (!complaint && rule) complaint = explain_rule(function, &type_rules[rule], draft, types);
  return complaint ? complaint : check_attribute(function, draft, types);
}

const char *check_types(const Function *function, const Draft *draft, const Type *types) {
  return LIKELY(types_fit(function, draft, types)) ? NULL : explain(function, draft, types);
}

void infer_types(const Function *function, Draft *draft, Type *types) {
  if (!opcode_info[draft->op].type_rule) return;
  const TypeRule *rule = &type_rules[opcode_info[draft->op].type_rule];
  /* By model, the first known type with that variable. */
  Type lanes[MAX_PLACES] = {0}, shapes[MAX_PLACES] = {0}, vector = TYPE_VOID;
  for (uint32_t place = 0; place <= draft->count; place++) {
    const TypeForm *form = form_at(rule, place);
    Type type = type_at(draft, types, place);
    if (type == TYPE_VOID) continue;
    if (!lanes[form->lane_model]) lanes[form->lane_model] = type;
    if (!shapes[form->shape_model] && form->shape != SHAPE_OR_SCALAR)
      shapes[form->shape_model] = type;
    if (!vector && form->shape == SHAPE_VECTOR) vector = type;
  }
  if (rule->relation == RELATION_JOINS && !shapes[0]) {
    uint64_t count = (uint64_t)draft->count * type_lanes(shapes[1]);
    vector = count <= MAX_LANES ? type_vector(TYPE_I1, (unsigned)count) : TYPE_VOID;
  }
  for (uint32_t place = 0; place <= draft->count; place++) {
    const TypeForm *form = form_at(rule, place);
    Type *type = place ? &types[place - 1] : &draft->type, shape = shapes[form->shape_model];
    if (*type != TYPE_VOID) continue;
    if (form->shape == SHAPE_OR_SCALAR) shape = TYPE_VOID;
    if (form->shape == SHAPE_VECTOR && !shape) shape = vector;
    *type = compose(function, form, lanes[form->lane_model], shape);
  }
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
