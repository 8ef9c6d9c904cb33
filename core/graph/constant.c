/* Floating nodes are interned in an open-addressed table that is at most half full. */
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/long_float.h"
#include "core/graph/module.h"
#include "core/support/bits.h"
#include <string.h>

/* What tells floating nodes apart. `words` is a constant's value, or one word with the attribute.
 */
typedef struct Key {
  Opcode op;
  Type type;
  const uint64_t *words;
  const NodeId *operands;
  uint32_t count;
} Key;

static inline unsigned word_count(Opcode op, Type type) {
  return op == OP_CONST && type_bits(type) > 64 ? (type_bits(type) + 63) / 64 : 1;
}

static inline uint64_t mix(uint64_t hash, uint64_t word) {
  return ((hash << 27 | hash >> 37) ^ word) * 0x9e3779b97f4a7c15u;
}

/* Numbers that count upward get neighbouring entries, which spares a large table most cache misses.
 */
static ALWAYS_INLINE uint32_t hash_key(const Key *key) {
  uint64_t hash = mix(key->op, key->type);
  for (unsigned i = 0; i < word_count(key->op, key->type); i++)
    hash = mix(hash, (key->words[i] ^ key->words[i] >> 32) >> (i ? 0 : 3));
  for (uint32_t i = 0; i < key->count; i++) hash = mix(hash, key->operands[i]);
  return (uint32_t)(hash >> 32) + 2 * ((key->words[0] ^ key->words[0] >> 32) & 7);
}

static ALWAYS_INLINE bool has_key(const Function *function, NodeId node, const Key *key) {
  const Node *record = node_at(function, node);
  if (record->op != key->op || record->type != key->type) return false;
  if (key->op == OP_CONST) {
    unsigned words = word_count(OP_CONST, key->type);
    return words <= 1 ? record->bits == key->words[0]
                      : !memcmp(constant_words(function, node), key->words, 8 * words);
  }
  for (uint32_t i = 0; i < key->count; i++)
    if (node_operand(function, node, i) != key->operands[i]) return false;
  return record->attribute == key->words[0];
}

static ALWAYS_INLINE NodeId *probe(const Function *function, const Key *key) {
  for (uint32_t i = hash_key(key);; i++) {
    NodeId *entry = &function->floating.items[i & (function->floating.capacity - 1)];
    if (!*entry || has_key(function, *entry, key)) return entry;
  }
}

static void enter(Function *function, NodeId node) {
  NodeId operands[MAX_LANES];
  const Node *record = node_at(function, node);
  uint64_t attribute = record->attribute;
  for (uint32_t k = 0; k < record->count; k++) operands[k] = node_operand(function, node, k);
  Key key = {record->op, record->type,
             record->op == OP_CONST ? constant_words(function, node) : &attribute, operands,
             record->count};
  NodeId *entry = probe(function, &key);
  if (!*entry || node < *entry) *entry = node;
}

static void rebuild_table(Function *function, uint32_t capacity) {
  IndexList old = function->floating;
  function->floating.items = ARENA_ZEROED(function->scratch, NodeId, capacity);
  function->floating.capacity = capacity;
  for (uint32_t i = 0; i < old.capacity; i++)
    if (old.items[i]) enter(function, old.items[i]);
}

/* With room for those that selection adds. */
void graph_intern_floating(Function *function, NodeId end) {
  rebuild_table(function, (uint32_t)4 << bit_length(end));
  function->floating.count = end - 1;
  for (NodeId node = 1; node < end; node++) enter(function, node);
}

static NodeId add_floating(Function *function, Key key) {
  uint64_t bits = key.words[0];
  unsigned words = word_count(key.op, key.type);
  if (words > 1) {
    bits = function->words.count;
    for (unsigned i = 0; i < words; i++) LIST_PUSH(function->arena, function->words, key.words[i]);
  }
  NodeId node = graph_add_floating(function, &(Draft){.op = (uint16_t)key.op,
                                                      .type = key.type,
                                                      .attribute = (uint32_t)bits,
                                                      .count = key.count,
                                                      .operands = key.operands});
  if (key.op == OP_CONST) node_at(function, node)->bits = bits;
  function->floating.count++;
  return node;
}

static ALWAYS_INLINE NodeId intern(Function *function, const Key *key) {
  IndexList *table = &function->floating;
  if (UNLIKELY(2 * table->count >= table->capacity))
    rebuild_table(function, table->capacity ? 4 * table->capacity : 64);
  NodeId *entry = probe(function, key);
  if (!*entry) *entry = add_floating(function, *key);
  return *entry;
}

static NodeId intern_leaf(Function *function, Opcode op, Type type, uint64_t word) {
  return intern(function, &(Key){op, type, &word, NULL, 0});
}

NodeId graph_wide_constant(Function *function, Type type, const uint64_t *words) {
  if (LIKELY(type_bits(type) <= 64)) return graph_constant(function, type, (int64_t)words[0]);
  uint64_t reduced[MAX_WORDS];
  unsigned top = word_count(OP_CONST, type) - 1;
  memcpy(reduced, words, 8 * (size_t)top);
  reduced[top] = words[top] & low_mask(type_bits(type) - 64 * top);
  return intern(function, &(Key){OP_CONST, type, reduced, NULL, 0});
}

static NEVER_INLINE NodeId extended_constant(Function *function, Type type, int64_t value) {
  uint64_t words[MAX_WORDS];
  memset(words, value < 0 ? 0xff : 0, sizeof words);
  words[0] = (uint64_t)value;
  return graph_wide_constant(function, type, words);
}

NodeId graph_constant(Function *function, Type type, int64_t value) {
  if (UNLIKELY(type_bits(type) > 64)) return extended_constant(function, type, value);
  uint64_t word = (uint64_t)value & low_mask(type_bits(type));
  return intern(function, &(Key){OP_CONST, type, &word, NULL, 0});
}

NodeId graph_constant_128(Function *function, Type type, Unsigned128 bits) {
  REQUIRE(function->context, type_bits(type) <= 128);
  return graph_wide_constant(function, type, (uint64_t[]){(uint64_t)bits, (uint64_t)(bits >> 64)});
}

NodeId graph_float_constant(Function *function, Type type, double value) {
  if (type_is_long_float(type))
    return graph_constant_128(function, type, long_float_of_double(type, value));
  return graph_constant(function, type, (int64_t)float_to_bits(value, type_bits(type)));
}

/* A `const`, `undef` or `poison` again, with another number of lanes. */
static NodeId reshape(Function *function, NodeId constant, Type type) {
  Opcode op = node_op(function, constant);
  return op == OP_CONST ? graph_wide_constant(function, type, constant_words(function, constant))
                        : intern_leaf(function, op, type, 0);
}

NodeId graph_constant_vector(Function *function, Type type, const NodeId *lanes) {
  uint32_t count = type_lanes(type), equal = 1;
  while (equal < count && lanes[equal] == lanes[0]) equal++;
  if (equal == count) return reshape(function, lanes[0], type);
  return intern(function, &(Key){OP_CONST_VECTOR, type, &(uint64_t){0}, lanes, count});
}

NodeId graph_undef(Function *function, Type type) {
  return intern_leaf(function, OP_UNDEF, type, 0);
}

NodeId graph_poison(Function *function, Type type) {
  return intern_leaf(function, OP_POISON, type, 0);
}

NodeId graph_global_address(Function *function, uint32_t symbol) {
  return intern_leaf(function, OP_GLOBAL_ADDRESS, graph_pointer_type(function), symbol);
}

NodeId graph_frame_slot(Function *function, uint32_t slot) {
  return intern_leaf(function, OP_FRAME_SLOT, graph_pointer_type(function), slot);
}

NodeId graph_block_address(Function *function, BlockId block) {
  return intern_leaf(function, OP_BLOCK_ADDRESS, graph_pointer_type(function), block);
}

NodeId graph_pool_address(Function *function, NodeId constant) {
  Key key = {OP_POOL_ADDRESS, graph_pointer_type(function), &(uint64_t){0}, &constant, 1};
  return intern(function, &key);
}

void graph_retype_addresses(Function *function) {
  function->types_legal = true;
  for (uint32_t i = 0; i < function->floating.capacity; i++) {
    Node *record = node_at(function, function->floating.items[i]);
    if (type_is_pointer(record->type)) record->type = type_with_lane(record->type, TYPE_I64);
  }
  if (function->floating.capacity) rebuild_table(function, function->floating.capacity);
}

NodeId constant_lane(Function *function, NodeId constant, uint32_t lane) {
  if (node_op(function, constant) == OP_CONST_VECTOR) return node_operand(function, constant, lane);
  return reshape(function, constant, type_lane(node_type(function, constant)));
}

/* A vector is stored like the integer that it casts to, whose first lane is the least significant
   in little-endian order and the most significant in big-endian order. */
void constant_bytes(const Function *function, NodeId constant, uint8_t *bytes) {
  Type type = node_type(function, constant);
  bool big_endian = function->module->big_endian;
  uint32_t size = type_bytes(type), width = type_bits(type), lanes = type_lanes(type);
  unsigned step = width % 8 ? 1 : 8;
  memset(bytes, 0, size);
  for (uint32_t lane = 0; lane < lanes; lane++) {
    NodeId value = node_op(function, constant) == OP_CONST_VECTOR
                       ? node_operand(function, constant, lane)
                       : constant;
    if (node_op(function, value) != OP_CONST) continue;
    const uint64_t *words = constant_words(function, value);
    uint32_t start = (big_endian ? lanes - 1 - lane : lane) * width;
    for (uint32_t bit = 0; bit < width; bit += step) {
      uint32_t byte = (start + bit) / 8;
      uint64_t piece = words[bit / 64] >> bit % 64 & low_mask(step);
      bytes[big_endian ? size - 1 - byte : byte] |= (uint8_t)(piece << (start + bit) % 8);
    }
  }
}
