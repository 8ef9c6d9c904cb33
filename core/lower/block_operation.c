/* `memcpy`, `memmove` and `memset`: a few loads and stores where the size is small and constant,
   else a call of the C library, or loops where no call is allowed. The last piece may overlap the
   one before it. */
#include "core/graph/access.h"
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/target.h"
#include "core/transform/bytes.h"

enum { COPY_PIECES, MOVE_PIECES, SET_PIECES };
enum { VECTOR_BYTES = 16, PIECES_AT_ONCE = 4 };

typedef struct Piece {
  uint32_t offset, bytes;
} Piece;

static Type piece_type(uint32_t bytes) {
  return bytes >= VECTOR_BYTES ? type_vector(TYPE_I64, bytes / 8)
         : bytes == 8          ? TYPE_I64
                               : TYPE_I32;
}

static uint32_t piece_access(uint32_t access, Piece piece) {
  return access_part(access, piece.offset, piece.bytes >= VECTOR_BYTES ? 64 : piece.bytes * 8);
}

static uint32_t widest_piece(const Function *function, NodeId node) {
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_NO_IMPLICIT_FLOAT) return 8;
  if (node_op(function, node) == OP_MEMSET &&
      node_op(function, node_operand(function, node, 1)) != OP_CONST)
    return 8;
  uint32_t bytes = 2 * VECTOR_BYTES;
  while (bytes > 8 && !target_holds_type(function, piece_type(bytes))) bytes /= 2;
  return bytes;
}

/* Returns false if there would be too many. */
static bool plan_pieces(const Function *function, NodeId node, uint32_t limit, Piece *pieces,
                        uint32_t *count) {
  const Node *size = node_at(function, node_operand(function, node, 2));
  uint32_t bytes = widest_piece(function, node);
  if (size->op != OP_CONST || size->bits > (uint64_t)limit * bytes) return false;
  bool may_overlap = !(node_at(function, node)->flags & FLAG_VOLATILE);
  uint32_t total = (uint32_t)size->bits;
  *count = 0;
  for (uint32_t offset = 0; offset < total; offset += bytes) {
    uint32_t rest = total - offset;
    if (rest < bytes && offset > 0 && may_overlap) {
      while (bytes / 2 >= rest) bytes /= 2;
      offset = total - bytes;
    }
    while (offset + bytes > total) bytes /= 2;
    if (*count == limit) return false;
    pieces[(*count)++] = (Piece){offset, bytes};
  }
  return true;
}

static NodeId repeated_byte(Function *function, NodeId byte, Type type) {
  const uint64_t every_byte = UINT64_MAX / 0xff;
  if (node_op(function, byte) == OP_CONST)
    return graph_constant(function, type, (int64_t)(node_at(function, byte)->bits * every_byte));
  NodeId wide = graph_resize(function, OP_ZEXT, type, byte);
  return graph_binary_constant(function, OP_MUL, wide, (int64_t)every_byte);
}

/* A short piece of a constant is known. A longer one may be harder to make than to load. */
static NodeId read_piece(Function *function, const Node *copy, NodeId from, Piece piece) {
  if (piece.bytes <= 4 && access_is_plain(copy)) {
    int64_t offset = piece.offset;
    NodeId base = address_base(function, from, &offset);
    NodeId known = bytes_of_constant(function, base, offset, type_integer(8 * piece.bytes));
    if (known) return graph_resize(function, OP_ZEXT, TYPE_I32, known);
  }
  return make_load(function, piece.bytes < 4 ? OP_ZLOAD : OP_LOAD, piece_type(piece.bytes),
                   graph_offset(function, from, piece.offset), piece_access(copy->attribute, piece),
                   copy->flags);
}

/* The pieces count from the byte `start`, if there is one, which is a multiple of their size. */
static void move_pieces(Function *function, NodeId node, NodeId start, const Piece *pieces,
                        uint32_t count) {
  Node old = *node_at(function, node);
  NodeId to = node_operand(function, node, 0), from = node_operand(function, node, 1);
  if (start) {
    to = graph_binary(function, OP_PTRADD, to, start);
    if (old.op != OP_MEMSET) from = graph_binary(function, OP_PTRADD, from, start);
    old.attribute = access_part(old.attribute, pieces[0].bytes, 8);
  }
  NodeId values[MAX_BLOCK_PIECES];
  /* Loading ahead of the stores lets the pieces overlap in time as well. `memmove` must load all.
   */
  uint32_t batch = old.op == OP_MEMSET ? 1 : old.op == OP_MEMMOVE ? count : PIECES_AT_ONCE;
  for (uint32_t first = 0; first < count; first += batch) {
    uint32_t end = first + batch < count ? first + batch : count;
    for (uint32_t index = first; index < end; index++) {
      Piece piece = pieces[index];
      values[index] = old.op == OP_MEMSET ? repeated_byte(function, from, piece_type(piece.bytes))
                                          : read_piece(function, &old, from, piece);
    }
    for (uint32_t index = first; index < end; index++)
      make_store(function, values[index], graph_offset(function, to, pieces[index].offset),
                 piece_access(old.attribute, pieces[index]), old.flags);
  }
}

/* Moves the bytes from `start` up to `end`, a piece of `bytes` in each round. */
static void move_in_loop(Function *function, NodeId node, NodeId start, NodeId end,
                         uint32_t bytes) {
  if (start == end) return;
  BlockId before = node_at(function, node)->block, after = cfg_split_block(function, node);
  BlockId header = cfg_add_block(function), body = cfg_add_block(function);
  graph_insert_at_end(function, before);
  make_terminator(function, OP_JUMP, 0);
  cfg_add_edge(function, before, header);
  cfg_add_edge(function, body, header);
  cfg_add_edge(function, header, body);
  cfg_add_edge(function, header, after);

  NodeId offset = graph_phi(function, header, TYPE_I64, 2);
  graph_set_operand(function, offset, 0, start);
  graph_insert_at_end(function, header);
  make_terminator(function, OP_BR, graph_binary(function, OP_NE, offset, end));
  graph_insert_at_end(function, body);
  move_pieces(function, node, offset, &(Piece){0, bytes}, 1);
  graph_set_operand(function, offset, 1, graph_binary_constant(function, OP_ADD, offset, bytes));
  make_terminator(function, OP_JUMP, 0);
  graph_insert_before(function, node);
}

static void move_in_loops(Function *function, NodeId node) {
  uint32_t widest = widest_piece(function, node);
  NodeId size = node_operand(function, node, 2);
  NodeId done = graph_binary_constant(function, OP_BAND, size, -(int64_t)widest);
  move_in_loop(function, node, graph_constant(function, TYPE_I64, 0), done, widest);
  if (node_op(function, size) != OP_CONST) {
    move_in_loop(function, node, done, size, 1);
    return;
  }
  for (uint32_t bytes = widest / 2; bytes; bytes /= 2) {
    if (!(node_at(function, size)->bits & bytes)) continue;
    move_pieces(function, node, done, &(Piece){0, bytes}, 1);
    done = graph_binary_constant(function, OP_ADD, done, bytes);
  }
}

void lower_block_operation(Function *function, NodeId node, uint32_t most_pieces) {
  Piece pieces[MAX_BLOCK_PIECES];
  uint32_t count;
  graph_insert_before(function, node);
  if (plan_pieces(function, node, most_pieces, pieces, &count)) {
    move_pieces(function, node, 0, pieces, count);
  } else if (node_at(function, node)->attribute & ACCESS_INLINE) {
    move_in_loops(function, node);
  } else {
    NodeId arguments[3];
    for (uint32_t index = 0; index < 3; index++)
      arguments[index] = node_operand(function, node, index);
    if (node_op(function, node) == OP_MEMSET)
      arguments[1] = graph_resize(function, OP_ZEXT, TYPE_I32, arguments[1]);
    graph_library_call(function, opcode_info[node_op(function, node)].name, TYPE_VOID, 3,
                       arguments);
  }
  graph_remove(function, node);
}

static void inline_block_operations(const PassRun *pass) {
  Function *function = pass->function;
  for (NodeId node = 1, end = function->nodes.count; node < end; node++) {
    Opcode op = node_op(function, node);
    if (LIKELY(op != OP_MEMCPY && op != OP_MEMMOVE && op != OP_MEMSET)) continue;
    unsigned kind = op == OP_MEMCPY ? COPY_PIECES : op == OP_MEMMOVE ? MOVE_PIECES : SET_PIECES;
    Piece pieces[MAX_BLOCK_PIECES];
    uint32_t count, limit = (uint32_t)pass->settings[kind];
    if (plan_pieces(function, node, limit, pieces, &count) && pass_fires(pass, node))
      lower_block_operation(function, node, limit);
  }
}

const Builtin builtin_inline_block_operations = {
    "inline_block_operations", inline_block_operations, FORM_GENERIC, FORM_GENERIC,
    .settings = {[COPY_PIECES] = {"copy_pieces", 0, MAX_BLOCK_PIECES},
                 [MOVE_PIECES] = {"move_pieces", 0, MAX_BLOCK_PIECES},
                 [SET_PIECES] = {"set_pieces", 0, MAX_BLOCK_PIECES}}};
