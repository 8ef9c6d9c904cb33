/* Anything can go through the integer of its size. A vector is first narrowed to the lanes that
   matter, since a cast would spread poison from the others. */
#include "core/transform/bytes.h"
#include "core/analysis/object.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/wide.h"
#include "core/target/target.h"

static NodeId value_of(const Function *function, NodeId access) {
  return node_op(function, access) == OP_STORE ? node_operand(function, access, 0) : access;
}

Type bytes_accessed_type(const Function *function, NodeId access) {
  Type type = node_type(function, value_of(function, access));
  unsigned bits = access_bits(node_at(function, access)->attribute);
  if (type_total_bits(type) > MAX_INTEGER_BITS) return TYPE_VOID;
  if (bits == type_bits(type)) return type;
  return type_is_float(type) ? TYPE_VOID : type_with_lane(type, type_integer(bits));
}

static NodeId cast(Function *function, Opcode op, Type type, NodeId value) {
  return node_type(function, value) == type ? value : graph_unary(function, op, type, value);
}

NodeId bytes_accessed(Function *function, NodeId access) {
  return cast(function, OP_TRUNC, bytes_accessed_type(function, access),
              value_of(function, access));
}

NodeId bytes_loaded(Function *function, NodeId load, NodeId value) {
  Opcode extension = node_op(function, load) == OP_SLOAD ? OP_SEXT : OP_ZEXT;
  return cast(function, extension, node_type(function, load), value);
}

static Type integer_of_bytes(uint32_t size) { return type_integer(8 * size); }

static NodeId to_integer(Function *function, NodeId value) {
  Type type = node_type(function, value);
  if (type_is_pointer(type))
    value = cast(function, OP_PTRTOINT, type_with_lane(type, TYPE_I64), value);
  value = cast(function, OP_BITCAST, type_integer(type_total_bits(type)), value);
  return cast(function, OP_ZEXT, integer_of_bytes(type_bytes(type)), value);
}

static NodeId from_integer(Function *function, NodeId value, Type type) {
  value = cast(function, OP_TRUNC, type_integer(type_total_bits(type)), value);
  if (!type_is_pointer(type)) return cast(function, OP_BITCAST, type, value);
  return cast(function, OP_INTTOPTR, type,
              cast(function, OP_BITCAST, type_with_lane(type, TYPE_I64), value));
}

static NodeId shift(Function *function, Opcode op, NodeId whole, uint32_t offset, uint32_t size) {
  uint32_t total = type_bytes(node_type(function, whole));
  uint32_t bytes = function->module->big_endian ? total - size - offset : offset;
  return bytes ? graph_binary_constant(function, op, whole, 8 * (int64_t)bytes) : whole;
}

static NodeId take_lanes(Function *function, NodeId vector, uint32_t first, uint32_t count) {
  Type lane = type_lane(node_type(function, vector));
  if (count == 1) {
    NodeId operands[] = {vector, graph_constant(function, TYPE_I64, first)};
    return graph_make(function, &(Draft){OP_EXTRACTELEMENT, 0, lane, 0, 2, operands});
  }
  if (count == type_lanes(node_type(function, vector))) return vector;
  NodeId *indexes = ARENA_ARRAY(function->scratch, NodeId, count);
  for (uint32_t i = 0; i < count; i++) indexes[i] = graph_constant(function, TYPE_I32, first + i);
  NodeId operands[] = {vector, graph_poison(function, node_type(function, vector)),
                       graph_constant_vector(function, type_vector(TYPE_I32, count), indexes)};
  return graph_make(function,
                    &(Draft){OP_SHUFFLEVECTOR, 0, type_vector(lane, count), 0, 3, operands});
}

/* The size of a lane, or 0 unless it is a vector whose lanes are whole bytes. */
static uint32_t lane_bytes(Type type) {
  return type_is_vector(type) && type_bits(type) % 8 == 0 ? type_bits(type) / 8 : 0;
}

NodeId bytes_extract(Function *function, NodeId whole, uint32_t offset, Type type) {
  uint32_t size = type_bytes(type), lane = lane_bytes(node_type(function, whole));
  if (node_type(function, whole) == type) return whole;
  if (node_op(function, whole) == OP_UNDEF) return graph_undef(function, type);
  if (lane) {
    whole = take_lanes(function, whole, offset / lane, (offset % lane + size + lane - 1) / lane);
    offset %= lane;
  }
  Type from = node_type(function, whole);
  if (type_total_bits(from) == type_total_bits(type) &&
      type_is_pointer(from) == type_is_pointer(type))
    return cast(function, OP_BITCAST, type, whole);
  return from_integer(function, shift(function, OP_LSHR, to_integer(function, whole), offset, size),
                      type);
}

NodeId bytes_spread(Function *function, NodeId part, uint32_t offset, uint32_t size) {
  NodeId wide = cast(function, OP_ZEXT, integer_of_bytes(size), to_integer(function, part));
  return shift(function, OP_SHL, wide, offset, type_bytes(node_type(function, part)));
}

static NodeId freeze(Function *function, NodeId value) {
  return graph_unary(function, OP_FREEZE, node_type(function, value), value);
}

NodeId bytes_insert(Function *function, NodeId whole, uint32_t offset, NodeId part) {
  Type type = node_type(function, whole);
  uint32_t size = type_bytes(node_type(function, part)), lane = lane_bytes(type);
  if (lane && offset % lane == 0 && size % lane == 0) {
    for (uint32_t done = 0; done < size; done += lane) {
      NodeId operands[] = {whole, bytes_extract(function, part, done, type_lane(type)),
                           graph_constant(function, TYPE_I64, (offset + done) / lane)};
      whole = graph_make(function, &(Draft){OP_INSERTELEMENT, 0, type, 0, 3, operands});
    }
    return whole;
  }
  uint32_t total = type_bytes(type);
  NodeId ones = graph_constant(function, integer_of_bytes(size), -1);
  NodeId mask =
      graph_binary_constant(function, OP_BXOR, bytes_spread(function, ones, offset, total), -1);
  NodeId kept =
      graph_binary(function, OP_BAND, to_integer(function, freeze(function, whole)), mask);
  NodeId added = bytes_spread(function, freeze(function, part), offset, total);
  return from_integer(function, graph_binary(function, OP_BOR, kept, added), type);
}

NodeId bytes_repeated(Function *function, NodeId byte, Type type) {
  Type wide = integer_of_bytes(type_bytes(type));
  if (type_bytes(type) == 1) return from_integer(function, byte, type);
  uint64_t ones[MAX_WORDS];
  for (uint32_t i = 0; i < words_for_bits(type_bits(wide)); i++) ones[i] = UINT64_MAX / 0xff;
  NodeId factor = graph_wide_constant(function, wide, ones);
  return from_integer(
      function, graph_binary(function, OP_MUL, cast(function, OP_ZEXT, wide, byte), factor), type);
}

/* The first address in the variable that ends after `offset`, or NULL. */
static const DataAddress *address_from(const Symbol *symbol, uint64_t offset) {
  uint32_t low = 0, high = symbol->address_count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (symbol->addresses[middle].offset + symbol->addresses[middle].size > offset)
      high = middle;
    else
      low = middle + 1;
  }
  return low < symbol->address_count ? &symbol->addresses[low] : NULL;
}

NodeId bytes_of_constant(Function *function, NodeId global, int64_t offset, Type type) {
  const Symbol *symbol = object_constant(function, global);
  uint64_t start = (uint64_t)offset, size = type_bytes(type);
  if (!symbol || !(symbol->flags & SYMBOL_DEFINED) || start > symbol->size ||
      size > symbol->size - start || symbol->flags & SYMBOL_SET_FROM_OUTSIDE ||
      symbol_is_interposable(function->module, symbol))
    return 0;
  const DataAddress *address = address_from(symbol, start);
  if (address && address->offset < start + size) {
    if (address->offset != start || size != 8 || address->size != 8 || address->block ||
        address->minus_symbol)
      return 0;
    NodeId target = graph_global_address(function, address->symbol);
    return bytes_extract(function, graph_offset(function, target, address->addend), 0, type);
  }
  uint64_t words[MAX_WORDS] = {0};
  for (uint64_t i = 0; i < size && start + i < symbol->stored; i++) {
    uint64_t place = function->module->big_endian ? size - 1 - i : i;
    words[place / 8] |= (uint64_t)symbol->bytes[start + i] << place % 8 * 8;
  }
  return from_integer(function,
                      graph_wide_constant(function, integer_of_bytes((uint32_t)size), words), type);
}
