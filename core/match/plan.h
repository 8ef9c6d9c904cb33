/* A rule's result before it exists. Nodes are planned and checked first, and built only when the
   whole result is known to be right, so that a refusal half way changes nothing. Constants are the
   exception: they have no place, and are made at once. */
#ifndef LDAG_MATCH_PLAN_H
#define LDAG_MATCH_PLAN_H

#include "core/match/matcher.h"

/* A node, or `PLANNED` and the index of a step. 0 means that something was refused. */
typedef uint32_t Value;
#define PLANNED ((Value)1 << 31)

enum { MAX_STEPS = 128, MAX_STEP_OPERANDS = 64, MAX_FROM = 16, MAX_REPLACEMENTS = 8 };
enum { PLAN_POOL_SIZE = 512 };

typedef enum Option {
  OPTION_BITS,
  OPTION_OFFSET,
  OPTION_ALIGN,
  OPTION_ORDERING,
  OPTION_SWAP,
  OPTION_FROM /* Each adds an access. */
} Option;

/* What a result says in braces, flags aside. All zeros is nothing. */
typedef struct Options {
  unsigned given; /* A bit per `Option`. */
  uint32_t from_count;
  const char *library; /* The function that a `call` calls. */
  int64_t values[OPTION_FROM];
  NodeId from[MAX_FROM];
} Options;

typedef struct PlanStep {
  Draft draft; /* Its operands are values. */
  const NodeId *from;
  const char *library;
  uint8_t from_count;
  bool swap;
  bool live;
  NodeId place; /* It goes before this node; 0 for the root's place. */
  NodeId built;
} PlanStep;

typedef struct Replacement {
  NodeId old;
  Value value;
} Replacement;

typedef struct Plan {
  Function *function;
  Phase phase;
  NodeId root;
  const char *refusal; /* The reason for the latest one. */
  bool is_in_root;     /* Set by `plan_check`: the last step can take over the root's node. */
  bool moves_access;   /* Set by `plan_check`: more than a plain root is in some `from`. */
  uint32_t step_count, pool_size, replacement_count;
  Replacement replacements[MAX_REPLACEMENTS + 1]; /* The root's is added last. */
  PlanStep steps[MAX_STEPS];
  Value pool[PLAN_POOL_SIZE]; /* Operands and `from` lists. */
} Plan;

static inline void plan_init(Plan *plan, Function *function, Phase phase, NodeId root) {
  plan->function = function;
  plan->phase = phase;
  plan->root = root;
  plan->refusal = NULL;
  plan->step_count = plan->pool_size = plan->replacement_count = 0;
}

static inline bool value_is_planned(Value value) { return (value & PLANNED) != 0; }
static inline PlanStep *plan_step(Plan *plan, Value value) {
  return &plan->steps[value & ~PLANNED];
}
static inline Type plan_type(Plan *plan, Value value) {
  return value_is_planned(value) ? plan_step(plan, value)->draft.type
                                 : node_type(plan->function, value);
}
static inline Value plan_refuse(Plan *plan, const char *reason) {
  plan->refusal = reason;
  return 0;
}
static inline bool option_is_given(const Options *options, Option option) {
  return options->given >> option & 1;
}

/* Whether the attribute of such a node, selected or not, is an access. */
static inline bool opcode_has_access(const Function *function, Opcode op) {
  unsigned traits = opcode_traits(function, op);
  if (!opcode_is_selected(op)) return traits & TRAIT_ACCESS;
  return (traits & (TRAIT_ACCESS | TRAIT_READS | TRAIT_EFFECT)) && !(traits & TRAIT_TERMINATOR);
}

/* Planning: plan.c. */

/* The draft's attribute comes from the options, and a selected instruction's type from its table.
 */
Value plan_add(Plan *plan, const Draft *draft, const Options *options);
/* The same for each kind of node. The operands may be changed, and have room for one more. */
Value plan_add_instruction(Plan *plan, Opcode op, unsigned flags, Value *operands, uint32_t count,
                           const Options *options);
Value plan_add_operation(Plan *plan, Opcode op, unsigned flags, Value *operands, uint32_t count,
                         const Options *options, Type type);
/* The node again, with other flags. */
Value plan_copy(Plan *plan, NodeId node, unsigned flags);
Value plan_resize(Plan *plan, Opcode extension, Type type, Value value);
/* The constant that a value with constant operands comes to. */
Value plan_fold(Plan *plan, Value value);
/* Forgets every step after the first `step_count`. */
void plan_cut(Plan *plan, uint32_t step_count);

/* The constant or existing node that the value reduces to: simplify.c. */
Value plan_simplify(Plan *plan, Value value);

/* Accesses: plan_memory.c. */

/* Completes an access from those that it replaces: its attribute, flags and place, and its address
   if `operands`, which has room for one more, lacks it. */
bool plan_access(Plan *plan, PlanStep *step, Value *operands, const Options *options);
/* Whether the live steps leave every volatile or atomic access happening exactly once. */
bool plan_keeps_accesses(Plan *plan);
/* Removes the effects that the built steps replace. */
void plan_remove_accesses(Plan *plan);

/* Carrying out: commit.c. */

/* Whether `value` may stand for `old` in the phase. */
bool types_are_compatible(const Function *function, Phase phase, Type old, Type value);
/* Whether a value of the type may be made in the function as it now is. */
bool type_is_allowed(const Function *function, Type type);
/* Whether the target can select the step, where the phase demands that. */
bool plan_is_selectable(Plan *plan, const PlanStep *step);
/* Adds the root's replacement, and says whether the plan is right and changes anything. */
bool plan_check(Plan *plan, Value value);
/* Builds a checked plan and replaces the nodes. Returns what `matcher_rewrite` does. Unless
   `is_watched`, selection may turn the root itself into its instruction. */
NodeId plan_commit(Plan *plan, bool is_watched);

#endif
