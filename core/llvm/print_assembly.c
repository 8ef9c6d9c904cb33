/* Inline assembly. One that has labels becomes a `callbr` to blocks of its own, which meet again in
   a phi of the label's number. So the rest of its block has another name. */
#include "core/graph/assembly.h"
#include "core/llvm/printer.h"

void find_assembly_splits(LlvmPrinter *printer) {
  const Function *function = printer->function;
  printer->splits = NULL;
  if (!function->module->statements.count) return;
  printer->splits = ARENA_ZEROED(function->scratch, uint32_t, function->blocks.count);
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++)
    FOR_EACH_NODE(function, block, node)
  if (node_is_assembly(function, node) && assembly_of_call(function, node)->label_count)
    printer->splits[block] = node;
}

void print_block_end(LlvmPrinter *printer, BlockId block) {
  if (printer->splits && printer->splits[block])
    print_text(printer, "$v.on", printer->splits[block]);
  else
    print_text(printer, "%b$u", block);
}

static void print_outputs_type(LlvmPrinter *printer, const Part *parts, uint32_t count) {
  print_text(printer, !count ? "void" : count > 1 ? "{ " : "");
  for (uint32_t index = 0; index < count; index++)
    print_text(printer, "$s$t", index ? ", " : "", parts[index].type);
  if (count > 1) print_text(printer, " }");
}

static void print_constraints(LlvmPrinter *printer, const Assembly *statement) {
  static const char *const marks[] = {"=", "", "!", "~"};
  Buffer text = {.arena = printer->function->scratch};
  for (uint32_t index = 0; index < statement->count + statement->clobber_count; index++) {
    const AssemblyOperand *operand = &statement->operands[index];
    buffer_format(&text, "%s%s%s%s%s", index ? "," : "", marks[operand->role],
                  operand->is_indirect ? "*" : "", operand->is_early ? "&" : "", operand->codes);
  }
  print_text(printer, "$q", buffer_string(&text));
}

static void print_operands(LlvmPrinter *printer, NodeId call, const Assembly *statement) {
  for (uint32_t index = 0; index < statement->count; index++) {
    const AssemblyOperand *operand = &statement->operands[index];
    if (operand_is_result(operand) || operand->role == ASSEMBLY_LABEL) continue;
    NodeId value = node_operand(printer->function, call, operand->index);
    print_text(printer, "$s$t ", operand->index > 1 ? ", " : "",
               node_type(printer->function, value));
    if (operand->is_indirect)
      print_text(printer, operand->pointee ? "elementtype($t) " : "elementtype([0 x i8]) ",
                 operand->pointee);
    print_text(printer, "$v", value);
  }
}

static void print_label_blocks(LlvmPrinter *printer, NodeId call, uint32_t count) {
  unsigned number = printer->numbers[call];
  for (uint32_t label = 0; label <= count; label++)
    print_text(printer, "v$u.to$u:\n  br label $v.on\n", number, label, call);
  print_text(printer, "v$u.on:\n", number);
}

static void print_result(LlvmPrinter *printer, NodeId node, NodeId call, uint32_t part) {
  const Function *function = printer->function;
  const Signature *signature = signature_at(printer->module, node_at(function, call)->attribute);
  uint32_t labels = assembly_of_call(function, call)->label_count;
  uint32_t outputs = signature->result_count - (labels > 0);
  if (part == outputs) {
    print_text(printer, "  $v = phi i32 ", node);
    for (uint32_t label = 0; label <= labels; label++)
      print_text(printer, "$s[ $u, $v.to$u ]", label ? ", " : "", label, call, label);
  } else if (outputs == 1) {
    print_text(printer, "  $v = freeze $t $v.all", node, signature->results[0].type, call);
  } else {
    print_text(printer, "  $v = extractvalue ", node);
    print_outputs_type(printer, signature->results, outputs);
    print_text(printer, " $v.all, $u", call, part);
  }
  print_text(printer, "\n");
}

void print_assembly(LlvmPrinter *printer, NodeId call) {
  const Function *function = printer->function;
  const Assembly *statement = assembly_of_call(function, call);
  const Signature *signature = signature_at(printer->module, node_at(function, call)->attribute);
  uint32_t labels = statement->label_count, outputs = signature->result_count - (labels > 0);
  size_t start = printer->text->size;
  print_text(printer, outputs ? "  $v$s = " : "  ", call,
             signature->result_count > 1 ? ".all" : "");
  print_text(printer, labels ? "callbr " : "call ");
  print_outputs_type(printer, signature->results, outputs);
  print_text(printer, " asm sideeffect $s$s$q, ", statement->aligns_stack ? "alignstack " : "",
             statement->is_intel ? "inteldialect " : "", statement->text);
  print_constraints(printer, statement);
  print_text(printer, "(");
  print_operands(printer, call, statement);
  print_text(printer, ") nounwind");
  for (uint32_t label = 0; labels && label <= labels; label++)
    print_text(printer, "$slabel $v.to$u", !label ? " to " : label == 1 ? " [" : ", ", call, label);
  print_text(printer, labels ? "]\n" : "\n");
  print_location(printer, call, start);
  if (labels) print_label_blocks(printer, call, labels);
  if (signature->result_count == 1) {
    if (labels) print_result(printer, call, call, 0);
    return;
  }
  /* The phi has to come first. */
  for (int is_phi = 1; is_phi >= 0; is_phi--) {
    FOR_EACH_USE(function, call, use) {
      NodeId user = function->uses.items[use].user;
      uint32_t part = node_at(function, user)->attribute;
      if ((part == outputs) == is_phi) print_result(printer, user, call, part);
    }
  }
}
