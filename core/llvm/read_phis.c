/* Phis. The graph wants an operand per edge, in the order of the edges, so they are filled in at
   the end of the function. A constant that may need instructions is passed over at first, and read
   then, at the end of the block that it comes from. */
#include "core/llvm/reader.h"

/* For each block: what the phi being settled takes from it. */
typedef struct Source {
  const PendingPhi *phi;
  const Incoming *incoming;
  Value value;
} Source;

static bool opens(unsigned kind) {
  return kind == '(' || kind == '[' || kind == '{' || kind == '<';
}

static Incoming read_incoming(Reader *reader, IrType *type) {
  const Token *token = peek(reader);
  expect(reader, '[', "'['");
  Incoming incoming = {.position = token->start};
  if (token->kind == TOKEN_LOCAL) {
    incoming.local = reader_local(reader, token);
    advance(reader);
  } else if (type->leaf && (token->kind == TOKEN_INTEGER ||
                            (token->kind >= WORD_BOOLEAN && token->kind <= WORD_UNDEFINED))) {
    incoming.constant = read_value(reader, type).node;
  } else {
    while (token->kind != ',' && token->kind != ']' && token->kind != TOKEN_END) {
      if (opens(token->kind)) {
        lexer_skip_brackets(&reader->lexer);
      } else {
        advance(reader);
      }
    }
  }
  expect_comma(reader);
  incoming.label = read_label_name(reader);
  expect(reader, ']', "']'");
  return incoming;
}

Value read_phi(Reader *reader) {
  Body *body = &reader->body;
  read_flags(reader);
  IrType *type = read_value_type(reader);
  uint32_t first = body->incoming.count;
  for (bool has_more = peek(reader)->kind == '['; has_more; has_more = read_comma(reader)) {
    Incoming incoming = read_incoming(reader, type);
    LIST_PUSH(reader->arena, body->incoming, incoming);
  }
  return reader_add_phi(reader, type, first);
}

Value reader_add_phi(Reader *reader, IrType *type, uint32_t first) {
  Function *function = reader->function;
  Body *body = &reader->body;
  PendingPhi phi = {reader_new_value(reader, type), function->cursor_block, first,
                    body->incoming.count - first, body->instruction};
  if ((uint64_t)phi.count * type->leaf_count >> MAX_NODES_LOG2)
    READER_FAIL(reader, phi.position, "this phi is past the limit of 2^%d values", MAX_NODES_LOG2);
  for (uint32_t part = 0; part < type->leaf_count; part++) {
    Draft draft = {.op = OP_PHI, .type = ir_leaf(type, part).type, .count = phi.count};
    value_set_part(reader, &phi.value, part, graph_append(function, &draft));
  }
  LIST_PUSH(reader->arena, body->phis, phi);
  return phi.value;
}

static Value value_from(Reader *reader, const Incoming *incoming, IrType *type, BlockId block) {
  Body *body = &reader->body;
  if (incoming->constant) return (Value){type, incoming->constant};
  if (incoming->local) {
    const Local *local = &body->locals.items[incoming->local];
    if (local->value.type != type)
      reader_wrong_type(reader, incoming->position, local->value.type, type);
    if (local->block != block && local->block != ENTRY_BLOCK)
      LIST_PUSH(reader->arena, body->references,
                (Reference){incoming->local, block, false, incoming->position});
    return local->value;
  }
  LexerState saved = reader->lexer.at;
  lexer_jump(&reader->lexer, incoming->position);
  graph_insert_at_end(reader->function, block);
  Value value = read_value(reader, type);
  expect_comma(reader);
  reader->lexer.at = saved;
  return value;
}

static void note_source(Reader *reader, const PendingPhi *phi, const Incoming *incoming,
                        Source *sources) {
  const Local *label = &reader->body.locals.items[incoming->label];
  if (label->value.type)
    READER_FAIL(reader, incoming->position, "this value comes from '%s', which is not a label",
                spelling(reader, label->mention));
  BlockId block = label->block;
  Source *source = &sources[block];
  if (source->phi != phi) {
    *source = (Source){phi, incoming, value_from(reader, incoming, phi->value.type, block)};
  } else if (source->incoming->local != incoming->local ||
             source->incoming->constant != incoming->constant) {
    READER_FAIL(reader, incoming->position, "this phi has two different values for one block");
  }
}

void reader_settle_phis(Reader *reader) {
  Function *function = reader->function;
  Body *body = &reader->body;
  if (!body->phis.count) return;
  Source *sources = ARENA_ZEROED(function->scratch, Source, function->blocks.count);
  for (const PendingPhi *phi = body->phis.items; phi < body->phis.items + body->phis.count; phi++) {
    body->instruction = phi->position;
    const EdgeList *edges = &block_at(function, phi->block)->predecessors;
    if (edges->count != phi->count)
      READER_FAIL(reader, phi->position,
                  "this phi has %u incoming values, but its block has %u predecessors", phi->count,
                  edges->count);
    for (uint32_t index = 0; index < phi->count; index++)
      note_source(reader, phi, &body->incoming.items[phi->first + index], sources);
    for (uint32_t edge = 0; edge < edges->count; edge++) {
      const Source *source = &sources[edges->items[edge].block];
      if (source->phi != phi)
        READER_FAIL(reader, phi->position, "this phi lacks a value for one of its predecessors");
      for (uint32_t part = 0; part < phi->value.type->leaf_count; part++)
        graph_set_operand(function, value_part(reader, phi->value, part), edge,
                          value_part(reader, source->value, part));
    }
  }
}
