/* What the files of the reader share.

   The text is read once, from top to bottom, and nodes are made as instructions go by. Whatever is
   named before it is defined is noted and settled later: values, labels and phis at the end of
   their function, and attribute groups, branch weights, aliases and block addresses at the end of
   the file.

   Each `read_` function starts at the current token and leaves the lexer after what it has read. */
#ifndef LDAG_LLVM_READER_H
#define LDAG_LLVM_READER_H

#include "core/graph/access.h"
#include "core/graph/assembly.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/llvm/lexer.h"
#include "core/llvm/names.h"
#include "core/llvm/requests.h"
#include "core/support/bits.h"
#include "core/support/buffer.h"

/* doc/limits.md states these. */
enum {
  MAX_NESTING = 256,
  MAX_PARTS = 256,
  MAX_ARGUMENTS = 1 << 16,
  MAX_ALIGNMENT_LOG2 = 24,
  MAX_TYPE_BYTES_LOG2 = 47,
  MAX_FRAME_BYTES_LOG2 = 30,
  MAX_DATA_BYTES_LOG2 = 28,
  MAX_NODES_LOG2 = 22,
  MAX_WARNINGS = 20
};

typedef enum IrKind {
  IR_LEAF, /* A type that the graph has. */
  IR_VOID,
  IR_ARRAY,
  IR_STRUCT,
  IR_FUNCTION,
  IR_UNSUPPORTED /* It may take room in memory, but no value may have it. */
} IrKind;

typedef enum LayoutState {
  LAYOUT_UNDEFINED, /* Only named so far. */
  LAYOUT_OPAQUE,
  LAYOUT_DUE,
  LAYOUT_BUSY,
  LAYOUT_DONE
} LayoutState;

typedef struct Leaf {
  Type type;
  uint64_t offset;
} Leaf;

/* A type as LLVM has it. Equal types are one record, and all pointers are one type. */
typedef struct IrType {
  Type leaf; /* Void unless the kind is `IR_LEAF`. */
  uint8_t kind, layout, alignment_log2;
  bool packed, variadic;
  uint64_t count; /* Of elements, of fields, or of a function's result and parameters. */
  struct IrType **members;
  const char *name;       /* Of a named struct or an unsupported type. */
  const char *definition; /* Where a named struct is defined. */

  /* Set by `reader_lay_out`. */
  uint64_t size;
  uint64_t *offsets;
  /* The bytes of its longest array, and of the longest one of i8; at least 1 if there is any. */
  uint64_t longest_array, longest_buffer;
  uint32_t depth;
  uint32_t weight;     /* How many types it is made of when written out; saturates. */
  uint32_t leaf_count; /* Saturates. */

  const Leaf *leaves; /* Of an aggregate, set by `reader_require_value_type`. */
  uint32_t shape;
} IrType;

typedef struct Value {
  IrType *type;
  NodeId node; /* Of an aggregate: where its parts begin in `Body.parts`. */
} Value;

/* A value or a label of the function being read. */
typedef struct Local {
  Value value;   /* A label has no type, and its first block in place of a node. */
  BlockId block; /* Of the definition, so 0 until then. For a label, its last block. */
  uint32_t number;
  const char *mention; /* Where the text first names it. */
} Local;

/* A use that dominance may forbid. */
typedef struct Reference {
  uint32_t local;
  BlockId block;
  bool is_early; /* It comes before the definition in the text. */
  const char *position;
} Reference;

typedef struct Jump {
  BlockId from;
  uint32_t label;
} Jump;

typedef struct Incoming {
  uint32_t label, local;
  NodeId constant; /* With no local either, it is an expression to be read in the predecessor. */
  const char *position;
} Incoming;

typedef struct PendingPhi {
  Value value;
  BlockId block;
  uint32_t first, count; /* In `Body.incoming`. */
  const char *position;
} PendingPhi;

typedef struct PendingAddress {
  NodeId placeholder;
  uint32_t label;
} PendingAddress;

/* The lists keep their room from one function to the next. */
typedef struct Body {
  SymbolId symbol;
  IrType *result;
  bool is_variadic, in_entry, takes_phis;
  bool wants_labels; /* The instruction is a `callbr`, whose labels are still to come. */
  uint32_t label;    /* The local that names the block being read. */
  uint64_t next_number, frame_bytes;
  const char *instruction; /* Where the one being read begins. */
  NodeId first_node;       /* Of that instruction. */
  const char *declaration; /* The latest call of an intrinsic that declared a variable. */
  const char *required_tail_call;
  NameTable names;
  IndexList numbers; /* An entry counts only if its local has that number. */
  LIST(Local) locals;
  IndexList parts, placeholders;
  uint32_t first_call; /* In `Reader.calls`. */
  LIST(Reference) references;
  LIST(Jump) jumps;
  LIST(Incoming) incoming;
  LIST(PendingPhi) phis;
  LIST(PendingAddress) addresses;
} Body;

typedef struct FunctionAttributes {
  uint32_t flags, hints; /* `SYMBOL_` and `HINT_` bits. */
  uint32_t text;         /* In `Module.attribute_texts`. */
  Protection protection;
  uint32_t numbers[NUMBER_COUNT]; /* 0 where it is not stated. */
  const char *texts[TEXT_COUNT];
} FunctionAttributes;

/* What the reader knows of a symbol beyond what the module keeps. */
typedef struct SymbolNotes {
  const char *mention; /* Its definition, or else its first use. */
  bool is_declared, has_labels_indexed;
  uint32_t first_label, label_count; /* In `Reader.labels`. */
} SymbolNotes;

typedef struct GroupUse {
  SymbolId function; /* Or a variable. */
  bool at_call;
  uint32_t group;
  uint32_t call; /* Its index in `Reader.calls` plus 1, or 0. */
} GroupUse;

typedef struct LabelNote {
  const char *position; /* Of its first token, which need not be a label. */
  uint32_t number;
  BlockId block;
} LabelNote;

typedef struct CallNote {
  SymbolId caller, callee;    /* No callee if it is called through a pointer. */
  NodeId call;                /* Or 0 if it cannot be reached. */
  uint32_t flags, attributes; /* For its signature. */
} CallNote;

typedef struct WeightNote {
  SymbolId function;
  BlockId block;
  uint64_t metadata;
} WeightNote;

typedef struct AttachmentNote {
  SymbolId symbol;
  Action action;
  const char *position; /* Of its list. */
} AttachmentNote;

/* A node of metadata: its number plus 1, or for one that is written in place, `FIRST_IN_PLACE` plus
   its index in `Reader.metadata_in_place`. 0 means none. */
typedef uint32_t Handle;
#define FIRST_IN_PLACE 0x80000000U

static inline Handle handle_of_number(uint64_t number) {
  return number < FIRST_IN_PLACE - 1 ? (Handle)number + 1 : FIRST_IN_PLACE - 1;
}

/* The definition of a node of metadata, and what it has become. */
typedef struct MetadataNote {
  const char *position;
  uint32_t number;
  DebugId entry;
  SymbolId function; /* That `location` belongs to. */
  LocationId location;
} MetadataNote;

typedef struct RegisterNote {
  AssemblyOperand *operand;
  uint64_t metadata;
  const char *position;
} RegisterNote;

/* A `blockaddress` in an initialiser. */
typedef struct BlockNote {
  SymbolId function;
  Token label;
} BlockNote;

/* The constant `symbol + addend - minus_symbol`. Until the end of the file, its blocks count from 1
   in `Reader.block_notes`. */
typedef DataAddress Relocatable;

/* The attributes of an argument, as some call has spelt them. */
typedef struct KnownAttributes {
  const char *text;
  size_t length;
  Part part;
} KnownAttributes;

typedef struct Reader {
  Lexer lexer;
  Module *module;
  Function *function;
  Arena *arena;
  unsigned depth;
  IndexList stack; /* Operands being gathered; each user pops what it pushed. */

  uint8_t i64_alignment_log2, i128_alignment_log2;
  LIST(IrType *) types, type_stack;
  NameTable type_keys, type_names;
  IrType *integers[129], *floats[3], *pointer, *void_type;
  bool has_searched_types, has_wide_types;

  Body body;
  LIST(Value) arguments;
  LIST(Part) argument_parts, result_parts;
  uint8_t argument_alignments[2]; /* Stated for the first arguments; intrinsics need them. */
  KnownAttributes known_attributes[8];
  uint32_t known_attribute_count; /* Of all that there have been. */
  NameTable intrinsics;

  Buffer data;
  LIST(DataAddress) data_addresses;
  uint64_t data_bytes;

  LIST(SymbolNotes) notes;
  RequestIndex requests;
  NameTable unknown; /* The requests that have had a warning. */
  NameTable group_names, label_keys, comdats;
  Buffer attribute_text;
  uint64_t joined_bytes, kept_bytes; /* Of attributes and of metadata, kept for the printer. */
  LIST(AttachmentNote) attachments;
  LIST(FunctionAttributes) groups;
  LIST(GroupUse) group_uses;
  LIST(LabelNote) labels;
  LIST(CallNote) calls;
  LIST(WeightNote) weights;
  bool keeps_alias_tags;
  LIST(uint64_t) alias_tags; /* The number of each one's metadata, from tag 1 on. */
  NameTable alias_tag_names;
  LIST(MetadataNote) metadata, metadata_in_place;
  bool is_metadata_unsorted, has_debug_info;
  LIST(const char *) named_metadata;
  LIST(BlockNote) block_notes;
  LIST(RegisterNote) registers;
} Reader;

/* Tokens. */

#define READER_FAIL(reader, position, ...) lexer_fail(&(reader)->lexer, position, __VA_ARGS__)

static inline const Token *peek(const Reader *reader) { return &reader->lexer.at.token; }
static inline const char *here(const Reader *reader) { return peek(reader)->start; }
/* Whether a comma is next depends on the caller, so this test is best predicted there. */
static inline void advance(Reader *reader) {
  LexerState *at = &reader->lexer.at;
  if (*at->next == ',') {
    at->token.kind = ',';
    at->token.start = at->next++;
  } else {
    lexer_advance(&reader->lexer);
  }
}
static inline const char *spelling(Reader *reader, const char *position) {
  return lexer_spelling(&reader->lexer, position);
}
_Noreturn void reader_expected(Reader *reader, const char *what);

static inline bool take(Reader *reader, unsigned kind) {
  if (peek(reader)->kind != kind) return false;
  advance(reader);
  return true;
}
static inline bool take_word(Reader *reader, const char *word) {
  return lexer_is(&reader->lexer, word) && take(reader, peek(reader)->kind);
}
static inline void expect(Reader *reader, unsigned kind, const char *what) {
  if (UNLIKELY(!take(reader, kind))) reader_expected(reader, what);
}
static inline void expect_comma(Reader *reader) { expect(reader, ',', "','"); }
/* A number that is not negative. */
uint64_t read_count(Reader *reader);
/* After `align`; gives the logarithm. */
unsigned read_alignment(Reader *reader);
/* The same for something that is to be placed, where there is a limit. */
unsigned read_object_alignment(Reader *reader);
/* A string with no zero in it, kept as long as the module. */
const char *read_string(Reader *reader);
/* Brackets a step of recursion. */
void reader_enter(Reader *reader);
static inline void reader_leave(Reader *reader) { reader->depth--; }

/* read_types.c */

void reader_init_types(Reader *reader);
IrType *read_type(Reader *reader);
void read_type_definition(Reader *reader);
void read_address_space(Reader *reader);
IrType *reader_leaf_type(Reader *reader, Type leaf);
IrType *reader_pair_type(Reader *reader, Type first, Type second);
const char *reader_type_name(Reader *reader, const IrType *type);
_Noreturn void reader_refuse_type(Reader *reader, const IrType *type, const char *position);
/* Looks ahead for named types that are defined further down. */
void reader_search_types(Reader *reader);

/* read_layout.c */

void read_target(Reader *reader);
void reader_lay_out_leaf(const Reader *reader, IrType *type);
/* Fails unless the type has a size. */
void reader_lay_out(Reader *reader, IrType *type, const char *position);
void reader_require_value_type(Reader *reader, IrType *type, const char *position);
IrType *read_sized_type(Reader *reader);
IrType *read_value_type(Reader *reader);
/* At the end of the file: checks the structs whose size nothing has asked for. */
void reader_check_named_types(Reader *reader);

static inline IrType *ir_member(const IrType *type, uint64_t index) {
  return type->members[type->kind == IR_ARRAY ? 0 : index];
}
static inline uint64_t ir_member_offset(const IrType *type, uint64_t index) {
  return type->kind == IR_ARRAY ? index * type->members[0]->size : type->offsets[index];
}
static inline Leaf ir_leaf(const IrType *type, uint32_t index) {
  return type->leaf ? (Leaf){type->leaf, 0} : type->leaves[index];
}

/* read_literals.c, read_reals.c and read_decimal.c */

/* Enough for any integer within the limit, and for the exact decimal form of any double. */
enum { MAX_DIGITS = 1500 };

_Noreturn void reader_refuse_constant(Reader *reader, const IrType *type);
/* Fills `bits` if the next tokens are a constant of this float type. */
bool read_real(Reader *reader, const IrType *type, uint64_t *words);
uint64_t decimal_to_float(const Token *token, unsigned width);
/* False if the number is too large. */
bool decimal_to_long_float(const Token *token, Type type, Unsigned128 *bits);
/* Fills as many words as a lane needs, if the token is a number, a boolean or `null`. */
bool read_literal(Reader *reader, const IrType *type, uint64_t *words);
/* The bracket that opens a vector, array or struct of this type; gives its number of members. */
uint64_t read_opening(Reader *reader, const IrType *type);
/* The comma and the type before a member. */
IrType *read_member_type(Reader *reader, const IrType *type, uint64_t index);
void read_closing(Reader *reader, const IrType *type);
void read_this_type(Reader *reader, const IrType *type);
/* `c"..."` */
Token read_bytes(Reader *reader, const IrType *type);

/* read_values.c */

/* The local with this number, or 0. */
static inline uint32_t reader_find_number(const Body *body, uint64_t number) {
  uint32_t local = LIKELY(number < body->numbers.count) ? body->numbers.items[number] : 0;
  return local < body->locals.count && body->locals.items[local].number == number ? local : 0;
}
/* For the check of dominance. */
static inline void reader_note_use(Reader *reader, uint32_t local, const char *position) {
  BlockId home = reader->body.locals.items[local].block, block = reader->function->cursor_block;
  if (home != block && home != ENTRY_BLOCK)
    LIST_PUSH(reader->arena, reader->body.references, (Reference){local, block, !home, position});
}
/* The local that a name or label token stands for; it is added if it is new. */
uint32_t reader_local(Reader *reader, const Token *name);
/* Adds a local that the text cannot name. */
uint32_t reader_hidden_local(Reader *reader);
/* Takes the next number if `name` is NULL. Returns the local, which is not defined yet. */
uint32_t reader_new_local(Reader *reader, const Token *name);
void reader_define(Reader *reader, const Token *name, Value value);
void reader_settle_placeholders(Reader *reader);
uint32_t read_label_name(Reader *reader);
Value read_value(Reader *reader, IrType *type);
Value read_typed_value(Reader *reader);
/* A typed value that is no aggregate. */
Value read_operand(Reader *reader);
NodeId read_pointer(Reader *reader);
_Noreturn void reader_wrong_type(Reader *reader, const char *position, const IrType *found,
                                 const IrType *wanted);
/* A value whose parts are still to be set. */
Value reader_new_value(Reader *reader, IrType *type);

/* Valid until the next value is made. */
static inline NodeId *value_parts(const Reader *reader, Value *value) {
  return value->type->leaf ? &value->node : reader->body.parts.items + value->node;
}
static inline NodeId value_part(const Reader *reader, Value value, uint32_t index) {
  return value_parts(reader, &value)[index];
}
static inline void value_set_part(Reader *reader, Value *value, uint32_t index, NodeId node) {
  value_parts(reader, value)[index] = node;
}
static inline void reader_push(Reader *reader, uint32_t item) {
  LIST_PUSH(reader->arena, reader->stack, item);
}

/* read_emit.c: nodes that are checked, and fail at the instruction being read. */

NodeId reader_emit(Reader *reader, Draft draft);
/* Takes its operands off the stack, from `base` up. */
NodeId reader_emit_stacked(Reader *reader, Draft draft, uint32_t base);
NodeId reader_unary(Reader *reader, Opcode op, Type type, NodeId operand);
/* The type is that of `left`, or its lanes of i1 for a compare or an overflow test. */
NodeId reader_binary(Reader *reader, Opcode op, NodeId left, NodeId right);
NodeId reader_binary_constant(Reader *reader, Opcode op, NodeId left, int64_t right);
NodeId reader_select(Reader *reader, NodeId condition, NodeId if_true, NodeId if_false);
/* To integer lanes of `bits` bits. */
NodeId reader_resize(Reader *reader, Opcode extension, NodeId value, unsigned bits);
NodeId reader_offset(Reader *reader, NodeId address, int64_t offset);
/* A scalar is its own lane 0. */
NodeId reader_lane(Reader *reader, NodeId vector, uint32_t lane);
/* The vector or scalar whose lanes are on the stack, from `base` up. */
NodeId reader_gather_lanes(Reader *reader, Type type, uint32_t base);
NodeId reader_load(Reader *reader, Type type, NodeId address, unsigned alignment_log2);
void reader_store(Reader *reader, NodeId value, NodeId address, unsigned alignment_log2);
NodeId reader_slot(Reader *reader, uint64_t size, unsigned alignment_log2);
/* The struct of two values. */
Value reader_pair(Reader *reader, NodeId first, NodeId second);

/* read_operations.c */

unsigned read_flags(Reader *reader);
/* An instruction without effects, or the same as a constant expression. */
Value read_operation(Reader *reader, bool is_constant);
Value read_freeze(Reader *reader);
Value read_extract_value(Reader *reader);
Value read_insert_value(Reader *reader);

/* read_memory.c */

Value read_element_pointer(Reader *reader);
void read_element_flags(Reader *reader);
/* One step into `*type` by a constant index; gives the offset. */
uint64_t reader_step_into(Reader *reader, IrType **type, int64_t index, const char *position);
Value read_alloca(Reader *reader);
Value read_load(Reader *reader);
void read_store(Reader *reader);
void read_fence(Reader *reader);
Value read_compare_exchange(Reader *reader);
Value read_read_modify_write(Reader *reader);

/* read_attributes.c */

/* NULL if it is unknown; that gets a warning where a later LLVM could act on it. */
const Request *reader_find_request(Reader *reader, RequestKind kind, const Token *name);
_Noreturn void reader_refuse_request(Reader *reader, const Request *request, const char *position);
/* Turns it on for the module, or refuses it for the target. */
void reader_protect(Reader *reader, ArmProtection protection, const char *position);
/* Empties `Reader.attribute_text` into the module, and gives its number there. */
uint32_t reader_finish_attribute_text(Reader *reader);
/* Those of a parameter or a result, as a part without a type. */
Part read_part_attributes(Reader *reader);
/* Returns whether it is one that only a local function may have. */
bool read_calling_convention(Reader *reader);
/* Those of a variable, a function, or a call in it; see `GroupUse`. */
void read_function_attributes(Reader *reader, GroupUse use);
void read_attribute_group(Reader *reader);

/* read_calls.c */

/* A signature is gathered in the reader: its result first, then each argument. */
void reader_begin_signature(Reader *reader, IrType *result, Part attributes);
void reader_add_argument(Reader *reader, Value value, Part attributes, const char *position);
SignatureId reader_end_signature(Reader *reader, uint32_t fixed_count, uint32_t flags);
/* Adds each argument of a call. */
void read_arguments(Reader *reader);
Value read_call(Reader *reader, TailKind tail);

/* read_exceptions.c */

Value read_invoke(Reader *reader);
Value read_landing_pad(Reader *reader);
void read_resume(Reader *reader);

/* read_assembly.c, read_empty_assembly.c */

Value read_assembly(Reader *reader, IrType *type, const char *position);
Value read_call_branch(Reader *reader);
/* `llvm.read_register` and its kin. Their registers are named at the end of the file. */
bool token_names_register_access(const Token *token);
Value read_register_access(Reader *reader, IrType *type, const char *position);
void reader_name_registers(Reader *reader);
bool assembly_needs_no_assembler(const Assembly *statement);
Value reader_emit_empty_assembly(Reader *reader, const Assembly *statement, IrType *type,
                                 bool is_barrier, const char *position);

/* read_intrinsics.c */

static inline bool token_names_intrinsic(const Token *token) {
  return token->kind == TOKEN_GLOBAL && token->length > 5 && memcmp(token->text, "llvm.", 5) == 0;
}
/* From the callee on. `flags` are those of the call. */
Value read_intrinsic(Reader *reader, IrType *result, unsigned flags);

/* read_opaque.c */

/* The one that the module has, or will be given; or NULL. */
const struct Target *reader_target(const Reader *reader);
/* Of a token that names an intrinsic. */
bool intrinsic_is_opaque(const Reader *reader, const Token *name);
Value read_opaque_intrinsic(Reader *reader, IrType *type);
/* The address of code, without the bits that authenticate it. */
NodeId reader_strip_signature(Reader *reader, NodeId address);
struct PackedNode;
void resolve_opaque_intrinsic(Reader *reader, const CallNote *note, struct PackedNode *node);

/* read_body.c, read_phis.c */

/* From the opening brace on, once the parameters are defined. */
void read_body(Reader *reader);
void reader_begin_body(Reader *reader, SymbolId symbol, IrType *result);
/* Without a name, its label is the next number. */
void reader_begin_block(Reader *reader, BlockId block, const Token *name);
/* `label %name`, as the next successor of the block. */
void read_successor(Reader *reader);
/* Ends the block with a branch to labels. Without a condition, only the first counts. */
void reader_branch(Reader *reader, NodeId condition, uint32_t if_true, uint32_t if_false);
/* Goes on with the same source block in a new one, which a hidden local names. */
void reader_continue_at(Reader *reader, uint32_t label);
Value read_phi(Reader *reader);
/* Of the entries of `Body.incoming` from `first` on. */
Value reader_add_phi(Reader *reader, IrType *type, uint32_t first);
void reader_settle_phis(Reader *reader);

/* read_plain.c */

/* Reads instructions and labels for as long as they are of the commonest forms. Returns whether the
   last was a terminator. */
bool read_plain_lines(Reader *reader);
/* The same for arguments. Returns whether there was any, and then a comma or a bracket is next. */
bool read_plain_arguments(Reader *reader);
/* The attributes from `start` up to the current token mean `part`. */
void reader_remember_attributes(Reader *reader, const char *start, Part part);

/* read_alias_tags.c */

/* What the attachments that begin here add to an access. It moves past nothing. */
uint32_t read_alias_tag(Reader *reader, const char *at);
void reader_apply_alias_tags(Reader *reader);

/* read_metadata.c */

/* Takes a comma, unless attachments follow it: those it reads, and then returns false. */
bool read_comma(Reader *reader);
/* That of a variable or a function; `symbol` is 0 for one that is only declared. */
void read_symbol_attachment(Reader *reader, SymbolId symbol);
void read_metadata_definition(Reader *reader);
void read_debug_record(Reader *reader);
/* Passes over a token, or over a bracket and all that it holds. */
void reader_skip_token(Reader *reader);
/* Whether a comma, a closing bracket or the end of the file is next. */
bool reader_at_argument_end(const Reader *reader);
void reader_skip_argument(Reader *reader);
/* Of the node that begins with this token. */
Handle reader_handle(Reader *reader, const Token *token);
Handle reader_handle_in_place(Reader *reader, const char *position);
MetadataNote *reader_search_metadata(Reader *reader, uint64_t number);
/* At the end of the file. NULL if it is undefined. LLVM numbers its nodes in order. */
static inline MetadataNote *reader_find_handle(Reader *reader, Handle handle) {
  if (LIKELY(handle <= reader->metadata.count && !reader->is_metadata_unsorted &&
             reader->metadata.items[handle - 1].number == handle - 1))
    return &reader->metadata.items[handle - 1];
  return handle < FIRST_IN_PLACE ? reader_search_metadata(reader, handle - 1)
                                 : &reader->metadata_in_place.items[handle - FIRST_IN_PLACE];
}
/* At the end of the file: where the list with this number is defined, or NULL. */
const char *reader_find_metadata(Reader *reader, uint64_t number);
/* Goes to its first member, if there is such a list. */
bool reader_open_metadata(Reader *reader, uint64_t number);
void reader_apply_weights(Reader *reader);

/* read_locations.c */

/* The instruction being read has this `!dbg`. */
void reader_locate(Reader *reader, Handle handle);
/* The arguments of `dbg.declare` or `dbg.assign`, in a function that has locations. */
void read_declaration(Reader *reader, bool is_assignment);
void reader_apply_debug_info(Reader *reader);

/* apply_attributes.c, apply_metadata.c */

void reader_apply_attributes(Reader *reader);
void reader_apply_metadata(Reader *reader);

/* read_data.c */

void read_initializer(Reader *reader, SymbolId id, IrType *type);
Relocatable read_relocatable(Reader *reader, IrType *type);

/* read_globals.c, read_resolve.c */

SymbolId reader_symbol(Reader *reader, const Token *name);
SymbolId read_symbol(Reader *reader);
SymbolNotes *reader_notes(Reader *reader, SymbolId symbol);
void read_comdat_definition(Reader *reader);
void read_global(Reader *reader);
void read_function(Reader *reader, bool has_body);
void reader_store_body(Reader *reader, SymbolId symbol);
void reader_resolve(Reader *reader);

#endif
