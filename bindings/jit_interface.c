/* Signatures as libffi wants them. libffi knows C's convention, and so takes C's types: the parts
   of an array are a struct again where the host keeps them together, and the address of a result in
   memory is no argument. */
#include "bindings/jit.h"
#include "core/graph/evaluate.h"
#include "core/support/bits.h"

/* libffi aligns the stack no further. */
enum { MAX_ALIGNMENT_LOG2 = 4 };
/* The registers of each kind that every host has for a struct. */
enum { PAIR = 2 };
enum { OVERSIZED_BYTES = 1024 };

/* libffi writes to no type that states its size, and to no list of members. */
#define MEMBERS(type) {&(type), &(type), &(type), &(type), &(type), &(type), &(type), &(type), NULL}
static ffi_type *const words_of[MAX_MEMBERS + 1] = MEMBERS(ffi_type_uint64);
static ffi_type *const floats_of[MAX_MEMBERS + 1] = MEMBERS(ffi_type_float);
static ffi_type *const doubles_of[MAX_MEMBERS + 1] = MEMBERS(ffi_type_double);
/* libffi believes a struct's stated size, and puts into memory one that has an oversized member. */
static const ffi_type oversized = {OVERSIZED_BYTES, 1, FFI_TYPE_STRUCT,
                                   (ffi_type **)&words_of[MAX_MEMBERS]};
static ffi_type *const in_memory[] = {(ffi_type *)&oversized, NULL};

const HostCalls *jit_host_calls(void) {
  static const HostCalls unknown = {0};
  const StockTarget *host = target_stock_host();
  return host ? &host->calls : &unknown;
}

static ffi_type *const *members_of(Type type) {
  return type == TYPE_FLOAT ? floats_of : type == TYPE_DOUBLE ? doubles_of : words_of;
}

ffi_type *jit_carrier(Type type) { return *members_of(type); }

static bool returns_in_memory(const Signature *signature) {
  return signature->argument_count && signature->arguments[0].flags & PART_STRUCT_RETURN;
}

/* How many parts, from this one on, are one argument to libffi. */
static uint32_t run_length(const Signature *signature, uint32_t index) {
  const Part *parts = signature->arguments;
  uint32_t end = index + 1;
  if (index < signature->argument_count && parts[index].flags & PART_IN_ARRAY &&
      jit_host_calls()->float_members)
    while (end < signature->argument_count && parts[end].flags & PART_CONTINUES) end++;
  return end - index;
}

static bool is_word(const Part *part) {
  return !type_is_vector(part->type) && type_bits(part->type) <= 64 && part->type != TYPE_HALF &&
         !(part->flags & PART_ALIGNED_16) &&
         (!(part->flags & PART_BY_VALUE) ||
          (part->size && part->alignment_log2 <= MAX_ALIGNMENT_LOG2));
}

/* Whether C has a struct that goes where these parts do. */
static bool is_like_struct(const Part *parts, uint32_t count, uint32_t most_words) {
  uint32_t most_floats = jit_host_calls()->float_members;
  if (!most_floats) return count <= PAIR;
  for (uint32_t i = 1; i < count; i++)
    if (jit_carrier(parts[i].type) != jit_carrier(parts->type)) return false;
  return count <= 1 || count <= (type_is_float(parts->type) ? most_floats : most_words);
}

bool jit_is_convertible(const Signature *signature) {
  const HostCalls *host = jit_host_calls();
  const Part *parts = signature->arguments;
  bool fits = signature->argument_count <= MAX_ARGUMENTS &&
              is_like_struct(signature->results, signature->result_count, PAIR) &&
              !(returns_in_memory(signature) && signature->result_count);
  for (uint32_t i = 0; fits && i < signature->argument_count; i++)
    fits = is_word(&parts[i]) &&
           !(i && parts[i].flags & PART_STRUCT_RETURN && host->has_result_register) &&
           is_like_struct(&parts[i], run_length(signature, i),
                          host->by_reference ? PAIR : MAX_MEMBERS);
  for (uint32_t i = 0; fits && i < signature->result_count; i++)
    fits = is_word(&signature->results[i]);
  return fits;
}

/* Each result is a whole register to libffi, which would pack two floats into one. */
static ffi_type *prepare_result(Interface *interface, const Signature *signature) {
  if (returns_in_memory(signature)) return (ffi_type *)&oversized;
  uint32_t count = signature->result_count;
  for (uint32_t i = 0; i < count; i++)
    interface->members[i] =
        type_is_float(signature->results[i].type) ? &ffi_type_double : &ffi_type_uint64;
  interface->members[count] = NULL;
  interface->result = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = interface->members};
  return count == 0 ? &ffi_type_void : count == 1 ? interface->members[0] : &interface->result;
}

static bool is_copied(const Part *part) {
  return part->flags & PART_BY_VALUE && !jit_host_calls()->by_reference;
}

bool jit_prepare(Interface *interface, const Signature *signature, ffi_type **types,
                 ffi_type *structs, unsigned count) {
  unsigned fixed = 0;
  for (uint32_t i = returns_in_memory(signature), run; i < signature->argument_count; i += run) {
    const Part *part = &signature->arguments[i];
    run = run_length(signature, i);
    if (is_copied(part))
      structs[i] = (ffi_type){part->size, (unsigned short)(1U << part->alignment_log2),
                              FFI_TYPE_STRUCT, (ffi_type **)in_memory};
    else if (run > 1)
      structs[i] = (ffi_type){.type = FFI_TYPE_STRUCT,
                              .elements = (ffi_type **)members_of(part->type) + MAX_MEMBERS - run};
    types[fixed++] = is_copied(part) || run > 1 ? &structs[i] : jit_carrier(part->type);
  }
  unsigned total = fixed;
  for (uint32_t i = signature->argument_count; i < count; i++) types[total++] = types[i];
  ffi_type *result = prepare_result(interface, signature);
  if (signature->flags & SIGNATURE_VARIADIC)
    return ffi_prep_cif_var(&interface->cif, FFI_DEFAULT_ABI, fixed, total, result, types) ==
           FFI_OK;
  return ffi_prep_cif(&interface->cif, FFI_DEFAULT_ABI, total, result, types) == FFI_OK;
}

/* A host that does not widen a float ignores the upper half of its register, or wants ones there.
 */
static uint64_t to_register(Type type, uint64_t word) {
  if (type != TYPE_FLOAT) return word;
  return jit_host_calls()->widens_singles ? float_to_bits(float_from_bits(word, 32), 64)
                                          : word | ~low_mask(32);
}

static uint64_t from_register(Type type, uint64_t word) {
  if (type != TYPE_FLOAT) return word;
  return jit_host_calls()->widens_singles ? float_to_bits(float_from_bits(word, 64), 32)
                                          : word & low_mask(32);
}

void jit_call_words(Interface *interface, const Signature *signature, void *address,
                    uint64_t *words, unsigned count, uint64_t *results) {
  void *places[MAX_ARGUMENTS], **place = places;
  for (uint32_t i = returns_in_memory(signature), run; i < count; i += run) {
    run = run_length(signature, i);
    bool is_in_memory = i < signature->argument_count && is_copied(&signature->arguments[i]);
    *place++ = is_in_memory ? (void *)address_from_word(words[i]) : &words[i];
    for (uint32_t member = 1; member < run; member++) {
      size_t size = jit_carrier(signature->arguments[i].type)->size;
      memmove((char *)&words[i] + member * size, &words[i + member], size);
    }
  }
  void *result = returns_in_memory(signature) ? (void *)address_from_word(words[0]) : results;
  ffi_call(&interface->cif, FFI_FN(address), result, places);
  for (uint32_t i = 0; i < signature->result_count; i++)
    results[i] = from_register(signature->results[i].type, results[i]);
}

void jit_receive_words(const Signature *signature, void **places, void *result, uint64_t *words) {
  if (returns_in_memory(signature)) words[0] = (uintptr_t)result;
  for (uint32_t i = returns_in_memory(signature); i < signature->argument_count; places++) {
    const Part *part = &signature->arguments[i];
    size_t size = jit_carrier(part->type)->size;
    for (uint32_t member = 0, run = run_length(signature, i); member < run; member++, i++) {
      words[i] = is_copied(part) ? (uintptr_t)*places : 0;
      if (!is_copied(part)) memcpy(&words[i], (char *)*places + member * size, size);
    }
  }
}

void jit_return_words(const Signature *signature, const uint64_t *words, void *result) {
  for (uint32_t i = 0; i < signature->result_count; i++)
    ((uint64_t *)result)[i] = to_register(signature->results[i].type, words[i]);
}
