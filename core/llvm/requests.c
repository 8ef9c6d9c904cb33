/* The fate of every attribute, kind of metadata and module flag that llc 14 to 22 acts on. Those of
   `target-features` are in each target's description.

   A word that is not here is refused. LLVM lets a front end invent all the others and ignores
   those that it does not know, so an unknown string or module flag gets a warning, in case a later
   llc acts on it. Unknown metadata may be dropped, by the language's own rule.

   `make requests-manual` writes doc/requests.md from this table, and `make requests-sweep` tries it
   against clang's options. */
#include "core/llvm/requests.h"
#include "core/graph/module.h"
#include <string.h>

#define HONOURED(kind, names, note, action, value)                                                 \
  {REQUEST_##kind, FATE_HONOURED, ACTION_##action, value, names, note}
/* Harmless to ignore, and yet of use. */
#define KEPT(kind, names, note, action, value)                                                     \
  {REQUEST_##kind, FATE_HARMLESS, ACTION_##action, value, names, note}
#define HARMLESS(kind, names, note) {REQUEST_##kind, FATE_HARMLESS, ACTION_NONE, 0, names, note}
#define REFUSED(kind, names, note) {REQUEST_##kind, FATE_REFUSED, ACTION_NONE, 0, names, note}

#define PERMITS "Permits an optimisation"
#define INLINING "Guides inlining"
#define EXTENDED "The value is extended as the ABI asks"
#define CANARY "The stack protector"
#define GUARD "Where the stack protector's guard is"
#define PRAGMA "`#pragma clang section`"
#define DONE_ALREADY "The passes that act on it run before code generation"
#define BRANCH_PROTECTION "`-mbranch-protection`, for the whole module. Only aarch64 has it"
#define OTHER_SYSTEM "Means nothing for ELF on these processors"
#define DEBUGGING "Shapes debug information, which ldag writes [in one way](debugging.md)"

const Request requests[] = {
    KEPT(WORD, "noundef", PERMITS, PART_FLAG, PART_NO_UNDEF),
    HONOURED(WORD, "signext", EXTENDED, PART_FLAG, PART_SIGN_EXTEND),
    HONOURED(WORD, "zeroext", EXTENDED, PART_FLAG, PART_ZERO_EXTEND),
    HONOURED(WORD, "byval", "The argument is a copy", PART_FLAG, PART_BY_VALUE),
    HONOURED(WORD, "sret", "The result is returned in memory", PART_FLAG, PART_STRUCT_RETURN),
    HONOURED(WORD, "alignstack",
             "Of an argument, its alignment on the stack: 8 or 16. Of a function, it is refused",
             PART_ALIGNMENT, 0),
    HONOURED(WORD, "returns_twice", "Callers keep their locals in memory", SYMBOL_FLAG,
             SYMBOL_RETURNS_TWICE),
    HONOURED(WORD, "noredzone", "Nothing is kept below the stack pointer", SYMBOL_FLAG,
             SYMBOL_NO_RED_ZONE),
    HONOURED(WORD, "noimplicitfloat", "Vector registers serve only where the source has them",
             SYMBOL_FLAG, SYMBOL_NO_IMPLICIT_FLOAT),
    HONOURED(WORD, "nobuiltin", "Calls are not taken for the C library's", SYMBOL_FLAG,
             SYMBOL_NO_BUILTIN),
    HONOURED(WORD, "nocf_check", "The entry is not marked, and the call is not tracked",
             SYMBOL_FLAG, SYMBOL_NO_BRANCH_CHECK),
    HONOURED(WORD, "nomerge", "Equal calls and traps keep addresses of their own", SYMBOL_FLAG,
             SYMBOL_NO_MERGE),
    HONOURED(WORD, "ssp", CANARY, PROTECTION, PROTECT_BUFFERS),
    HONOURED(WORD, "sspstrong", CANARY, PROTECTION, PROTECT_ADDRESSES),
    HONOURED(WORD, "sspreq", CANARY, PROTECTION, PROTECT_ALWAYS),
    KEPT(WORD, "returned", PERMITS, PART_FLAG, PART_RETURNED),
    KEPT(WORD, "noalias", PERMITS, PART_FLAG, PART_NO_ALIAS),
    KEPT(WORD, "nocapture", PERMITS, PART_FLAG, PART_NO_CAPTURE),
    KEPT(WORD, "captures", PERMITS, CAPTURES, 0),
    KEPT(WORD, "memory", PERMITS, MEMORY, 0),
    KEPT(WORD, "readnone", PERMITS, HINT, HINT_NO_READ | HINT_NO_WRITE),
    KEPT(WORD, "readonly", PERMITS, HINT, HINT_NO_WRITE),
    KEPT(WORD, "writeonly", PERMITS, HINT, HINT_NO_READ),
    KEPT(WORD, "argmemonly", PERMITS, HINT, HINT_NO_INACCESSIBLE | HINT_NO_OTHER),
    KEPT(WORD, "inaccessiblememonly", PERMITS, HINT, HINT_NO_ARGUMENT | HINT_NO_OTHER),
    KEPT(WORD, "inaccessiblemem_or_argmemonly", PERMITS, HINT, HINT_NO_OTHER),
    KEPT(WORD, "nounwind", PERMITS, HINT, HINT_NO_UNWIND),
    KEPT(WORD, "willreturn", PERMITS, HINT, HINT_WILL_RETURN),
    KEPT(WORD, "mustprogress", PERMITS, HINT, HINT_MUST_PROGRESS),
    KEPT(WORD, "noreturn", PERMITS, SYMBOL_FLAG, SYMBOL_NO_RETURN),
    HARMLESS(WORD,
             "nonnull,dereferenceable,dereferenceable_or_null,range,writable,initializes,"
             "nofpclass,nofree,noext,allocalign,allocptr,allocsize,allockind,dead_on_unwind,"
             "dead_on_return,norecurse,nosync,nocallback,speculatable,builtin,nodivergencesource,"
             "nocreateundeforpoison,denormal_fpenv,vscale_range",
             PERMITS),
    KEPT(WORD, "alwaysinline", INLINING, HINT, HINT_ALWAYS_INLINE),
    KEPT(WORD, "noinline,noipa", INLINING, HINT, HINT_NO_INLINE),
    KEPT(WORD, "inlinehint", INLINING, HINT, HINT_INLINE),
    HARMLESS(WORD, "flatten", INLINING),
    KEPT(WORD, "cold", "Trades speed for size", SYMBOL_FLAG, SYMBOL_COLD),
    KEPT(WORD, "optsize,minsize", "Trades speed for size", SYMBOL_FLAG, SYMBOL_OPTIMIZE_SIZE),
    KEPT(WORD, "optnone", "Tunes the code", HINT, HINT_OPTIMIZE_NONE),
    HARMLESS(WORD, "hot,optdebug,optforfuzzing,nooutline,jumptable", "Tunes the code"),
    KEPT(WORD, "noduplicate,convergent", "Matters to threads that run in lockstep", HINT,
         HINT_NO_DUPLICATE),
    HARMLESS(WORD, "uwtable", "Every function has an unwind table"),
    HARMLESS(WORD, "inreg", "These ABIs pass the value in the same place without it"),
    HARMLESS(WORD, "immarg", "Describes an operand of an intrinsic"),
    HONOURED(WORD, "elementtype", "The type of an indirect operand of assembly", ELEMENT_TYPE, 0),
    HONOURED(WORD, "null_pointer_is_valid", "Address 0 may be read and written", SYMBOL_FLAG,
             SYMBOL_NULL_IS_VALID),
    HARMLESS(WORD, "nonlazybind",
             "The call goes through the PLT, which the linker's `-z now` binds at start-up"),
    HARMLESS(WORD,
             "noprofile,skipprofile,disable_sanitizer_instrumentation,nosanitize_bounds,"
             "nosanitize_coverage,sanitize_address,sanitize_memory,sanitize_thread,"
             "sanitize_hwaddress,sanitize_type,sanitize_realtime,sanitize_realtime_blocking,"
             "sanitize_numerical_stability,sanitize_alloc_token",
             DONE_ALREADY),
    REFUSED(WORD, "nest,inalloca,preallocated,byref,swiftself,swiftasync,swifterror",
            "another way to pass arguments"),
    REFUSED(WORD, "naked,prefix,prologue", "entry code of the program's own"),
    REFUSED(WORD, "strictfp", "a float environment that is not the default"),
    REFUSED(WORD, "safestack,shadowcallstack", "a second stack"),
    REFUSED(WORD, "speculative_load_hardening,fn_ret_thunk_extern",
            "hardening against speculation"),
    REFUSED(WORD, "sanitize_memtag", "memory tagging"),
    REFUSED(WORD, "presplitcoroutine,coro_only_destroy_when_complete,coro_elide_safe",
            "a coroutine that LLVM has not split"),
    REFUSED(WORD, "gc", "garbage collection"),
    REFUSED(WORD, "hybrid_patchable", "patchable entries"),

    HONOURED(STRING, "target-cpu", "Code uses no more than that processor has", TEXT, TEXT_CPU),
    HONOURED(STRING, "target-features", "See the table of target features", TEXT, TEXT_FEATURES),
    HONOURED(STRING, "frame-pointer,no-frame-pointer-elim,no-frame-pointer-elim-non-leaf",
             "The function keeps a frame pointer; with `non-leaf`, if it calls", FRAME_POINTER, 0),
    HONOURED(STRING, "branch-target-enforcement", BRANCH_PROTECTION, ARM_PROTECTION,
             ARM_BRANCH_TARGETS),
    HONOURED(STRING, "sign-return-address", BRANCH_PROTECTION, ARM_PROTECTION, ARM_SIGNED_RETURNS),
    HONOURED(STRING, "guarded-control-stack", BRANCH_PROTECTION, ARM_PROTECTION, ARM_GUARDED_STACK),
    HONOURED(STRING, "sign-return-address-key", "Any key but `a_key` is refused", ARM_PROTECTION,
             ARM_SIGNING_KEY),
    HONOURED(STRING, "no-jump-tables", "Switches become compares", SYMBOL_FLAG,
             SYMBOL_NO_JUMP_TABLES),
    HONOURED(STRING, "disable-tail-calls", "Only `musttail` calls become jumps", SYMBOL_FLAG,
             SYMBOL_NO_TAIL_CALLS),
    HONOURED(STRING, "no-builtins,no-builtin-*", "Calls are not taken for the C library's",
             SYMBOL_FLAG, SYMBOL_NO_BUILTIN),
    HONOURED(STRING, "stack-protector-buffer-size", CANARY, NUMBER, NUMBER_BUFFER_SIZE),
    HONOURED(STRING, "probe-stack", "Stack probes. Those through a function are refused", TEXT,
             TEXT_PROBE),
    HONOURED(STRING, "stack-probe-size", "The distance between stack probes", NUMBER,
             NUMBER_PROBE_INTERVAL),
    HONOURED(STRING, "dontcall-error", "A call that is not optimised away is an error", TEXT,
             TEXT_CALL_ERROR),
    HONOURED(STRING, "dontcall-warn", "A call that is not optimised away gets a warning", TEXT,
             TEXT_CALL_WARNING),
    HONOURED(STRING, "warn-stack-size", "Locals and spills that take more room get a warning",
             NUMBER, NUMBER_FRAME_LIMIT),
    HONOURED(STRING, "bss-section", PRAGMA, TEXT, TEXT_ZERO_SECTION),
    HONOURED(STRING, "data-section", PRAGMA, TEXT, TEXT_WRITABLE_SECTION),
    HONOURED(STRING, "relro-section", PRAGMA, TEXT, TEXT_RELOCATED_SECTION),
    HONOURED(STRING, "rodata-section", PRAGMA, TEXT, TEXT_CONSTANT_SECTION),
    HONOURED(STRING, "implicit-section-name", PRAGMA, TEXT, TEXT_CODE_SECTION),
    HARMLESS(STRING,
             "no-trapping-math,unsafe-fp-math,no-infs-fp-math,no-nans-fp-math,"
             "no-signed-zeros-fp-math,approx-func-fp-math,less-precise-fpmad,reciprocal-estimates,"
             "denormal-fp-math,denormal-fp-math-f32,alloc-family,alloc-variant-zeroed,"
             "modular-format,vector-function-abi-variant,_ZGV*",
             PERMITS),
    HARMLESS(STRING, "tune-cpu,min-legal-vector-width,prefer-vector-width,thunk", "Tunes the code"),
    HARMLESS(STRING, "no-realign-stack", "Locals get the alignment that they state"),
    HARMLESS(STRING, "correctly-rounded-divide-sqrt-fp-math", "They always are"),
    HARMLESS(STRING, "no-inline-line-tables", DEBUGGING),
    HARMLESS(STRING,
             "use-sample-profile,profile-sample-accurate,sample-profile-suffix-elision-policy,"
             "cfi-canonical-jump-table,sanitize_thread_no_checking_at_run_time,"
             "strict-float-cast-overflow,fmv-features,function-inline-*,call-inline-cost,"
             "hwasan-abi,inline-remark,coroutine.presplit,omp_*",
             DONE_ALREADY),
    HARMLESS(STRING,
             "no-stack-arg-probe,toc-data,loader-replaceable,guard_nocf,uniform-work-group-size,"
             "backchain,packed-stack",
             OTHER_SYSTEM),
    HARMLESS(STRING, "xray-*,patchable-function-entry-section",
             "Only qualifies a request that is refused"),
    REFUSED(STRING, "interrupt,no_caller_saved_registers,no_callee_saved_registers",
            "another set of saved registers"),
    REFUSED(STRING, "use-soft-float", "floats in software"),
    REFUSED(STRING, "stackrealign", "realigning the stack on entry"),
    REFUSED(STRING, "split-stack", "a second stack"),
    REFUSED(STRING,
            "fentry-call,mnop-mcount,mrecord-mcount,counting-function,instrument-function-*,"
            "function-instrument,xray-instruction-threshold",
            "profiling hooks"),
    REFUSED(STRING, "patchable-function,patchable-function-entry,patchable-function-prefix",
            "patchable entries"),
    REFUSED(STRING, "trap-func-name", "a function in place of traps"),
    REFUSED(STRING, "zero-call-used-regs", "zeroing registers on return"),
    REFUSED(STRING, "indirect-tls-seg-refs", "thread-locals without segment offsets"),
    REFUSED(STRING,
            "aarch64_pstate_*,aarch64_new_*,aarch64_in_*,aarch64_out_*,aarch64_inout_*,"
            "aarch64_preserves_*,aarch64_za_state_agnostic",
            "the modes and the storage of Arm's matrix extension"),
    REFUSED(STRING, "branch-protection-pauth-lr,ptrauth-*",
            "other kinds of pointer authentication"),

    KEPT(ATTACHMENT, "prof", "Branch weights order the blocks", NONE, 0),
    HONOURED(ATTACHMENT, "associated", "The linker keeps the section only with that of the other",
             ASSOCIATE, 0),
    HONOURED(ATTACHMENT, "func_sanitize", "The type's signature stands before the entry", PREFIX,
             0),
    HONOURED(ATTACHMENT, "absolute_symbol", "The address is not taken to be near", ABSOLUTE, 0),
    HARMLESS(ATTACHMENT,
             "tbaa,tbaa.struct,alias.scope,noalias,range,nonnull,noundef,align,dereferenceable,"
             "dereferenceable_or_null,invariant.load,invariant.group,fpmath,nofpclass,callees,"
             "callback,make.implicit,mmra,llvm.access.group",
             PERMITS),
    HARMLESS(ATTACHMENT, "nontemporal,unpredictable,llvm.loop,irr_loop,section_prefix",
             "Tunes the code"),
    HARMLESS(ATTACHMENT, "type,vcall_visibility,nosanitize,annotation,memprof,callsite",
             DONE_ALREADY),
    HONOURED(ATTACHMENT, "dbg", "[Debug information](debugging.md)", LOCATE, 0),
    HARMLESS(ATTACHMENT, "srcloc,heapallocsite,DIAssignID", DEBUGGING),
    HARMLESS(ATTACHMENT, "callee_type", "Counts only with an option of llc's own"),
    REFUSED(ATTACHMENT, "kcfi_type", "the kernel's checks of indirect calls"),
    REFUSED(ATTACHMENT, "pcsections", "tables of code addresses"),
    REFUSED(ATTACHMENT, "exclude", "a section that the linker drops"),

    HONOURED(NAMED_METADATA, "llvm.module.flags", "See the module flags", MODULE_FLAGS, 0),
    HONOURED(NAMED_METADATA, "llvm.dependent-libraries",
             "The object names the libraries, for a linker that reads `.deplibs`", NOTE,
             NOTE_LIBRARY),
    HONOURED(NAMED_METADATA, "llvm.linker.options", "The object has them in `.linker-options`",
             NOTE, NOTE_LINKER_OPTION),
    HONOURED(NAMED_METADATA, "llvm.commandline", "The object has it in `.GCC.command.line`", NOTE,
             NOTE_COMMAND_LINE),
    KEPT(NAMED_METADATA, "llvm.ident", "Names the front end", KEEP, 0),
    HARMLESS(NAMED_METADATA, "llvm.dbg.cu", DEBUGGING),
    HARMLESS(NAMED_METADATA, "llvm.errno.tbaa", PERMITS),
    HARMLESS(NAMED_METADATA, "llvm.gcov,llvm.asan.globals,llvm.tysan.globals", DONE_ALREADY),
    REFUSED(NAMED_METADATA, "llvm.pseudo_probe_desc", "profiling hooks"),
    REFUSED(NAMED_METADATA, "llvm.embedded.objects", "embedded objects"),

    HONOURED(MODULE_FLAG, "cf-protection-branch", "Marks the targets of indirect branches",
             PROTECT_BRANCHES, 0),
    HONOURED(MODULE_FLAG, "cf-protection-return", "The object says that it suits a shadow stack",
             PROTECT_RETURNS, 0),
    HONOURED(MODULE_FLAG, "branch-target-enforcement", BRANCH_PROTECTION, ARM_PROTECTION,
             ARM_BRANCH_TARGETS),
    HONOURED(MODULE_FLAG, "sign-return-address", BRANCH_PROTECTION, ARM_PROTECTION,
             ARM_SIGNED_RETURNS),
    HONOURED(MODULE_FLAG, "sign-return-address-all", BRANCH_PROTECTION, ARM_PROTECTION,
             ARM_SIGNED_LEAVES),
    HONOURED(MODULE_FLAG, "guarded-control-stack", BRANCH_PROTECTION, ARM_PROTECTION,
             ARM_GUARDED_STACK),
    HONOURED(MODULE_FLAG, "Code Model", "How far code and data may lie apart", CODE_MODEL, 0),
    HONOURED(MODULE_FLAG, "Large Data Threshold", "How far code and data may lie apart", LARGE_DATA,
             0),
    HONOURED(MODULE_FLAG, "override-stack-alignment", "The alignment of the stack at calls",
             STACK_ALIGNMENT, 0),
    HONOURED(MODULE_FLAG, "stack-protector-guard", GUARD, GUARD_PLACE, 0),
    HONOURED(MODULE_FLAG, "stack-protector-guard-reg", GUARD, GUARD_REGISTER, 0),
    HONOURED(MODULE_FLAG, "stack-protector-guard-symbol", GUARD, GUARD_SYMBOL, 0),
    HONOURED(MODULE_FLAG, "stack-protector-guard-offset", GUARD, GUARD_OFFSET, 0),
    HONOURED(MODULE_FLAG, "ldag-function-sections", "`-ffunction-sections`, from `ldag cc`",
             SPLIT_CODE, 0),
    HONOURED(MODULE_FLAG, "ldag-data-sections", "`-fdata-sections`, from `ldag cc`", SPLIT_DATA, 0),
    HONOURED(MODULE_FLAG, "SemanticInterposition",
             "What is not `dso_local` is not inlined, or read as a constant", INTERPOSITION, 0),
    HONOURED(MODULE_FLAG, "target-abi", "Any ABI but the target's own is refused", ABI, 0),
    HARMLESS(MODULE_FLAG, "PIC Level,PIE Level,direct-access-external-data,RtLibUseGOT",
             "Code is position-independent, and takes as near only what is `dso_local`"),
    HARMLESS(MODULE_FLAG, "uwtable,frame-pointer,probe-stack,stack-probe-size",
             "Is for the functions that LLVM adds; the others state their own"),
    HARMLESS(MODULE_FLAG, "SkipRaxSetup", PERMITS),
    HARMLESS(MODULE_FLAG, "CG Profile,ProfileSummary,CSProfileSummary", "Tunes the code"),
    HARMLESS(MODULE_FLAG, "riscv-isa,SmallDataLimit",
             "Only advises the linker; the code needs no more than the target's baseline"),
    HARMLESS(MODULE_FLAG, "wchar_size,float-abi,min_enum_size,SDK Version",
             "Records how the front end laid out types"),
    HARMLESS(MODULE_FLAG,
             "Dwarf Version,Debug Info Version,DWARF64,CodeView,CodeViewGHash,"
             "debug-info-assignment-tracking",
             DEBUGGING),
    HARMLESS(
        MODULE_FLAG,
        "EnableSplitLTOUnit,ThinLTO,UnifiedLTO,LTOPostLink,Virtual Function Elim,"
        "StrictVTablePointers*,Cross-DSO CFI,CFI Canonical Jump Tables,cfi-normalize-integers,"
        "Unique Source File "
        "Identifier,nosanitize_*,MemProfProfileFilename,EnableValueProfiling,alloc-token-*,openmp*",
        DONE_ALREADY),
    HARMLESS(MODULE_FLAG,
             "eh-asynch,NumRegisterParameters,MaxTLSAlign,cfguard,ehcontguard,ms-kernel,"
             "import-call-optimization,winx64-eh-unwindv2,cf-branch-label-scheme",
             OTHER_SYSTEM),
    HARMLESS(MODULE_FLAG, "indirect_branch_cs_prefix,kcfi-*",
             "Only qualifies a request that is refused"),
    REFUSED(MODULE_FLAG, "function_return_thunk_extern", "hardening against speculation"),
    REFUSED(MODULE_FLAG, "kcfi", "the kernel's checks of indirect calls"),
    REFUSED(MODULE_FLAG, "sign-return-address-with-bkey,branch-protection-pauth-lr,ptrauth-*",
            "other kinds of pointer authentication"),
    REFUSED(MODULE_FLAG, "Objective-C*", "Objective-C")};

const uint32_t request_count = COUNT_OF(requests);

void request_index_init(RequestIndex *index, Arena *arena) {
  *index = (RequestIndex){0};
  for (uint32_t row = 0; row < request_count; row++) {
    if (requests[row].kind == REQUEST_WORD) continue;
    for (const char *name = requests[row].names; *name;) {
      uint32_t length = (uint32_t)strcspn(name, ",");
      if (name[length - 1] == '*')
        LIST_PUSH(arena, index->prefixes, (NameEntry){name, length - 1, 0, row});
      else
        name_table_insert(arena, &index->names[requests[row].kind], name, length)->value = row + 1;
      name += length + (name[length] == ',');
    }
  }
}

const Request *request_find(const RequestIndex *index, RequestKind kind, const char *name,
                            size_t length) {
  uint32_t found = name_table_get(&index->names[kind], name, length);
  if (found) return &requests[found - 1];
  for (uint32_t i = 0; i < index->prefixes.count; i++) {
    const NameEntry *prefix = &index->prefixes.items[i];
    if (requests[prefix->value].kind == kind && prefix->length <= length &&
        !memcmp(prefix->name, name, prefix->length))
      return &requests[prefix->value];
  }
  return NULL;
}
