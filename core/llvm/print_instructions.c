/* A function's blocks, and every instruction but those with a signature. Values are `%vN`,
   arguments
   `%aN`, blocks `%bN`, and `%tN` is a step towards a value. */
#include "core/graph/assembly.h"
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"
#include "core/llvm/printer.h"
#include "core/support/bits.h"

void print_start(LlvmPrinter *printer, NodeId node) {
  print_text(printer, node_type(printer->function, node) ? "  $v = " : "  ", node);
}

void print_flags(LlvmPrinter *printer, NodeId node) {
  const Node *record = node_at(printer->function, node);
  unsigned flags = record->flags & ~(unsigned)(FLAG_TAIL | FLAG_ATOMIC | FLAG_ZERO_POISON);
  if (record->op == OP_FPTRUNC) flags &= ~(unsigned)FLAG_EXACT;
  if (record->op == OP_SELECT && !type_is_float(record->type)) flags = 0;
  for (unsigned bit = 0; flags >> bit; bit++)
    if (flags >> bit & 1) print_text(printer, " $s", flag_names[bit]);
}

static void print_operands(LlvmPrinter *printer, NodeId node, bool repeats_type) {
  for (uint32_t index = 0; index < node_at(printer->function, node)->count; index++)
    print_text(printer,
               !index         ? " $V"
               : repeats_type ? ", $V"
                              : ", $v",
               node_operand(printer->function, node, index));
}

/* The node that a `getelementptr` takes as its index in place of this offset, with its stride. */
static NodeId scaled_index(const Function *function, NodeId offset, uint64_t *stride) {
  enum { LARGEST_SHIFT = 24 };
  const Node *record = node_at(function, offset);
  *stride = 1;
  if ((record->op != OP_SHL && record->op != OP_MUL) || record->use_count != 1) return offset;
  const Node *amount = node_at(function, node_operand(function, offset, 1));
  if (amount->op != OP_CONST ||
      amount->bits > (record->op == OP_SHL ? LARGEST_SHIFT : 1U << LARGEST_SHIFT))
    return offset;
  *stride = record->op == OP_SHL ? (uint64_t)1 << amount->bits : amount->bits;
  return node_operand(function, offset, 0);
}

static void print_element_pointer(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  uint64_t stride;
  NodeId index = scaled_index(function, node_operand(function, node, 1), &stride);
  print_start(printer, node);
  print_text(printer, stride == 1 ? "getelementptr i8" : "getelementptr [$U x i8]", stride);
  print_text(printer, ", $V, $V", node_operand(function, node, 0), index);
}

static void print_access(LlvmPrinter *printer, NodeId node) {
  const Node *record = node_at(printer->function, node);
  Ordering ordering = access_ordering(record->attribute);
  uint32_t whole = record->op == OP_CMPXCHG ? ++printer->temporary_count : 0;
  if (whole) {
    print_text(printer, "  %t$u = cmpxchg", whole);
  } else {
    const char *update = llvm_update_names[record->op];
    print_start(printer, node);
    print_text(printer,
               update     ? "atomicrmw"
               : ordering ? "$s atomic"
                          : "$s",
               opcode_info[record->op].name);
  }
  print_flags(printer, node);
  if (record->op == OP_LOAD) print_text(printer, " $t,", record->type);
  if (llvm_update_names[record->op]) print_text(printer, " $s", llvm_update_names[record->op]);
  print_operands(printer, node, true);
  if (ordering) print_text(printer, " $s", llvm_ordering_names[ordering]);
  if (whole) {
    Ordering failure = ordering == ORDERING_RELEASE           ? ORDERING_MONOTONIC
                       : ordering == ORDERING_ACQUIRE_RELEASE ? ORDERING_ACQUIRE
                                                              : ordering;
    print_text(printer, " $s", llvm_ordering_names[failure]);
  }
  print_text(printer, ", align $U", (uint64_t)1 << access_alignment_log2(record->attribute));
  if (whole)
    print_text(printer, "\n  $v = extractvalue { $t, i1 } %t$u, 0", node, record->type, whole);
}

static void print_phi(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const EdgeList *edges = &block_at(function, node_at(function, node)->block)->predecessors;
  print_text(printer, "  $v = phi $t", node, node_type(function, node));
  for (uint32_t index = 0; index < edges->count; index++) {
    print_text(printer, "$s [ $v, ", index ? "," : "", node_operand(function, node, index));
    print_block_end(printer, edges->items[index].block);
    print_text(printer, " ]");
  }
}

static void print_terminator(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const Node *record = node_at(function, node);
  const EdgeList *edges = &block_at(function, record->block)->successors;
  print_text(printer, "  $s", record->op == OP_JUMP ? "br" : opcode_info[record->op].name);
  if (record->count) print_text(printer, " $V,", node_operand(function, node, 0));
  if (record->op == OP_SWITCH) {
    print_text(printer, " label %b$u [\n", edges->items[0].block);
    for (uint32_t index = 1; index < edges->count; index++)
      print_text(printer, "    $V, label %b$u\n", node_operand(function, node, index),
                 edges->items[index].block);
    print_text(printer, "  ]");
    return;
  }
  if (record->op == OP_INDIRECTBR) print_text(printer, " [");
  for (uint32_t index = 0; index < edges->count; index++)
    print_text(printer, "$s label %b$u", index ? "," : "", edges->items[index].block);
  if (record->op == OP_INDIRECTBR) print_text(printer, " ]");
}

/* Arithmetic, compares, casts and vector operations. */
static void print_operation(LlvmPrinter *printer, NodeId node) {
  const Node *record = node_at(printer->function, node);
  const OpcodeInfo *info = &opcode_info[record->op];
  bool is_float_compare = info->typing == TYPING_FLOAT_COMPARE;
  bool is_bitwise = record->op == OP_BAND || record->op == OP_BOR || record->op == OP_BXOR;
  print_start(printer, node);
  print_text(printer, is_float_compare ? "fcmp" : info->inverse ? "icmp" : info->name + is_bitwise);
  print_flags(printer, node);
  if (info->inverse) print_text(printer, " $s", info->name + is_float_compare);
  print_operands(printer, node, record->count != 2 || record->op == OP_EXTRACTELEMENT);
  if (record->count == 1 && record->op != OP_FNEG && record->op != OP_FREEZE)
    print_text(printer, " to $t", record->type);
}

static void print_instruction(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const Node *record = node_at(function, node);
  switch (record->op) {
  case OP_PHI: print_phi(printer, node); break;
  case OP_PARAMETER: print_parameter(printer, node); break;
  case OP_CALL_RESULT: print_call_result(printer, node); break;
  case OP_LANDING_PAD: print_landing_pad(printer, node); break;
  case OP_EXCEPTION_SELECTOR: print_selector(printer, node); break;
  case OP_RESUME: print_resume(printer, node); break;
  case OP_INTRINSIC:
  case OP_INTRINSIC_EFFECT: print_opaque_intrinsic(printer, node); break;
  case OP_RET: print_return(printer, node); break;
  case OP_PTRADD: print_element_pointer(printer, node); break;
  case OP_BARRIER: print_text(printer, "  call void asm sideeffect \"\", \"~{memory}\"()"); break;
  case OP_ASM_OPERAND:
    print_text(printer, "  $v = call i64 asm sideeffect \"\", \"=r,0,~{memory}\"($V)", node,
               node_operand(function, node, 0));
    break;
  case OP_FENCE:
    print_text(printer, "  fence $s", llvm_ordering_names[access_ordering(record->attribute)]);
    break;
  case OP_DYNAMIC_ALLOCA:
    print_text(printer, "  $v = alloca i8, $V, align $u", node, node_operand(function, node, 0),
               1U << access_alignment_log2(record->attribute));
    break;
  case OP_JUMP:
  case OP_BR:
  case OP_SWITCH:
  case OP_INDIRECTBR:
  case OP_UNREACHABLE: print_terminator(printer, node); break;
  default:
    if (llvm_intrinsic_names[record->op]) {
      print_intrinsic(printer, node);
    } else if (opcode_info[record->op].traits & TRAIT_ACCESS) {
      print_access(printer, node);
    } else if (opcode_info[record->op].typing != TYPING_OTHER) {
      print_operation(printer, node);
    } else {
      function_fail(function, "%s cannot be printed as LLVM IR", opcode_info[record->op].name);
    }
  }
}

static bool needs_instruction(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  if (record->op == OP_PARAMETER) {
    const Part *part =
        &signature_at(function->module, function->signature)->arguments[record->attribute];
    PartGroup group =
        argument_group(signature_at(function->module, function->signature), record->attribute);
    return part->flags & PART_CONTINUES || group_is_aggregate(&group);
  }
  if (record->op == OP_PTRADD) {
    const Node *base = node_at(function, node_operand(function, node, 0));
    return base->op != OP_GLOBAL_ADDRESS ||
           symbol_at(function->module, base->attribute)->thread_model ||
           node_op(function, node_operand(function, node, 1)) != OP_CONST;
  }
  uint64_t stride;
  return !record->use_count || scaled_index(function, node, &stride) == node ||
         node_op(function, function->uses.items[record->first_use].user) != OP_PTRADD;
}

static void number_values(LlvmPrinter *printer) {
  const Function *function = printer->function;
  uint32_t count = 0;
  printer->numbers = ARENA_ZEROED(function->scratch, uint32_t, function->nodes.count);
  printer->temporary_count = 0;
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    FOR_EACH_NODE(function, block, node) {
      bool has_value = node_type(function, node) || node_op(function, node) == OP_CALL;
      if (has_value && needs_instruction(function, node)) printer->numbers[node] = ++count;
    }
  }
}

/* A stack protector tells arrays of bytes from other arrays, and both from what holds none. */
static void print_slot_type(LlvmPrinter *printer, const Slot *slot) {
  if (!symbol_at(printer->module, printer->function->symbol)->protection || slot->longest_buffer) {
    print_text(printer, "[$U x i8]", slot->size);
  } else if (slot->longest_array) {
    print_text(printer, "[$U x i1]", slot->size);
  } else {
    print_text(printer, "<{");
    for (uint64_t left = slot->size; left;) {
      uint32_t lanes = left < MAX_LANES ? 1U << (bit_length(left) - 1) : MAX_LANES;
      left -= lanes;
      print_text(printer, left ? " <$u x i8>," : " <$u x i8> }>", lanes);
    }
  }
}

static void print_slots(LlvmPrinter *printer) {
  const Function *function = printer->function;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    const Node *address = node_at(function, node);
    if (address->op != OP_FRAME_SLOT || !address->use_count) continue;
    const Slot *slot = &function->slots.items[address->attribute];
    print_text(printer, "  $v = alloca ", node);
    print_slot_type(printer, slot);
    print_text(printer, ", align $u\n", 1U << slot->alignment_log2);
  }
}

static void print_block(LlvmPrinter *printer, BlockId block) {
  const Function *function = printer->function;
  if (!block_at(function, block)->first) print_text(printer, "  unreachable\n");
  print_invoke_results(printer, block);
  FOR_EACH_NODE(function, block, node) {
    size_t start = printer->text->size;
    bool is_result = node_op(function, node) == OP_CALL_RESULT;
    if (node_is_assembly(function, is_result ? node_operand(function, node, 0) : node)) {
      if (!is_result) print_assembly(printer, node);
    } else if (node_op(function, node) == OP_CALL) {
      bool has_ended = print_call(printer, node);
      print_location(printer, node, start);
      if (has_ended) return;
    } else if (printer->numbers[node] || !node_type(function, node)) {
      print_instruction(printer, node);
      print_text(printer, "\n");
      print_location(printer, node, start);
    }
  }
}

void llvm_print_function(LlvmPrinter *printer, Function *function) {
  REQUIRE(function->context, !function->types_legal);
  printer->function = function;
  if (function_has_personality(function)) prepare_invokes(function);
  cfg_analyze(function);
  rewrite_for_llvm(function);
  number_values(printer);
  find_assembly_splits(printer);
  print_text(printer, "\n");
  print_function_header(printer, function->symbol);
  print_function_scope(printer);
  print_text(printer, " {\n");
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    if (!block_at(function, block)->first && !block_at(function, block)->address_taken) continue;
    print_text(printer, block == ENTRY_BLOCK ? "b$u:\n" : "\nb$u:\n", block);
    if (block == ENTRY_BLOCK) print_slots(printer);
    print_block(printer, block);
  }
  print_text(printer, "}\n");
  keep_locations(printer);
}
