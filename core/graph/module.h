/* A module: symbols, their data, signatures, and function bodies as they were read or built.
   Compiling works on a fork of it and a copy of each body, so a module can be emitted any number of
   times. */
#ifndef LDAG_GRAPH_MODULE_H
#define LDAG_GRAPH_MODULE_H

#include "core/graph/graph.h"
#include "core/support/name_table.h"

/* Indexes into a module's lists; 0 means none. */
typedef uint32_t SymbolId;
typedef uint32_t SignatureId;

/* The graph has no aggregates: a struct or array value is a part per scalar or vector in it. */
enum {
  PART_SIGN_EXTEND = 1,
  PART_ZERO_EXTEND = 2,
  PART_BY_VALUE = 4,      /* A pointer to `size` bytes, which are passed in its place. */
  PART_STRUCT_RETURN = 8, /* A pointer to where the result goes. */
  PART_CONTINUES = 16,    /* From the same source value as the part before. */
  PART_IN_ARRAY = 32,     /* That value is an array. */
  PART_SPLIT = 64,        /* One word of a wide integer, the least significant first. */
  PART_NO_UNDEF = 128,
  /* Of a pointer. These only permit optimisation, and mean what they do in LLVM. */
  PART_NO_ALIAS = 1 << 8,
  PART_NO_CAPTURE = 1 << 9,
  PART_NO_READ = 1 << 10, /* The function does not read through it. */
  PART_NO_WRITE = 1 << 11,
  PART_RETURNED = 1 << 12, /* Of any type: the function returns this argument. */
  /* On the stack. */
  PART_ALIGNED_8 = 1 << 13,
  PART_ALIGNED_16 = 1 << 14,
  PART_SHORT_VECTOR = 1 << 15 /* Only the low half of its register is passed. */
};

typedef struct Part {
  Type type;
  uint16_t flags;
  uint8_t alignment_log2; /* Of what is passed by value, or of the integer that was split. */
  bool is_unsigned;       /* Lua takes it so, although the ABI does not extend it with zeros. */
  uint32_t size;          /* Of what is passed by value, or of the `half` that a `float` carries. */
  uint32_t shape;         /* On an aggregate's first part: its entry in `Module.shapes`. */
  uint32_t attributes;    /* In `Module.attribute_texts`: those that the ABI does not need. */
} Part;

enum {
  SIGNATURE_VARIADIC = 1,
  /* Of a call only. */
  SIGNATURE_ASSEMBLY = 128, /* See assembly.h. */
  SIGNATURE_MUST_TAIL = 2,
  SIGNATURE_NO_BRANCH_CHECK = 4, /* `nocf_check`: the callee need not be marked as a target. */
  SIGNATURE_RETURNS_TWICE = 8,
  SIGNATURE_INVOKED = 64, /* It has a landing pad: see invoke.h. */
  SIGNATURE_NO_TAIL = 16
};

/* What permits or guides optimisation, with the meaning of LLVM's attributes. A function has these
   in `Symbol.hints`, and a call in its `Signature.flags`; those of both hold for the call. */
enum {
  HINT_ALWAYS_INLINE = 1 << 8,
  HINT_NO_INLINE = 1 << 9,
  HINT_INLINE = 1 << 10,
  HINT_OPTIMIZE_NONE = 1 << 11,
  HINT_NO_UNWIND = 1 << 12,
  HINT_WILL_RETURN = 1 << 13,
  HINT_MUST_PROGRESS = 1 << 14,
  HINT_NO_DUPLICATE = 1 << 15, /* `noduplicate` or `convergent`. */

  /* Memory that it leaves alone: what its pointer arguments point into, what this module cannot
     reach, and all the rest, `errno` included. */
  HINT_NO_ARGUMENT_READ = 1 << 16,
  HINT_NO_ARGUMENT_WRITE = 1 << 17,
  HINT_NO_INACCESSIBLE_READ = 1 << 18,
  HINT_NO_INACCESSIBLE_WRITE = 1 << 19,
  HINT_NO_OTHER_READ = 1 << 20,
  HINT_NO_OTHER_WRITE = 1 << 21,
  HINT_NO_READ = HINT_NO_ARGUMENT_READ | HINT_NO_INACCESSIBLE_READ | HINT_NO_OTHER_READ,
  HINT_NO_WRITE = HINT_NO_READ << 1,
  HINT_NO_ARGUMENT = HINT_NO_ARGUMENT_READ | HINT_NO_ARGUMENT_WRITE,
  HINT_NO_INACCESSIBLE = HINT_NO_INACCESSIBLE_READ | HINT_NO_INACCESSIBLE_WRITE,
  HINT_NO_OTHER = HINT_NO_OTHER_READ | HINT_NO_OTHER_WRITE
};

/* That of a variadic call lists every argument of the call. */
typedef struct Signature {
  const Part *arguments, *results;
  uint32_t argument_count, result_count;
  uint32_t fixed_count; /* Parts before the `...`; all of them where there is none. */
  uint32_t flags;
  SignatureId lowered; /* The same in legal types, once it is known; no part of its identity. */
  uint32_t attributes; /* Of a call, in `Module.attribute_texts`. */
} Signature;

/* An aggregate in a signature, kept so that it can be printed. Its parts are its leaves in order.
 */
typedef struct Shape {
  Type leaf; /* Void for a struct or an array. */
  bool is_array, packed;
  uint32_t count;          /* Of fields or elements. */
  const uint32_t *members; /* A shape per field; one for an array. */
} Shape;

/* An access lies so far into an object of this type. A type is known by a hash. */
typedef struct AliasStep {
  uint64_t offset;
  uint32_t type;
} AliasStep;

/* What LLVM's `!tbaa` says of an access. The path leads from the outermost struct through fields
   to the type that is `accessed`, and on through its parents. An empty path says nothing. */
typedef struct AliasTag {
  const AliasStep *path;
  uint32_t count, accessed;
} AliasTag;

typedef enum SymbolKind { SYMBOL_FUNCTION, SYMBOL_VARIABLE, SYMBOL_ALIAS } SymbolKind;

typedef enum Linkage {
  LINKAGE_EXTERNAL,
  LINKAGE_INTERNAL,
  LINKAGE_PRIVATE, /* Internal, and absent from the symbol table. */
  LINKAGE_WEAK,    /* Every weak and link-once kind, defined or not. */
  LINKAGE_COMMON
} Linkage;

/* In the order of ELF's `STV_` values. */
typedef enum Visibility {
  VISIBILITY_DEFAULT,
  VISIBILITY_HIDDEN = 2,
  VISIBILITY_PROTECTED
} Visibility;

typedef enum ThreadModel {
  THREAD_NONE,
  THREAD_GENERAL_DYNAMIC,
  THREAD_LOCAL_DYNAMIC,
  THREAD_INITIAL_EXEC,
  THREAD_LOCAL_EXEC
} ThreadModel;

/* When a function wants a stack canary: `ssp`, `sspstrong` and `sspreq`. */
typedef enum Protection {
  PROTECT_NEVER,
  PROTECT_BUFFERS,
  PROTECT_ADDRESSES,
  PROTECT_ALWAYS
} Protection;

/* How far code and data may lie apart. */
typedef enum CodeModel {
  CODE_MODEL_UNSTATED,
  CODE_MODEL_TINY,
  CODE_MODEL_SMALL,
  CODE_MODEL_KERNEL,
  CODE_MODEL_MEDIUM,
  CODE_MODEL_LARGE
} CodeModel;

enum {
  SYMBOL_DEFINED = 1 << 0,
  SYMBOL_DSO_LOCAL = 1 << 1, /* Stated, or implied by linkage or visibility. */
  SYMBOL_CONSTANT = 1 << 2,
  SYMBOL_UNNAMED_ADDRESS = 1 << 3,
  SYMBOL_SYNTHETIC = 1 << 4, /* A library function that ldag declared itself. */
  SYMBOL_NO_RETURN = 1 << 5,
  SYMBOL_COLD = 1 << 6,
  SYMBOL_RETURNS_TWICE = 1 << 7,
  /* Of a function's body. */
  SYMBOL_CALLS_RETURNS_TWICE = 1 << 8,
  SYMBOL_FRAME_POINTER = 1 << 9,
  SYMBOL_NO_RED_ZONE = 1 << 10,
  SYMBOL_NO_IMPLICIT_FLOAT = 1 << 11,
  SYMBOL_NO_JUMP_TABLES = 1 << 12,
  SYMBOL_OPTIMIZE_SIZE = 1 << 13,
  SYMBOL_REMOVED = 1 << 14,         /* It was unused, and only its name is left. */
  SYMBOL_RETAIN = 1 << 15,          /* Listed in `llvm.used`. */
  SYMBOL_NO_BUILTIN = 1 << 16,      /* Neither it nor what it calls is the C library's. */
  SYMBOL_NO_BRANCH_CHECK = 1 << 17, /* `nocf_check`: its entry is not marked as a branch target. */
  /* Of a weak definition. */
  SYMBOL_ONE_DEFINITION = 1 << 18, /* Any that replaces it means the same, so it may be inlined. */
  SYMBOL_LINK_ONCE = 1 << 19,      /* It may be dropped if nothing here uses it. */
  /* Not defined here, but the text had a copy of the definition: see `Symbol.copy`. */
  SYMBOL_AVAILABLE_EXTERNALLY = 1 << 20,
  SYMBOL_USED = 1 << 21, /* Listed in `llvm.compiler.used`: only the linker may drop it. */
  SYMBOL_LOCAL_UNNAMED_ADDRESS = 1 << 22,
  SYMBOL_SET_FROM_OUTSIDE = 1 << 23, /* `externally_initialized`. */
  SYMBOL_NO_TAIL_CALLS = 1 << 24,
  SYMBOL_NO_MERGE = 1 << 25, /* It has, or is the callee of, a call that must keep its own code. */
  SYMBOL_NULL_IS_VALID = 1 << 26, /* It may read and write through a null pointer. */
  SYMBOL_FRAME_POINTER_IF_CALLS = 1 << 27
};

/* An address inside a variable: `size` bytes at `offset` hold the address of `symbol`, or of its
   `block`, plus `addend`, less the address of `minus_symbol` or of its `minus_block`. */
typedef struct DataAddress {
  uint64_t offset;
  int64_t addend;
  SymbolId symbol, minus_symbol;
  BlockId block, minus_block;
  uint32_t size;
} DataAddress;

typedef struct Symbol {
  const char *name; /* Any bytes but zero. */
  uint32_t flags;
  uint8_t kind, linkage, visibility, thread_model;
  uint8_t alignment_log2;
  uint8_t code_model;           /* Of a variable that states its own. */
  uint32_t line, column;        /* Of its definition. */
  const char *section, *comdat; /* Or NULL. */
  bool has_implied_section;     /* An attribute named it, for all that is of one `DataKind`. */
  bool keeps_duplicates;        /* Its comdat is `nodeduplicate`. */
  uint8_t sanitizer_properties; /* Of a variable; only for the printer. */
  SymbolId associated;          /* The linker keeps it only if it keeps that one. */
  uint32_t attributes;          /* In `Module.attribute_texts`. */

  SignatureId signature;
  Function *body;
  Function *copy; /* An `available_externally` body, which may be inlined and is never emitted. */
  uint32_t hints; /* `HINT_` bits. */
  uint32_t features, stated_features; /* It has the first. Its module decides all but the second. */
  uint32_t probe_interval; /* If not 0, the stack grows by at most so many bytes untouched. */
  uint8_t protection;      /* A `Protection`. */
  uint32_t buffer_size;    /* The bytes from which the stack protector counts an array as large. */
  uint32_t frame_limit;    /* If not 0, a larger frame gets a warning. */
  const char *call_error, *call_warning; /* What a call that reaches the code is told, or NULL. */
  SymbolId personality;
  /* Of an `ifunc`: the function that picks its code as the program loads. To all but the object
     writer, an `ifunc` is a function that some other module defines. */
  SymbolId resolver;
  bool has_type_signature;
  uint32_t type_signature[2]; /* Stands before the entry, for callers to check. */

  /* For the inliner. The first two are set with `Module.schedule`. */
  uint32_t references;
  bool is_recursive; /* A cycle of calls is broken here: some of its callers come before it. */
  uint32_t nesting;  /* How deep calls have been inlined into it. */
  const struct Summary *summary;

  uint64_t size;
  const uint8_t *bytes; /* The first `stored` bytes; the rest are zeros. */
  uint64_t stored;
  const DataAddress *addresses; /* By rising offset. */
  uint32_t address_count;

  SymbolId aliasee; /* Never another alias. */
  int64_t alias_offset;
} Symbol;

typedef struct Constructor {
  SymbolId function;
  uint32_t priority;
  bool is_destructor;
  SymbolId key; /* If not 0, it runs only if the linker takes this module's copy of that. */
} Constructor;

/* A string for the linker, or for those who read the object. */
typedef enum NoteKind { NOTE_LIBRARY, NOTE_LINKER_OPTION, NOTE_COMMAND_LINE } NoteKind;
typedef struct Note {
  NoteKind kind;
  const char *text;
} Note;

/* One member of a named list of metadata, such as a module flag, as LLVM spells it. */
typedef struct NamedMetadata {
  const char *name, *text;
} NamedMetadata;

/* Where the stack protector's guard is. What is NULL or unstated is as the target's ABI has it. */
typedef struct StackGuard {
  const char *place; /* "tls", "global" or "sysreg". */
  const char *base_register, *symbol;
  int32_t offset;
  bool has_offset;
} StackGuard;

/* What LLVM's module flags ask of all the code. */
typedef struct ModuleFlags {
  /* `-fcf-protection`, or `-mbranch-protection`, which may leave out functions that call nothing.
   */
  bool protects_branches, protects_returns, protects_leaves, suits_guarded_stack;
  uint8_t code_model;
  bool has_large_data_threshold;
  uint64_t large_data_threshold; /* In the medium and large models, a bigger variable may be far. */
  uint32_t stack_alignment;      /* In bytes, in place of the ABI's; or 0. */
  StackGuard guard;
  bool allows_interposition;     /* `-fsemantic-interposition`. */
  bool splits_code, splits_data; /* Each function, or variable, has a section of its own. */
} ModuleFlags;

typedef struct Module {
  Context *context;
  Arena arena;
  const char *name;        /* Of the file, for messages. */
  const char *source_name; /* Or NULL. */
  const char *triple;      /* As read, or NULL. */
  const struct Target *target;
  bool big_endian; /* The target's, unless asked otherwise: then it can only be combined and run. */
  uint32_t layout_line;        /* Where the file states its data layout, or 0. */
  bool in_memory;              /* It is being compiled for the JIT. */
  bool keeps_symbols;          /* Its user is going to look at any of them. */
  uint8_t level;               /* Of optimisation. */
  char cpu[32];                /* The processor that was asked for, if any. */
  uint32_t features;           /* Those of that processor. */
  bool was_read;               /* If not, the JIT takes the host for an empty `cpu`. */
  const double *block_weights; /* See frequency.h. */
  ModuleFlags flags;
  LIST(Symbol) symbols;
  LIST(Signature) signatures;
  IndexList bodies; /* The symbols that have one, in the order of their definitions. */
  /* Passes take these functions first, in this order, and then the bodies from the one at
     `scheduled_bodies` on. It may have those that are only a `Symbol.copy`. */
  IndexList schedule;
  uint32_t scheduled_bodies;
  LIST(Shape) shapes;
  const AliasTag *alias_tags;   /* By the tag of an access. */
  struct DebugInfo *debug_info; /* Or NULL. Compiling only reads it. */
  LIST(Constructor) constructors;
  LIST(Note) notes;
  LIST(const char *) assembly;              /* The lines of `module asm`. */
  LIST(const struct Assembly *) statements; /* Of inline assembly. */
  uint32_t assembly_line; /* Of some of either; or 0, and then no assembler is needed. */
  /* These two are kept only to be printed again. */
  LIST(NamedMetadata) metadata;
  LIST(const char *) attribute_texts; /* Each attribute ends in a space. Text 0 is empty. */
  NameTable symbol_names, signature_keys, attribute_keys;
  const struct Module *parent; /* Of a fork. Its tables have the names that the fork began with. */
  uint32_t inherited_symbols;
  void *key; /* Room to look a signature up in. */
  size_t key_capacity;
} Module;

/* After `module_init`, even one that failed, `module_free` is due. */
void module_init(Module *module, Context *context, const char *name);
void module_free(Module *module);
/* Makes `fork`, which is all zeros or an earlier fork, a module that can change while its parent
   does not. They share bodies and data, so the parent must outlive its use. */
void module_fork(Module *fork, const Module *parent);

/* Its own, or else one that is only for inlining; or NULL. */
static inline Function *symbol_any_body(const Symbol *symbol) {
  return symbol->body ? symbol->body : symbol->copy;
}

/* Valid until the next symbol, or signature, is added. */
static inline Symbol *symbol_at(const Module *module, SymbolId symbol) {
  return &module->symbols.items[symbol];
}
/* A `FeatureSet` of the target. */
static inline uint32_t symbol_features(const Module *module, const Symbol *symbol) {
  return symbol->features | (module->features & ~symbol->stated_features);
}
static inline uint32_t function_features(const Function *function) {
  return symbol_features(function->module, symbol_at(function->module, function->symbol));
}
static inline bool function_has_features(const Function *function, uint32_t features) {
  return !(features & ~function_features(function));
}
static inline const Signature *signature_at(const Module *module, SignatureId signature) {
  return &module->signatures.items[signature];
}

/* Whether it is a variable that the code model lets lie far from the code. */
bool symbol_is_large(const Module *module, const Symbol *symbol);
/* Whether the code model lets the symbol lie 2 GB or more from the code. */
static inline bool symbol_is_far(const Module *module, const Symbol *symbol) {
  return (module->flags.code_model == CODE_MODEL_LARGE && !symbol->thread_model) ||
         symbol_is_large(module, symbol);
}
/* Whether code may assume that the symbol is near and cannot be replaced. Code in memory is far
   from all that it does not define. */
static inline bool symbol_is_local(const Module *module, const Symbol *symbol) {
  return symbol->flags & SYMBOL_DSO_LOCAL &&
         (!module->in_memory || symbol->flags & SYMBOL_DEFINED) && !symbol_is_far(module, symbol);
}
/* Whether what runs, or is read, may be another definition that means something else. */
static inline bool symbol_is_interposable(const Module *module, const Symbol *symbol) {
  if (symbol->flags & SYMBOL_ONE_DEFINITION) return false;
  return symbol->linkage >= LINKAGE_WEAK ||
         (module->flags.allows_interposition && !(symbol->flags & SYMBOL_DSO_LOCAL));
}
/* Whether it may go once nothing in the module refers to it. */
static inline bool symbol_is_discardable(const Module *module, const Symbol *symbol) {
  if (symbol->flags & (SYMBOL_RETAIN | SYMBOL_USED) || symbol->associated) return false;
  return symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE ||
         (symbol->flags & SYMBOL_LINK_ONCE && !module->in_memory);
}
/* Code in memory has no place in the static thread block. */
static inline ThreadModel symbol_thread_model(const Module *module, const Symbol *symbol) {
  return symbol->thread_model && module->in_memory ? THREAD_GENERAL_DYNAMIC : symbol->thread_model;
}

typedef enum DataKind {
  DATA_ZEROS,
  DATA_WRITABLE,
  DATA_RELOCATED, /* A constant into which the loader writes addresses. */
  DATA_CONSTANT
} DataKind;

bool symbol_is_all_zeros(const Symbol *variable);
DataKind symbol_data_kind(const Symbol *variable);
/* Whether the name is `family`, or that and a suffix after a dot. */
bool section_is_in_family(const char *name, const char *family);

/* Equal texts get the same number. */
uint32_t module_attribute_text(Module *module, const char *text, size_t length);
SymbolId module_find_symbol(const Module *module, const char *name, size_t length);
/* Finds the symbol, or adds one that is all zeros but for its name. */
SymbolId module_symbol(Module *module, const char *name, size_t length);
/* Finds the symbol, or declares it as a function of a library. */
SymbolId module_library_symbol(Module *module, const char *name, SignatureId signature);
/* Copies the parts. Equal signatures get the same number. */
SignatureId module_signature(Module *module, const Signature *signature);
/* Gives the symbol an empty body to build in. */
Function *module_add_body(Module *module, SymbolId symbol);
/* Gives it a packed copy of one that was built elsewhere. Returns what `function_pack` does. */
const NodeId *module_store_body(Module *module, SymbolId symbol, const Function *built);

/* A warning in the form of `function_fail`. */
void function_warn(const Function *function, const char *format, ...) PRINTF_LIKE(2);

#endif
