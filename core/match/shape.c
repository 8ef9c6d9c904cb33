#include "core/match/shape.h"

#include "core/graph/access.h"
#include "core/match/facts.h"
#include "core/match/plan.h"

static bool is_about_type(Instruction fact) { return fact >= DO_WIDTH; }

static bool has_fixed_type(Type type, const Word *list) {
  for (const Word *half = list + 1; half < list + 1 + 2 * list[0]; half += 2) {
    Type wanted = (Type)half[1] << 16 | half[0];
    if (type == wanted || type_lane(type) == wanted) return true;
  }
  return false;
}

static bool has_fact(Function *function, const Word *test, NodeId node) {
  Instruction fact = (Instruction)test[2];
  Int128 subject = is_about_type(fact) ? node_type(function, node) : node, answer;
  return fact_compute(function, PHASE_EARLY, fact, subject, test[3], &answer) &&
         answer >= test[4] && answer <= test[5];
}

bool shape_allows_opcode(const uint8_t *traits, const Word *test, Opcode op) {
  switch ((Instruction)test[0]) {
  case DO_IS_OPCODE: return op == test[2];
  case DO_IS_ANY_OPCODE:
    for (unsigned i = 0; i < test[2]; i++)
      if (test[3 + i] == op) return true;
    return false;
  case DO_IS_INTEGER: return op == OP_CONST;
  case DO_HAS_FACT:
    return test[2] != DO_IS_CONSTANT ||
           (opcode_is_constant(op) >= test[4] && opcode_is_constant(op) <= test[5]);
  case DO_PAIR: return traits[op] & TRAIT_COMMUTATIVE;
  default: return true;
  }
}

bool shape_holds(Function *function, const Word *test, NodeId node) {
  const Node *record = node_at(function, node);
  switch ((Instruction)test[0]) {
  case DO_HAS_FLAGS: return (record->flags & test[2]) == test[2];
  case DO_HAS_FLAGS_IF: return record->op != test[2] || record->flags & test[3];
  case DO_HAS_ONE_USE: return record->use_count == 1;
  case DO_HAS_FIXED_TYPE: return has_fixed_type(record->type, test + 2);
  case DO_HAS_FACT: return has_fact(function, test, node);
  case DO_IS_INTEGER: return record->op == OP_CONST && type_is_integer(record->type);
  default: return shape_allows_opcode(function->traits, test, record->op);
  }
}

uint64_t shape_test_mask(const Word *test) {
  Node fields = {.op = UINT16_MAX};
  if (shape_test_is_of_access(test)) {
    fields.attribute = access_make(access_bits(UINT32_MAX), 0, access_ordering(UINT32_MAX));
    return shape_of_access(&fields);
  }
  switch ((Instruction)test[0]) {
  case DO_HAS_FLAGS: fields.flags = test[2]; break;
  case DO_HAS_FLAGS_IF: fields.flags = test[3]; break;
  case DO_HAS_ONE_USE: fields.use_count = 1; break;
  case DO_HAS_FIXED_TYPE: fields.type = INT32_MAX; break;
  case DO_IS_INTEGER: fields.type = (Type)7 << 28; break;
  case DO_HAS_FACT:
    if (test[2] == DO_FLAGS) fields.flags = test[3];
    if (is_about_type((Instruction)test[2])) fields.type = INT32_MAX;
    break;
  default: break;
  }
  return shape_of(&fields);
}
