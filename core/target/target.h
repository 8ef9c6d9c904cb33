/* What the core knows of a target. It all comes from the target's description in Lua, through the
   image that load.h reads; lua/ldag/target/records.lua lists the same structs. */
#ifndef LDAG_TARGET_TARGET_H
#define LDAG_TARGET_TARGET_H

#include "core/graph/graph.h"

/* Registers are numbered across all classes. */
typedef uint8_t Register;
typedef Unsigned128 RegisterSet;
enum { MAX_REGISTERS = 128, NO_REGISTER = 255, NO_OPERAND = 255, MAX_TEMPORARIES = 3 };
#define REGISTER_BIT(number) ((RegisterSet)1 << (number))

/* A bit for each entry of `TargetTables.features`. */
typedef uint32_t FeatureSet;

/* Classes may share registers, and then differ in what a move or a spill carries. */
typedef struct RegisterClass {
  const char *name;
  RegisterSet members;   /* Those that may be allocated. */
  const Register *order; /* The same, best first. */
  uint8_t count;
  uint8_t spill_bytes; /* Also the alignment of a spill slot, up to that of the stack. */
  FeatureSet needs;
} RegisterClass;

typedef enum OperandKind {
  OPERAND_REGISTER,  /* Any value of the class. A floating node is selected for this use. */
  OPERAND_IMMEDIATE, /* An i64 `const` in `minimum .. maximum`, a multiple of `multiple`. */
  OPERAND_SYMBOL,    /* A `global_address`, `pool_address` or `block_address`. */
  OPERAND_BUNDLE,    /* A value of type `operand`. */
  OPERAND_FLAGS      /* A value of type `flags`. */
} OperandKind;

/* Floating nodes that a register operand takes as they are. An absent register is `undef`. */
enum { ACCEPTS_FRAME = 1, ACCEPTS_SYMBOL = 2, ACCEPTS_ABSENT = 4 };

typedef struct OperandInfo {
  uint8_t kind, accepts;
  uint8_t register_class;
  Register fixed; /* Or `NO_REGISTER`. */
  uint8_t multiple;
  int64_t minimum, maximum;
} OperandInfo;

enum {
  /* The result shares no register with an operand that is not tied to it. */
  INSTRUCTION_EARLY_CLOBBER = 1,
  /* Cheap enough to repeat instead of a spill. It has no register operands. */
  INSTRUCTION_REMATERIALIZABLE = 2,
  /* It may not stand between a value of type `flags` and its user. */
  INSTRUCTION_CLOBBERS_FLAGS = 4,
  /* The result is its first operand in another class; nothing is emitted if they coincide. */
  INSTRUCTION_COPY = 8,
  /* It calls, so the function needs a frame. */
  INSTRUCTION_CALLS = 16,
  /* The allocator may exchange its first two operands, which the encoder then makes up for. */
  INSTRUCTION_REVERSIBLE = 32,
  /* Its template keeps something in `frame.scratch`. */
  INSTRUCTION_USES_SCRATCH = 64,
  /* It ends a block, and goes to the first of its two successors if a condition holds. */
  INSTRUCTION_BRANCHES = 128
};

typedef struct InstructionInfo {
  const char *name;
  const OperandInfo *operands;
  uint8_t operand_count;
  uint8_t traits; /* `TRAIT_` bits. Commutative speaks of the first two operands. */
  uint8_t properties;
  Type result; /* Void, a register class, `operand` or `flags`. */
  Register result_fixed;
  uint8_t tied; /* The operand whose register the result overwrites, or `NO_OPERAND`. */
  /* Registers that it may use freely, distinct from its operands and its result. */
  uint8_t temporary_count, temporary_classes[MAX_TEMPORARIES];
  /* Bit n: register operand n may be given as its spill slot. One at a time, and never a tied one.
   */
  uint8_t memory_operands;
  uint16_t replacement; /* The opcode that takes its place where its features allow, or 0. */
  /* Where a `partner` has the same two operands, the instruction `joint` can stand for both. It
     gives the partner's result, and leaves this one's in the flags or in `joint_register`. Or 0. */
  uint16_t partner, joint;
  Register joint_register;
  FeatureSet needs;
  /* Destroyed after the operands are read. With an early clobber, before: then only a fixed operand
     may be in one of them. */
  RegisterSet clobbers;
} InstructionInfo;

static inline bool instruction_can_swap(const InstructionInfo *info) {
  return info->traits & TRAIT_COMMUTATIVE || info->properties & INSTRUCTION_REVERSIBLE;
}

/* The types that legality tables speak of. A pointer counts as i64. */
typedef enum SimpleType {
  SIMPLE_VOID,
  SIMPLE_I1,
  SIMPLE_I8,
  SIMPLE_I16,
  SIMPLE_I32,
  SIMPLE_I64,
  SIMPLE_FLOAT,
  SIMPLE_DOUBLE,
  SIMPLE_V16I8,
  SIMPLE_V8I16,
  SIMPLE_V4I32,
  SIMPLE_V2I64,
  SIMPLE_V4FLOAT,
  SIMPLE_V2DOUBLE,
  SIMPLE_V32I8,
  SIMPLE_V16I16,
  SIMPLE_V8I32,
  SIMPLE_V4I64,
  SIMPLE_V8FLOAT,
  SIMPLE_V4DOUBLE,
  SIMPLE_EXTENDED,
  SIMPLE_OTHER,
  SIMPLE_COUNT
} SimpleType;

/* By opcode and main type, a bit per second type: see `target_node_is_legal`. */
typedef uint32_t TypePairs[OP_COUNT][SIMPLE_COUNT];

/* An entry of `TypePairs` that holds only with some features. */
typedef struct OptionalPairs {
  FeatureSet needs;
  uint32_t seconds;
  uint8_t main;
} OptionalPairs;

enum { HOST_WORD_COUNT = 4 };

typedef struct Feature {
  const char *name;   /* As `target-features` has it. */
  FeatureSet implied; /* Itself, and perhaps some before it. */
  uint8_t host_word;  /* The host has it if this word has a bit of the mask: see `read_host`. */
  uint64_t host_mask;
} Feature;

typedef struct Processor {
  const char *name;
  FeatureSet features;
} Processor;

typedef struct TargetTables {
  const char *name;
  const char *triple, *data_layout, *abi;
  const char *const *architectures; /* First words of triples that mean it, up to a NULL. */
  bool big_endian;
  const InstructionInfo *instructions;
  uint32_t instruction_count;
  const uint8_t *traits; /* By opcode, selected or not. */
  const char *const *register_names;
  uint32_t register_count;
  const RegisterClass *classes;
  uint32_t class_count;
  /* The class that holds each type, or `NO_REGISTER`: then the type is not legal. */
  uint8_t class_of_type[SIMPLE_COUNT];
  RegisterSet callee_saved;
  Register frame_pointer; /* Not allocated in a function whose frame needs it. */
  const Feature *features;
  uint32_t feature_count;
  const Processor *processors;
  uint32_t processor_count;
  const TypePairs *legal;
  const OptionalPairs *optional;   /* In the order of their opcodes. */
  const uint16_t *optional_starts; /* By opcode, and one more for the end. */
  const TypePairs *free_casts;     /* Main type the result, second type the source. */
  uint8_t argument_bits;           /* Narrower integers are passed and returned at this width. */
  /* Up to a NULL: the entries of `target-features` that forbid something that the code needs or ask
     for what it lacks, and the processors that are too old. */
  const char *const *refused_features;
  /* With one of these, other compilers pass a vector in a wider register than any class has. */
  FeatureSet wide_vector_features;
  /* A bit for each `SimpleType` whose register repeats its sign, or is filled up with zeros. */
  uint32_t extended_types;
  const struct ConventionRules *convention; /* convention.h */
  const struct AssemblyRules *assembly;     /* assembly.h; or NULL. */
  const char *intrinsic_prefix;             /* Such as `llvm.NAME.`, or empty. */
} TargetTables;

typedef struct Target {
  const TargetTables *tables;
  const struct Encoder *encoder;     /* encoder.h */
  const struct NativeTarget *native; /* native.h */
  bool is_host;                      /* Its code can run in this process. */
  /* Those of this processor, or 0 until they are wanted. In a virtual machine, asking is slow. */
  _Atomic FeatureSet *host_features;
} Target;

/* The first of `names` that is in the list that commas part, unless a later entry has the other
   sign; or NULL. */
const char *target_find_feature(const char *const *names, const char *list);

static inline const InstructionInfo *target_instruction(const Target *target, Opcode op) {
  return &target->tables->instructions[op - OP_COUNT];
}

SimpleType simple_type_of_other(Type type);
static inline SimpleType simple_type(Type type) {
  return type == TYPE_I64 ? SIMPLE_I64 : type == TYPE_I32 ? SIMPLE_I32 : simple_type_of_other(type);
}
/* The register class of a selected value or a legal type, or `NO_REGISTER`. */
static inline unsigned target_class_of(const Target *target, Type type) {
  return type_kind(type) == KIND_REGISTER ? type_bits(type)
                                          : target->tables->class_of_type[simple_type(type)];
}
static inline bool target_type_is_legal(const Target *target, Type type) {
  return target_class_of(target, type) != NO_REGISTER;
}
/* The same for one function, which may lack the features that the class needs. */
bool target_holds_type(const Function *function, Type type);
/* Whether selection can take `op` at these types. A void `second` asks whether any will do. */
bool target_is_legal(const Function *function, Opcode op, Type type, Type second);
/* The same for a node; `operand_type` is that of its first operand. Its two types are:
     a cast                                 the result, the source
     a compare, overflow test, reduction,
       `extractelement`                     the first operand, none
     `select`                               the result, the condition
     a load, store or atomic operation      the value, a lane in memory as an integer or float
     `sext_inreg`                           the result, the integer of `bits` bits
     anything else                          the result, none
   Floating nodes, phis, calls, `ret`, `jump`, `freeze` and assertions need only a legal type. */
bool target_node_is_legal(const Function *function, const Draft *draft, Type operand_type);
bool target_cast_is_free(const Target *target, Opcode op, Type from, Type to);

#endif
