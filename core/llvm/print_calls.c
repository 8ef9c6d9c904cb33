/* Calls, returns and intrinsics. The parts of an aggregate are put together again just before they
   are passed, and taken apart just after they arrive. */
#include "core/graph/invoke.h"
#include "core/llvm/printer.h"

/* Returns the temporary that holds the aggregate of the node's operands from `first` on. */
static uint32_t print_insertions(LlvmPrinter *printer, const PartGroup *group, NodeId node,
                                 uint32_t first) {
  for (uint32_t part = 0; part < group->count; part++) {
    uint32_t temporary = ++printer->temporary_count;
    print_text(printer, "  %t$u = insertvalue $G ", temporary, group);
    print_text(printer, part ? "%t$u" : "poison", temporary - 1);
    print_text(printer, ", $V", node_operand(printer->function, node, first + part));
    print_part_path(printer, group, part);
    print_text(printer, "\n");
  }
  return printer->temporary_count;
}

void print_return(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  PartGroup group = result_group(signature_at(printer->module, function->signature));
  if (group_is_aggregate(&group)) {
    uint32_t whole = print_insertions(printer, &group, node, 0);
    print_text(printer, "  ret $G %t$u", &group, whole);
  } else if (group.count) {
    print_text(printer, "  ret $V", node_operand(function, node, 0));
  } else {
    print_text(printer, "  ret void");
  }
}

void print_parameter(LlvmPrinter *printer, NodeId node) {
  const Signature *signature = signature_at(printer->module, printer->function->signature);
  uint32_t index = node_at(printer->function, node)->attribute, first = index;
  while (signature->arguments[first].flags & PART_CONTINUES) first--;
  PartGroup group = argument_group(signature, first);
  print_text(printer, "  $v = extractvalue $G %a$u", node, &group, first);
  print_part_path(printer, &group, index - first);
}

void print_call_result(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  NodeId call = node_op(function, node) == OP_CALL ? node : node_operand(function, node, 0);
  PartGroup group = result_group(signature_at(printer->module, node_at(function, call)->attribute));
  print_text(printer, "  $v = extractvalue $G $v.all", node, &group, call);
  print_part_path(printer, &group, call == node ? 0 : node_at(function, node)->attribute);
}

static void print_fixed_types(LlvmPrinter *printer, const Signature *signature) {
  print_text(printer, "(");
  for (uint32_t first = 0; first < signature->fixed_count;) {
    PartGroup group = argument_group(signature, first);
    print_text(printer, "$G, ", &group);
    first += group.count;
  }
  print_text(printer, "...) ");
}

/* `temporary` is the last one before those of `print_insertions`. */
static void print_arguments(LlvmPrinter *printer, NodeId call, const Signature *signature,
                            uint32_t temporary) {
  for (uint32_t first = 0; first < signature->argument_count;) {
    PartGroup group = argument_group(signature, first);
    print_text(printer, "$s$G ", first ? ", " : "", &group);
    print_part_attributes(printer, group.parts);
    if (group_is_aggregate(&group)) {
      temporary += group.count;
      print_text(printer, "%t$u", temporary);
    } else {
      print_text(printer, "$v", node_operand(printer->function, call, 1 + first));
    }
    first += group.count;
  }
}

/* LLVM has `musttail` only between such signatures. The builder allows more. */
static bool has_own_prototype(const Function *function, const Signature *called) {
  const Signature *own = signature_at(function->module, function->signature);
  if (own->fixed_count != called->fixed_count || (own->flags ^ called->flags) & SIGNATURE_VARIADIC)
    return false;
  unsigned passing = PART_BY_VALUE | PART_STRUCT_RETURN | PART_CONTINUES;
  for (uint32_t index = 0; index < own->fixed_count; index++) {
    Part first = own->arguments[index], second = called->arguments[index];
    if (first.type != second.type || (first.flags ^ second.flags) & passing) return false;
  }
  return true;
}

bool print_call(LlvmPrinter *printer, NodeId node) {
  const Node *record = node_at(printer->function, node);
  const Signature *signature = signature_at(printer->module, record->attribute);
  uint32_t temporary = printer->temporary_count;
  for (uint32_t first = 0; first < signature->argument_count;) {
    PartGroup group = argument_group(signature, first);
    if (group_is_aggregate(&group)) print_insertions(printer, &group, node, 1 + first);
    first += group.count;
  }

  PartGroup result = result_group(signature);
  const char *suffix = group_is_aggregate(&result) ? ".all" : "";
  bool must_return =
      signature->flags & SIGNATURE_MUST_TAIL && has_own_prototype(printer->function, signature);
  print_text(printer, result.count ? "  $v$s = " : "  ", node, suffix);
  print_text(printer, signature->flags & SIGNATURE_INVOKED   ? "invoke "
                      : must_return                          ? "musttail call "
                      : record->flags & FLAG_TAIL            ? "tail call "
                      : signature->flags & SIGNATURE_NO_TAIL ? "notail call "
                                                             : "call ");
  print_result_attributes(printer, &result);
  print_text(printer, "$G ", &result);
  if (signature->flags & SIGNATURE_VARIADIC) print_fixed_types(printer, signature);
  print_text(printer, "$v(", node_operand(printer->function, node, 0));
  print_arguments(printer, node, signature, temporary);
  print_text(printer, ")");
  print_group(printer, signature->attributes);
  if (signature->flags & SIGNATURE_INVOKED) {
    print_text(printer, " to label %b$u unwind label %b$u\n",
               invoke_successor(printer->function, record->block, INVOKE_RETURNS),
               invoke_successor(printer->function, record->block, INVOKE_UNWINDS));
    return true;
  }
  print_text(printer, "\n");

  if (must_return) {
    print_text(printer, result.count ? "  ret $G $v$s\n" : "  ret $G\n", &result, node, suffix);
  } else if (result.count == 1 && *suffix) {
    print_call_result(printer, node);
    print_text(printer, "\n");
  }
  return must_return;
}

void print_opaque_intrinsic(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const Node *record = node_at(function, node);
  SymbolId symbol = node_at(function, node_operand(function, node, 0))->attribute;
  PartGroup result =
      result_group(signature_at(printer->module, symbol_at(printer->module, symbol)->signature));
  if (group_is_aggregate(&result))
    print_text(printer, "  $v.all = ", node);
  else
    print_start(printer, node);
  print_text(printer, "call $G $g(", &result, symbol);
  for (uint32_t index = 1; index < record->count; index++)
    print_text(printer, "$s$V", index > 1 ? ", " : "", node_operand(function, node, index));
  print_text(printer, ")");
  if (!group_is_aggregate(&result) || !record->type) return;
  print_text(printer, "\n  $v = extractvalue $G $v.all", node, &result, node);
  print_part_path(printer, &result, record->attribute);
}

/* A call of an intrinsic: the node's operands, and perhaps one constant more. */
typedef struct Intrinsic {
  Type overloads[3]; /* The types in its name, up to a void one. */
  uint32_t count, aligned_count;
  Type extra_type;
  const char *extra;
} Intrinsic;

static Intrinsic describe_intrinsic(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  Type first = record->count ? node_type(function, node_operand(function, node, 0)) : TYPE_VOID;
  const char *flag = record->flags ? "true" : "false";
  switch (record->op) {
  case OP_ABS:
  case OP_CTLZ:
  case OP_CTTZ: return (Intrinsic){{first}, 1, 0, TYPE_I1, flag};
  case OP_MEMCPY:
  case OP_MEMMOVE: return (Intrinsic){{first, first, TYPE_I64}, 3, 2, TYPE_I1, flag};
  case OP_MEMSET: return (Intrinsic){{first, TYPE_I64}, 3, 1, TYPE_I1, flag};
  case OP_MASKED_LOAD:
  case OP_GATHER: return (Intrinsic){{record->type, first}, 3, 1, 0, NULL};
  case OP_FPTOSI_SAT:
  case OP_FPTOUI_SAT: return (Intrinsic){{record->type, first}, 1, 0, 0, NULL};
  case OP_FRAMEADDRESS: return (Intrinsic){{TYPE_POINTER}, 0, 0, TYPE_I32, "0"};
  case OP_RETURNADDRESS: return (Intrinsic){{TYPE_VOID}, 0, 0, TYPE_I32, "0"};
  case OP_VSCALE: return (Intrinsic){{first}, 0, 0, 0, NULL};
  default: return (Intrinsic){{first ? first : record->type}, record->count, 0, 0, NULL};
  }
}

static void print_intrinsic_name(LlvmPrinter *printer, NodeId node, const Intrinsic *intrinsic) {
  const Function *function = printer->function;
  Type type = node_type(function, node);
  if (opcode_info[node_op(function, node)].typing == TYPING_OVERFLOW) {
    print_text(printer, "{ $t, $t }", intrinsic->overloads[0], type);
  } else {
    print_text(printer, "$t", type);
  }
  print_text(printer, " @llvm.$s", llvm_intrinsic_names[node_op(function, node)]);
  if (intrinsic->aligned_count && node_at(function, node)->attribute & ACCESS_INLINE)
    print_text(printer, ".inline");
  for (size_t index = 0; index < 3 && (type = intrinsic->overloads[index]); index++) {
    print_text(printer, type_is_vector(type) ? ".v$u" : ".", type_lanes(type));
    print_text(printer,
               type_is_pointer(type)                   ? "p0"
               : type_lane(type) == TYPE_DOUBLE_DOUBLE ? "ppcf128"
               : type_is_float(type)                   ? "f$u"
                                                       : "i$u",
               type_bits(type));
  }
}

static void declare_intrinsic(LlvmPrinter *printer, NodeId node, const Intrinsic *intrinsic) {
  const Function *function = printer->function;
  Buffer *text = printer->text, *declarations = &printer->declarations;
  size_t start = declarations->size;
  printer->text = declarations;
  print_text(printer, "declare ");
  print_intrinsic_name(printer, node, intrinsic);
  print_text(printer, opcode_is_marker(node_op(function, node)) ? "(i64, " : "(");
  for (uint32_t index = 0; index < intrinsic->count; index++)
    print_text(printer, "$s$t", index ? ", " : "",
               node_type(function, node_operand(function, node, index)));
  if (intrinsic->extra)
    print_text(printer, "$s$t", intrinsic->count ? ", " : "", intrinsic->extra_type);
  print_text(printer, ")\n");
  printer->text = text;

  size_t length = declarations->size - start;
  NameEntry *entry = name_table_insert(text->arena, &printer->intrinsic_names,
                                       declarations->bytes + start, length);
  if (entry->value++) {
    declarations->size = start;
  } else {
    entry->name = arena_copy(text->arena, entry->name, length);
  }
}

void print_intrinsic(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const Node *record = node_at(function, node);
  Intrinsic intrinsic = describe_intrinsic(function, node);
  declare_intrinsic(printer, node, &intrinsic);
  bool is_pair = opcode_info[record->op].typing == TYPING_OVERFLOW;
  if (is_pair) {
    print_text(printer, "  %t$u = ", ++printer->temporary_count);
  } else {
    print_start(printer, node);
  }
  print_text(printer, "call");
  if (type_is_float(record->type)) print_flags(printer, node);
  print_text(printer, " ");
  print_intrinsic_name(printer, node, &intrinsic);
  /* Every version of LLVM reads a marker that states a size. */
  print_text(printer, opcode_is_marker(record->op) ? "(i64 -1, " : "(");
  for (uint32_t index = 0; index < intrinsic.count; index++) {
    NodeId operand = node_operand(function, node, index);
    print_text(printer, "$s$t ", index ? ", " : "", node_type(function, operand));
    if (index < intrinsic.aligned_count)
      print_text(printer, "align $U ", (uint64_t)1 << access_alignment_log2(record->attribute));
    print_text(printer, "$v", operand);
  }
  if (intrinsic.extra)
    print_text(printer, "$s$t $s", intrinsic.count ? ", " : "", intrinsic.extra_type,
               intrinsic.extra);
  print_text(printer, ")");
  uint32_t requests = symbol_at(function->module, function->symbol)->flags;
  if (record->op == OP_TRAP && requests & SYMBOL_NO_MERGE) print_text(printer, " nomerge");
  if (is_pair)
    print_text(printer, "\n  $v = extractvalue { $t, $t } %t$u, 1", node, intrinsic.overloads[0],
               record->type, printer->temporary_count);
}
