/* Objects flow forward from the nodes that name them, through `ptradd`, phis and selects. An object
   escapes at any use that could copy its address: a store of it, a cast to an integer, a call. It
   also escapes where it meets another object in a phi or a select, so a pointer of unknown origin
   never reaches an object that has not escaped.

   A node's object changes at most twice, from none to one to `MIXED`, and an escape is never taken
   back. So following edits costs no more than a look at each use that is new or has a new value. */
#include "core/analysis/object.h"

#define MIXED UINT32_MAX

typedef struct Pointer {
  NodeId object; /* Of a node that passes a pointer on; 0 while no object has reached it. */
  bool escapes;  /* Of an object. */
} Pointer;

typedef struct Objects {
  LIST(Pointer) pointers; /* By node. */
  UseId seen;             /* The uses before this one have been followed. */
  IndexList waiting;      /* Nodes whose object has changed. */
} Objects;

static const Symbol *callee_of(const Function *function, NodeId call) {
  const Node *callee = node_at(function, node_operand(function, call, 0));
  if (callee->op != OP_GLOBAL_ADDRESS) return NULL;
  const Symbol *symbol = symbol_at(function->module, callee->attribute);
  return symbol->kind == SYMBOL_FUNCTION && symbol->signature ? symbol : NULL;
}

static const Signature *signature_of_call(const Function *function, NodeId call) {
  return signature_at(function->module, node_at(function, call)->attribute);
}

uint32_t call_hints(const Function *function, NodeId call) {
  const Symbol *callee = callee_of(function, call);
  return signature_of_call(function, call)->flags | (callee ? callee->hints : 0);
}

unsigned call_argument_flags(const Function *function, NodeId call, uint32_t operand) {
  const Signature *signature = signature_of_call(function, call);
  unsigned flags = signature->arguments[operand - 1].flags;
  const Symbol *callee = callee_of(function, call);
  if (!callee) return flags;
  const Signature *own = signature_at(function->module, callee->signature);
  if (own->argument_count != signature->fixed_count || operand > own->argument_count) return flags;
  return flags |
         (own->arguments[operand - 1].flags & (PART_NO_CAPTURE | PART_NO_READ | PART_NO_WRITE));
}

static bool gives_unique_pointer(const Signature *signature) {
  return signature->result_count == 1 && signature->results[0].flags & PART_NO_ALIAS;
}

static bool allocates(const Function *function, NodeId call) {
  const Symbol *callee = callee_of(function, call);
  return gives_unique_pointer(signature_of_call(function, call)) ||
         (callee && gives_unique_pointer(signature_at(function->module, callee->signature)));
}

static const Part *part_of_parameter(const Function *function, const Node *parameter) {
  return &signature_at(function->module, function->signature)->arguments[parameter->attribute];
}

ObjectKind object_kind(const Function *function, NodeId object) {
  const Node *node = node_at(function, object);
  if (node->type != TYPE_POINTER) return OBJECT_UNKNOWN;
  switch (node->op) {
  case OP_FRAME_SLOT: return OBJECT_LOCAL;
  case OP_DYNAMIC_ALLOCA: return OBJECT_UNIQUE;
  case OP_CALL: return allocates(function, object) ? OBJECT_UNIQUE : OBJECT_UNKNOWN;
  case OP_GLOBAL_ADDRESS:
    return symbol_at(function->module, node->attribute)->kind == SYMBOL_VARIABLE ? OBJECT_VARIABLE
                                                                                 : OBJECT_UNKNOWN;
  case OP_PARAMETER: {
    if (!node->block) return OBJECT_UNKNOWN;
    unsigned flags = part_of_parameter(function, node)->flags;
    if (flags & PART_BY_VALUE) return OBJECT_LOCAL;
    return flags & PART_NO_ALIAS ? OBJECT_UNIQUE : OBJECT_ARGUMENT;
  }
  default: return OBJECT_UNKNOWN;
  }
}

const Symbol *object_constant(const Function *function, NodeId object) {
  const Node *node = node_at(function, object);
  if (node->op != OP_GLOBAL_ADDRESS) return NULL;
  const Symbol *symbol = symbol_at(function->module, node->attribute);
  return symbol->kind == SYMBOL_VARIABLE && symbol->flags & SYMBOL_CONSTANT ? symbol : NULL;
}

/* A weak variable may be absent, or give way to a smaller one. */
uint64_t object_size(const Function *function, NodeId object, unsigned *alignment_log2) {
  const Node *node = node_at(function, object);
  ObjectKind kind = object_kind(function, object);
  *alignment_log2 = 0;
  if (kind == OBJECT_VARIABLE) {
    const Symbol *symbol = symbol_at(function->module, node->attribute);
    if (!(symbol->flags & SYMBOL_DEFINED) || symbol->linkage == LINKAGE_WEAK) return 0;
    *alignment_log2 = symbol->alignment_log2;
    return symbol->size;
  }
  if (kind != OBJECT_LOCAL) return 0;
  if (node->op == OP_PARAMETER) return part_of_parameter(function, node)->size;
  *alignment_log2 = function->slots.items[node->attribute].alignment_log2;
  return function->slots.items[node->attribute].size;
}

static bool passes_pointer_on(const Node *node) {
  return node->type == TYPE_POINTER && (node->op == OP_PTRADD || node->op == OP_PHI ||
                                        node->op == OP_SELECT || node->op == OP_FREEZE);
}

/* An object, `MIXED`, or 0. */
static NodeId source_of(const Function *function, NodeId pointer) {
  if (passes_pointer_on(node_at(function, pointer)))
    return function->objects->pointers.items[pointer].object;
  return object_kind(function, pointer) ? pointer : MIXED;
}

static bool keeps_address(const Function *function, NodeId user, uint32_t operand) {
  Opcode op = node_op(function, user);
  if (op == OP_CALL)
    return operand &&
           !(call_argument_flags(function, user, operand) & (PART_NO_CAPTURE | PART_BY_VALUE));
  if (opcode_is_selected(op)) return true;
  switch (opcode_info[op].typing) {
  case TYPING_STORE: return operand == 0;
  case TYPING_ATOMIC: return operand != 0;
  case TYPING_LOAD:
  case TYPING_MASKED_LOAD:
  case TYPING_COMPARE: return false;
  default:
    return !opcode_is_marker(op) && op != OP_MEMCPY && op != OP_MEMMOVE && op != OP_MEMSET &&
           op != OP_PREFETCH && op != OP_RET;
  }
}

static void escape(Objects *objects, NodeId object) {
  if (object != MIXED) objects->pointers.items[object].escapes = true;
}

/* No access goes through a null or undefined pointer, so a choice of one adds no object. */
static bool points_nowhere(const Function *function, const Node *node) {
  if (node->op == OP_CONST && !node->bits)
    return !(symbol_at(function->module, function->symbol)->flags & SYMBOL_NULL_IS_VALID);
  return node->op == OP_UNDEF || node->op == OP_POISON;
}

static void follow_use(Function *function, UseId id) {
  Objects *objects = function->objects;
  const Use *use = &function->uses.items[id];
  const Node *value = node_at(function, use->value), *user = node_at(function, use->user);
  if (value->type != TYPE_POINTER || id - user->first >= user->count) return;
  NodeId object = source_of(function, use->value);
  if (!object) return;
  if (!passes_pointer_on(user)) {
    if (object != MIXED && keeps_address(function, use->user, id - user->first))
      escape(objects, object);
    return;
  }
  NodeId *known = &objects->pointers.items[use->user].object;
  if (*known == object || (user->op != OP_PTRADD && points_nowhere(function, value))) return;
  if (*known) {
    escape(objects, object);
    if (*known == MIXED) return;
    escape(objects, *known);
    object = MIXED;
  }
  *known = object;
  LIST_PUSH(function->scratch, objects->waiting, use->user);
}

static NEVER_INLINE void follow_edits(Function *function) {
  if (!function->objects) {
    function->objects = ARENA_ZEROED(function->scratch, Objects, 1);
    function->relinked = (IndexList){0};
  }
  Objects *objects = function->objects;
  uint32_t old = objects->pointers.count;
  LIST_RESERVE(function->scratch, objects->pointers, function->nodes.count);
  objects->pointers.count = function->nodes.count;
  for (NodeId node = old; node < function->nodes.count; node++)
    objects->pointers.items[node] = (Pointer){0};

  while (function->relinked.count)
    follow_use(function, function->relinked.items[--function->relinked.count]);
  for (UseId use = objects->seen; use < function->uses.count; use++) {
    const Node *value = node_at(function, function->uses.items[use].value);
    if (value->type == TYPE_POINTER && value->use_count) follow_use(function, use);
  }
  objects->seen = function->uses.count;
  while (objects->waiting.count) {
    NodeId node = objects->waiting.items[--objects->waiting.count];
    FOR_EACH_USE(function, node, use) follow_use(function, use);
  }
}

static const Pointer *pointer_at(Function *function, NodeId node) {
  const Objects *objects = function->objects;
  if (UNLIKELY(!objects || function->relinked.count || objects->seen != function->uses.count ||
               objects->pointers.count != function->nodes.count))
    follow_edits(function);
  return &function->objects->pointers.items[node];
}

NodeId object_of_address(Function *function, NodeId address) {
  if (!passes_pointer_on(node_at(function, address)))
    return object_kind(function, address) ? address : 0;
  NodeId object = pointer_at(function, address)->object;
  return object == MIXED ? 0 : object;
}

/* No edge leads from a `longjmp` to its `setjmp`: any call may come back there, where anything may
   be read. A dynamic alloca ends at a `stackrestore`, which does not name it. */
bool object_escapes(Function *function, NodeId object) {
  return object_kind(function, object) < OBJECT_LOCAL ||
         node_op(function, object) == OP_DYNAMIC_ALLOCA ||
         symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE ||
         pointer_at(function, object)->escapes;
}
