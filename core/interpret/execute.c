/* Control: frames, branches, calls and returns. Frames are on a stack of the interpreter's own, so
   deep recursion in a program costs no C stack. A frame holds the arguments, and then a place for
   the value of every node; that of a call holds all its results. */
#include "core/graph/access.h"
#include "core/graph/describe.h"
#include "core/interpret/state.h"
#include "core/support/bits.h"

enum { DEPTH_LIMIT = 200000, VARIADIC_UNIT = 8, VARIADIC_ALIGNMENT_LOG2 = 4 };

void interpreter_fail(Interpreter *interpreter, const char *format, ...) {
  Buffer *text = &interpreter->packed;
  va_list arguments;
  va_start(arguments, format);
  buffer_format_list(text, format, arguments);
  va_end(arguments);
  if (!interpreter->activations.count)
    context_fail(interpreter->module->context, "%s", buffer_string(text));
  const Activation *activation = current_activation(interpreter);
  buffer_text(text, ", at ");
  describe_node(activation->layout->function, activation->node, 1, text);
  describe_location(activation->layout->function, activation->node, text);
  function_fail(activation->layout->function, "%s", buffer_string(text));
}

void undefined_behaviour(Interpreter *interpreter, const char *cause) {
  interpreter_fail(interpreter, "undefined behaviour: %s", cause);
}

void interpreter_spend(Interpreter *interpreter, uint64_t steps) {
  interpreter->steps += steps;
  if (interpreter->steps > interpreter->options.step_limit)
    interpreter_fail(interpreter, "the limit of %llu steps is reached",
                     (unsigned long long)interpreter->options.step_limit);
}

size_t parts_words(const Part *parts, uint32_t count) {
  size_t words = 0;
  for (uint32_t i = 0; i < count; i++) words += value_words(parts[i].type);
  return words;
}

static const Signature *own_signature(const Function *function) {
  return signature_at(function->module, function->signature);
}

static const Function *copy_of(Interpreter *interpreter, const Function *function) {
  Function *copy = ARENA_ZEROED(interpreter->arena, Function, 1);
  copy->arena = copy->scratch = interpreter->arena;
  function_copy(copy, function);
  return copy;
}

/* NULL for a function without a body. A body may have grown since it was last run. */
static const Layout *layout_of(Interpreter *interpreter, SymbolId symbol) {
  Layout *known = &interpreter->layouts[symbol];
  const Function *function =
      known->function ? known->function : symbol_at(interpreter->module, symbol)->body;
  if (!function) return NULL;
  if (function->packed) function = copy_of(interpreter, function);
  if (known->node_count == function->nodes.count) return known;

  const Signature *signature = own_signature(function);
  Layout layout = {function, ARENA_ARRAY(interpreter->arena, size_t, function->nodes.count),
                   ARENA_ARRAY(interpreter->arena, size_t, signature->argument_count + 1), 0,
                   function->nodes.count};
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    layout.argument_offsets[i] = layout.words;
    layout.words += value_words(signature->arguments[i].type);
  }
  for (NodeId id = 0; id < function->nodes.count; id++) {
    const Node *node = node_at(function, id);
    layout.offsets[id] = layout.words;
    if (node->op == OP_CALL) {
      const Signature *called = signature_at(interpreter->module, node->attribute);
      layout.words += parts_words(called->results, called->result_count);
    } else if (node->op != OP_DEAD) {
      layout.words += value_words(node->type);
    }
  }
  *known = layout;
  return known;
}

/* Puts the operands from `first` on in a row, in `interpreter->passing`. */
static void gather(const Operation *operation, uint32_t first, uint32_t count) {
  Interpreter *interpreter = operation->interpreter;
  for (uint32_t i = first; i < first + count; i++) {
    size_t words = value_words(operand_type(operation, i));
    LIST_RESERVE(interpreter->arena, interpreter->passing, interpreter->passing.count + words);
    memcpy(interpreter->passing.items + interpreter->passing.count, operand_value(operation, i),
           words * sizeof(uint64_t));
    interpreter->passing.count += (uint32_t)words;
  }
}

static void check_defined(Interpreter *interpreter, const Part *parts, uint32_t count,
                          const uint64_t *lane) {
  for (const Part *part = parts; part != parts + count; part++)
    for (unsigned i = 0; i < type_lanes(part->type); i++, lane += lane_words(part->type))
      if (part->flags & (PART_NO_UNDEF | PART_BY_VALUE) && lane_is_poison(lane, part->type))
        undefined_behaviour(interpreter, "poison is passed where it is ruled out");
}

/* Lays out the arguments after the fixed ones as both ABIs do in memory: in units of 8 bytes, with
   the members of an array close together. Returns their size; with no `area`, that is all it does.
 */
static uint64_t place_variadic(Interpreter *interpreter, const Signature *signature,
                               uint64_t area) {
  const uint64_t *value =
      interpreter->passing.items + parts_words(signature->arguments, signature->fixed_count);
  uint64_t end = 0;
  for (uint32_t i = signature->fixed_count; i < signature->argument_count; i++) {
    const Part *part = &signature->arguments[i];
    bool by_value = part->flags & PART_BY_VALUE, in_array = part->flags & PART_IN_ARRAY;
    uint64_t size = by_value ? part->size : type_bytes(part->type);
    bool is_wide =
        by_value ? part->alignment_log2 >= VARIADIC_ALIGNMENT_LOG2 : size > VARIADIC_UNIT;
    if (!in_array || !(part->flags & PART_CONTINUES))
      end = align_up(end, is_wide ? 2 * VARIADIC_UNIT : VARIADIC_UNIT);
    if (interpreter->module->big_endian && !in_array && size < VARIADIC_UNIT)
      end += VARIADIC_UNIT - size;
    if (area && by_value)
      memory_copy(interpreter, area + end, *value, size);
    else if (area)
      value_store(interpreter, memory_access(interpreter, area + end, size, 0, true), value,
                  part->type);
    end += size;
    value += value_words(part->type);
  }
  return align_up(end, VARIADIC_UNIT);
}

/* The arguments are in `interpreter->passing`, as `signature` lists them. */
static void push_frame(Interpreter *interpreter, const Layout *layout, const Signature *signature) {
  const Function *function = layout->function;
  const Signature *own = own_signature(function);
  size_t start = interpreter->values.count;
  if (interpreter->activations.count == DEPTH_LIMIT ||
      start + layout->words > INTERPRETER_MEMORY_LIMIT / sizeof(uint64_t))
    interpreter_fail(interpreter, "the interpreter's stack is full");
  LIST_RESERVE(interpreter->arena, interpreter->values, start + layout->words + 1);
  interpreter->values.count += (uint32_t)layout->words;

  Activation made = {.layout = layout,
                     .node = block_at(function, ENTRY_BLOCK)->first,
                     .values = start,
                     .stack_depth = interpreter->allocations.count};
  uint64_t *arguments = interpreter->values.items + start;
  memcpy(arguments, interpreter->passing.items,
         parts_words(own->arguments, own->argument_count) * sizeof *arguments);
  check_defined(interpreter, own->arguments, own->argument_count, arguments);
  for (uint32_t i = 0; i < own->argument_count; i++) {
    const Part *part = &own->arguments[i];
    if (!(part->flags & PART_BY_VALUE)) continue;
    uint64_t copy = memory_allocate(interpreter, part->size, part->alignment_log2);
    memory_copy(interpreter, copy, arguments[layout->argument_offsets[i]], part->size);
    arguments[layout->argument_offsets[i]] = copy;
  }
  if (own->flags & SIGNATURE_VARIADIC) {
    uint64_t size = place_variadic(interpreter, signature, 0);
    made.variadic_area = memory_allocate(interpreter, size, VARIADIC_ALIGNMENT_LOG2);
    place_variadic(interpreter, signature, made.variadic_area);
  }
  made.first_slot = interpreter->allocations.count;
  for (uint32_t i = 0; i < function->slots.count; i++) {
    const Slot *slot = &function->slots.items[i];
    memory_allocate(interpreter, slot->kind == SLOT_UNUSED ? 0 : slot->size, slot->alignment_log2);
  }
  LIST_PUSH(interpreter->arena, interpreter->activations, made);
}

/* The newest frame takes the place of its caller's. */
static void replace_caller(Interpreter *interpreter) {
  Activation made = interpreter->activations.items[--interpreter->activations.count];
  Activation *caller = current_activation(interpreter);
  uint64_t *values = interpreter->values.items;
  memmove(values + caller->values, values + made.values, made.layout->words * sizeof *values);
  interpreter->values.count -= (uint32_t)(made.values - caller->values);
  memory_release_between(interpreter, caller->stack_depth, made.stack_depth);
  made.first_slot -= made.stack_depth - caller->stack_depth;
  made.stack_depth = caller->stack_depth;
  made.values = caller->values;
  *caller = made;
}

static bool same_types(const Part *left, const Part *right, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (left[i].type != right[i].type) return false;
  return true;
}

static bool call_fits(const Signature *call, const Signature *callee) {
  return call->fixed_count == callee->argument_count &&
         call->result_count == callee->result_count &&
         same_types(call->arguments, callee->arguments, callee->argument_count) &&
         same_types(call->results, callee->results, callee->result_count);
}

static void advance(Interpreter *interpreter) {
  Activation *activation = current_activation(interpreter);
  activation->node = node_next(activation->layout->function, activation->node);
}

static void run_call(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  const Signature *signature = signature_at(interpreter->module, operation->node->attribute);
  if (signature->flags & SIGNATURE_ASSEMBLY)
    interpreter_fail(interpreter, "inline assembly cannot be interpreted");
  SymbolId callee = memory_function(interpreter, operand_word(operation, 0));
  if (!callee) undefined_behaviour(interpreter, "a call of something that is not a function");
  interpreter->passing.count = 0;
  gather(operation, 1, operation->node->count - 1U);
  check_defined(interpreter, signature->arguments, signature->argument_count,
                interpreter->passing.items);

  const Layout *layout = layout_of(interpreter, callee);
  if (layout) {
    if (!call_fits(signature, own_signature(layout->function)))
      undefined_behaviour(interpreter, "a call that does not fit its callee's signature");
    push_frame(interpreter, layout, signature);
    if (signature->flags & SIGNATURE_MUST_TAIL) replace_caller(interpreter);
    return;
  }
  const InterpreterOptions *options = &interpreter->options;
  if (!options->call_external ||
      !options->call_external(options->user, callee, signature, interpreter->passing.items,
                              operation->result))
    interpreter_fail(interpreter, "@%s is not defined in this module",
                     symbol_at(interpreter->module, callee)->name);
  advance(interpreter);
}

/* Leaves the results in `interpreter->passing`, and in the caller's frame if there is one. */
static void run_return(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  const Signature *own = own_signature(operation->function);
  interpreter->passing.count = 0;
  gather(operation, 0, operation->node->count);
  check_defined(interpreter, own->results, own->result_count, interpreter->passing.items);
  memory_release(interpreter, current_activation(interpreter)->stack_depth);
  interpreter->values.count = (uint32_t)current_activation(interpreter)->values;
  if (--interpreter->activations.count == 0) return;
  memcpy(value_of(interpreter, current_activation(interpreter)->node), interpreter->passing.items,
         interpreter->passing.count * sizeof(uint64_t));
  advance(interpreter);
}

/* All phis read before any is written. */
static void take_edge(const Operation *operation, uint32_t successor) {
  Interpreter *interpreter = operation->interpreter;
  const Function *function = operation->function;
  Edge edge = block_at(function, operation->node->block)->successors.items[successor];
  NodeId first = block_at(function, edge.block)->first, id;
  interpreter->passing.count = 0;
  for (id = first; node_op(function, id) == OP_PHI; id = node_next(function, id))
    gather(&(Operation){interpreter, function, id, node_at(function, id), NULL}, edge.index, 1);
  const uint64_t *incoming = interpreter->passing.items;
  for (id = first; node_op(function, id) == OP_PHI; id = node_next(function, id)) {
    size_t words = value_words(node_type(function, id));
    memcpy(value_of(interpreter, id), incoming, words * sizeof *incoming);
    incoming += words;
  }
  current_activation(interpreter)->node = id;
}

static uint32_t choose_successor(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  const Function *function = operation->function;
  const Node *node = operation->node;
  Type type = operand_type(operation, 0);
  const uint64_t *value = operand_value(operation, 0);
  if (lane_is_poison(value, type) ||
      node_op(function, node_operand(function, operation->id, 0)) == OP_UNDEF)
    undefined_behaviour(interpreter, "a branch on poison or undef");

  if (node->op == OP_BR) return !*value;
  if (node->op == OP_SWITCH) {
    for (uint32_t i = 1; i < node->count; i++)
      if (memcmp(value, operand_value(operation, i), lane_words(type) * sizeof *value) == 0)
        return i;
    return 0;
  }
  if (node->op == OP_JUMP_TABLE) {
    const JumpTable *table = &function->jump_tables.items[node->attribute];
    if (*value < table->count) return table->entries[*value];
  } else {
    const EdgeList *successors = &block_at(function, node->block)->successors;
    for (uint32_t i = 0; i < successors->count; i++)
      if (*value == memory_block_address(function->symbol, successors->items[i].block)) return i;
  }
  undefined_behaviour(interpreter, "a jump to none of the successors");
}

static void copy_result(const Operation *operation, const uint64_t *value) {
  memcpy(operation->result, value, value_words(operation->node->type) * sizeof *value);
}

static void run_call_result(const Operation *operation) {
  const Function *function = operation->function;
  NodeId call = node_operand(function, operation->id, 0);
  const Signature *signature = signature_at(function->module, node_at(function, call)->attribute);
  copy_result(operation, value_of(operation->interpreter, call) +
                             parts_words(signature->results, operation->node->attribute));
}

/* A saved stack is the number of allocations that were alive. */
static void run_stack_restore(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  uint64_t count = operand_word(operation, 0);
  if (count < current_activation(interpreter)->first_slot + operation->function->slots.count ||
      count > interpreter->allocations.count)
    undefined_behaviour(interpreter, "a stack that was not saved in this frame");
  memory_release(interpreter, (uint32_t)count);
}

static void step(Interpreter *interpreter) {
  const Activation *activation = current_activation(interpreter);
  const Function *function = activation->layout->function;
  const Node *node = node_at(function, activation->node);
  Operation operation = {interpreter, function, activation->node, node,
                         value_of(interpreter, activation->node)};
  interpreter_spend(interpreter, type_lanes(node->type));
  switch (node->op) {
  case OP_CALL: run_call(&operation); return;
  case OP_RET: run_return(&operation); return;
  case OP_JUMP:
  case OP_INVOKE: take_edge(&operation, 0); return;
  case OP_RESUME: interpreter_fail(interpreter, "the interpreter does not unwind");
  case OP_EXCEPTION_TYPE_ID:
    lane_set(operation.result, node->type,
             1 + node_at(function, node_operand(function, operation.id, 0))->attribute);
    break;
  case OP_BR:
  case OP_SWITCH:
  case OP_JUMP_TABLE:
  case OP_INDIRECTBR: take_edge(&operation, choose_successor(&operation)); return;
  case OP_UNREACHABLE: undefined_behaviour(interpreter, "unreachable code is reached");
  case OP_TRAP:
  case OP_DEBUGTRAP: interpreter_fail(interpreter, "the program traps");
  case OP_INTRINSIC:
  case OP_INTRINSIC_EFFECT: {
    SymbolId symbol = node_at(function, node_operand(function, operation.id, 0))->attribute;
    interpreter_fail(interpreter, "the intrinsic @%s cannot be interpreted",
                     symbol_at(function->module, symbol)->name);
  }
  case OP_PARAMETER:
    copy_result(&operation, interpreter->values.items + activation->values +
                                activation->layout->argument_offsets[node->attribute]);
    break;
  case OP_CALL_RESULT: run_call_result(&operation); break;
  case OP_PREFETCH:
  case OP_LIFETIME_START:
  case OP_LIFETIME_END:
  case OP_FENCE:
  case OP_BARRIER: break;
  case OP_DYNAMIC_ALLOCA:
    lane_set(operation.result, node->type,
             memory_allocate(interpreter, operand_word(&operation, 0),
                             access_alignment_log2(node->attribute)));
    break;
  case OP_STACKSAVE: lane_set(operation.result, node->type, interpreter->allocations.count); break;
  case OP_STACKRESTORE: run_stack_restore(&operation); break;
  case OP_FRAMEADDRESS:
  case OP_RETURNADDRESS:
  case OP_STACK_GUARD: lane_choose(interpreter, operation.result, node->type, 0); break;
  default:
    if (!run_access(&operation)) run_pure(&operation);
  }
  advance(interpreter);
}

Interpreter *interpreter_new(Arena *arena, Module *module, const InterpreterOptions *options) {
  Interpreter *interpreter = ARENA_ZEROED(arena, Interpreter, 1);
  interpreter->arena = interpreter->stack.arena = interpreter->packed.arena = arena;
  interpreter->module = module;
  interpreter->options = *options;
  interpreter->last_region = interpreter->symbol_count = module->symbols.count;
  interpreter->layouts = ARENA_ZEROED(arena, Layout, module->symbols.count);
  interpreter->variables = ARENA_ZEROED(arena, Region, module->symbols.count);
  LIST_RESERVE(arena, interpreter->passing, 1);
  return interpreter;
}

void interpreter_begin(Interpreter *interpreter) {
  memory_release(interpreter, 0);
  interpreter->activations.count = interpreter->values.count = 0;
  interpreter->steps = interpreter->choices = interpreter->packed.size = 0;
}

void interpreter_call(Interpreter *interpreter, SymbolId callee, const uint64_t *arguments,
                      uint64_t *results) {
  SymbolId symbol = memory_function(interpreter, interpreter_symbol_address(interpreter, callee));
  const Layout *layout = symbol ? layout_of(interpreter, symbol) : NULL;
  if (!layout)
    interpreter_fail(interpreter, "@%s has no body", symbol_at(interpreter->module, callee)->name);
  const Signature *signature = own_signature(layout->function);
  size_t words = parts_words(signature->arguments, signature->argument_count);
  LIST_RESERVE(interpreter->arena, interpreter->passing, words);
  memcpy(interpreter->passing.items, arguments, words * sizeof *arguments);
  push_frame(interpreter, layout, signature);
  while (interpreter->activations.count) step(interpreter);
  memcpy(results, interpreter->passing.items, interpreter->passing.count * sizeof *results);
}

uint64_t interpreter_choices(const Interpreter *interpreter) { return interpreter->choices; }
