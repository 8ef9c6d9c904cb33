/* Accesses of integers of any width, as pieces of 8, 4, 2 and 1 bytes that cover exactly the old
   bytes. An access that one instruction can make stays whole. */
#include "core/lower/integers.h"

#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"

static unsigned piece_bytes(unsigned rest) { return 1u << (bit_length(rest) - 1); }

/* How many of an access's bytes belong to a word. */
static unsigned bytes_in_word(unsigned bits, uint32_t word) {
  unsigned rest = (bits + 7) / 8 - word * 8;
  return rest < 8 ? rest : 8;
}

/* Only the last piece is sign-extended. */
static NodeId load_word(Function *function, NodeId node, Type type, uint32_t word, bool is_signed) {
  Node old = *node_at(function, node);
  unsigned bytes = bytes_in_word(access_bits(old.attribute), word);
  NodeId value = 0;
  for (unsigned done = 0, size; done < bytes; done += size) {
    size = piece_bytes(bytes - done);
    int64_t offset = (int64_t)word * 8 + done;
    Opcode op = size * 8 == type_bits(type)         ? OP_LOAD
                : is_signed && done + size == bytes ? OP_SLOAD
                                                    : OP_ZLOAD;
    NodeId address = graph_offset(function, node_operand(function, node, 0), offset);
    NodeId piece = make_load(function, op, type, address,
                             access_part(old.attribute, offset, size * 8), old.flags);
    value = value ? graph_binary(function, OP_BOR, value,
                                 graph_binary_constant(function, OP_SHL, piece, (int64_t)done * 8))
                  : piece;
  }
  return value;
}

void integer_load(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  unsigned bits = type_bits(old.type), stored = access_bits(old.attribute);
  Extension extension = old.op == OP_SLOAD ? EXTEND_SIGN : EXTEND_ZERO;
  if (old.op != OP_SLOAD && old.op != OP_ZLOAD) {
    if (stored % 8)
      extension = EXTEND_ANY;
    else if (!(old.flags & FLAG_ATOMIC) && integer_demand(function, node) == EXTEND_SIGN)
      extension = EXTEND_SIGN;
  }
  uint32_t count = word_count(stored);
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t word = 0; word < count; word++)
    words[word] = load_word(function, node, word_type(bits), word, extension == EXTEND_SIGN);
  if (stored % 8)
    words[count - 1] = word_extend(function, words[count - 1], top_bits(stored), extension);
  if (bits > 64) words = words_extend(rewriter, words, count, word_count(bits), extension);
  unsigned extended = 1u << extension;
  if (extension == EXTEND_ZERO && stored < bits) extended |= IS_SIGN_EXTENDED;
  if (bits == 1) {
    /* LLVM leaves the other bits of the byte open. The interpreter and the prover ignore them. */
    NodeId bit = graph_binary_constant(function, OP_BAND, words[0], 1);
    rewriter_replace(rewriter, node, graph_binary_constant(function, OP_NE, bit, 0));
  } else {
    integer_define(rewriter, node, words, extended);
  }
}

void integer_store(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  unsigned stored = access_bits(old.attribute);
  bool is_whole = stored == node_bits(function, node_operand(function, node, 0));
  const NodeId *words =
      integer_operand(rewriter, node, 0, is_whole && stored % 8 ? EXTEND_ZERO : EXTEND_ANY);
  for (uint32_t word = 0; word < word_count(stored); word++) {
    NodeId value = words[word];
    if (word + 1 == word_count(stored) && stored % 8 && !is_whole)
      value = word_extend(function, value, top_bits(stored), EXTEND_ZERO);
    unsigned bytes = bytes_in_word(stored, word);
    for (unsigned done = 0, size; done < bytes; done += size) {
      size = piece_bytes(bytes - done);
      int64_t offset = (int64_t)word * 8 + done;
      NodeId piece =
          done ? graph_binary_constant(function, OP_LSHR, value, (int64_t)done * 8) : value;
      make_store(function, piece, graph_offset(function, node_operand(function, node, 1), offset),
                 access_part(old.attribute, offset, size * 8), old.flags);
    }
  }
  graph_remove(function, node);
}

void integer_atomic(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId operands[3] = {node_operand(function, node, 0)};
  for (uint32_t index = 1; index < old.count; index++)
    operands[index] = integer_operand(rewriter, node, index, EXTEND_ANY)[0];
  Draft draft = {old.op,        old.flags, word_type(type_bits(old.type)),
                 old.attribute, old.count, operands};
  integer_define_word(rewriter, node, graph_append(function, &draft), IS_ZERO_EXTENDED);
}
