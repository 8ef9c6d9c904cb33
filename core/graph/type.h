/* A type is one self-describing word, so types compare with `==` and need no table. */
#ifndef LDAG_GRAPH_TYPE_H
#define LDAG_GRAPH_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* kind << 28 | lanes << 14 | variant << 13 | bits of one lane. A scalar has 0 in the lane field.
   The variant tells apart two formats of float that are equally wide. */
typedef uint32_t Type;

typedef enum TypeKind {
  KIND_VOID,
  KIND_INTEGER,
  KIND_FLOAT,
  KIND_POINTER,
  KIND_REGISTER, /* A selected value; the bits field holds its register class. */
  KIND_OPERAND,  /* A bundle: operands that become part of its one user. */
  KIND_FLAGS     /* Processor state that passes straight to its one user. */
} TypeKind;

enum {
  MAX_INTEGER_BITS = 4096,
  MAX_LANES = 4096,

  TYPE_VOID = 0,
  TYPE_I1 = KIND_INTEGER << 28 | 1,
  TYPE_I8 = KIND_INTEGER << 28 | 8,
  TYPE_I16 = KIND_INTEGER << 28 | 16,
  TYPE_I32 = KIND_INTEGER << 28 | 32,
  TYPE_I64 = KIND_INTEGER << 28 | 64,
  TYPE_I128 = KIND_INTEGER << 28 | 128,
  TYPE_HALF = KIND_FLOAT << 28 | 16,
  TYPE_FLOAT = KIND_FLOAT << 28 | 32,
  TYPE_DOUBLE = KIND_FLOAT << 28 | 64,
  TYPE_EXTENDED = KIND_FLOAT << 28 | 80,
  TYPE_QUAD = KIND_FLOAT << 28 | 128,
  TYPE_BRAIN_FLOAT = TYPE_HALF | 1 << 13,
  TYPE_DOUBLE_DOUBLE = TYPE_QUAD | 1 << 13,
  TYPE_POINTER = KIND_POINTER << 28 | 64,
  TYPE_OPERAND = KIND_OPERAND << 28,
  TYPE_FLAGS = KIND_FLAGS << 28
};

static inline TypeKind type_kind(Type type) { return (TypeKind)(type >> 28); }
/* Of one lane. */
static inline unsigned type_bits(Type type) { return type & 0x1fff; }
static inline bool type_is_vector(Type type) { return (type >> 14 & 0x3fff) != 0; }
/* 1 for a scalar. */
static inline unsigned type_lanes(Type type) {
  return type_is_vector(type) ? type >> 14 & 0x3fff : 1;
}
static inline Type type_lane(Type type) { return type & ~((Type)0x3fff << 14); }

/* These ask about the lanes of a vector. */
static inline bool type_is_integer(Type type) { return type_kind(type) == KIND_INTEGER; }
static inline bool type_is_float(Type type) { return type_kind(type) == KIND_FLOAT; }
static inline bool type_is_half(Type type) { return type_lane(type) == TYPE_HALF; }
static inline bool type_is_pointer(Type type) { return type_kind(type) == KIND_POINTER; }
/* Wider than a double: see long_float.h. */
static inline bool type_is_long_float(Type type) {
  return type_is_float(type) && type_bits(type) > 64;
}
/* Neither a `float` nor a `double`. */
static inline bool type_is_unusual_float(Type type) {
  return type_is_float(type) && type_bits(type) != 32 && type_bits(type) != 64;
}

static inline Type type_integer(unsigned bits) { return (Type)KIND_INTEGER << 28 | bits; }
/* The variant 0 of that width. */
static inline Type type_float(unsigned bits) { return (Type)KIND_FLOAT << 28 | bits; }
static inline Type type_vector(Type lane, unsigned lanes) { return lane | (Type)lanes << 14; }
/* The scalar or vector `shape`, with lanes of another type. */
static inline Type type_with_lane(Type shape, Type lane) {
  return lane | (shape & (Type)0x3fff << 14);
}

static inline uint32_t type_total_bits(Type type) { return type_bits(type) * type_lanes(type); }
/* How many bytes a load or store touches. */
static inline uint32_t type_bytes(Type type) { return (type_total_bits(type) + 7) / 8; }

typedef struct FloatFormat {
  const char *name; /* As LLVM spells it. */
  Type type;
  const char *unsupported; /* What to call it in a refusal, if no value may have it; else NULL. */
} FloatFormat;

enum { FORMAT_HALF, FORMAT_FLOAT, FORMAT_DOUBLE, FORMAT_COUNT = 7 };
extern const FloatFormat float_formats[FORMAT_COUNT];

typedef struct TypeName {
  char text[32];
} TypeName;

/* As LLVM spells it: `type_name(type).text`. */
TypeName type_name(Type type);
/* The reverse, for void, integers, supported floats, `ptr` and vectors within the limits above. */
bool type_parse(const char *text, Type *type);

#endif
