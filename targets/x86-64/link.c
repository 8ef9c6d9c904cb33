/* The relocations that the encoder makes, as the JIT understands them. */
#include "targets/x86-64/link.h"

#include <elf.h>
#include <string.h>

enum { STUB_SIZE = 8, JUMP_SIZE = 6, MOVE_SIZE = 10, BOUND_CALL_SIZE = 24 };

static LinkKind classify(uint32_t relocation) {
  switch (relocation) {
  case R_X86_64_64: return LINK_ABSOLUTE64;
  case R_X86_64_32: return LINK_ABSOLUTE32;
  case R_X86_64_PC64: return LINK_RELATIVE64;
  case R_X86_64_PC32: return LINK_RELATIVE32;
  case R_X86_64_PLT32: return LINK_CALL32;
  case R_X86_64_GOTPCREL:
  case R_X86_64_REX_GOTPCRELX: return LINK_SLOT32;
  case R_X86_64_TLSGD: return LINK_THREAD_INDEX32;
  default: return LINK_UNSUPPORTED;
  }
}

/* jmpq *slot(%rip); ud2 */
static void write_stub(uint8_t *stub, ptrdiff_t distance) {
  static const uint8_t code[STUB_SIZE] = {0xff, 0x25, 0, 0, 0, 0, 0x0f, 0x0b};
  int32_t displacement = (int32_t)(distance - JUMP_SIZE);
  memcpy(stub, code, sizeof code);
  memcpy(stub + 2, &displacement, sizeof displacement);
}

/* movabsq $value, %argument; movabsq $function, %r11; jmpq *%r11; int3 */
static void write_bound_call(uint8_t *code, const void *function, unsigned index,
                             const void *value) {
  static const uint8_t registers[] = {7, 6, 2, 1};
  const uint8_t bytes[BOUND_CALL_SIZE] = {
      0x48, 0xb8 | registers[index], [MOVE_SIZE] = 0x49, 0xbb, [2 * MOVE_SIZE] = 0x41, 0xff, 0xe3,
      0xcc};
  memcpy(code, bytes, sizeof bytes);
  memcpy(code + 2, (const void *)&value, sizeof value);
  memcpy(code + MOVE_SIZE + 2, (const void *)&function, sizeof function);
}

const Linker x86_linker = {.classify = classify,
                           .thread_lookup = "__tls_get_addr",
                           .stub_size = STUB_SIZE,
                           .write_stub = write_stub,
                           .bound_call_size = BOUND_CALL_SIZE,
                           .write_bound_call = write_bound_call,
                           .integer_registers = 6,
                           .float_registers = 8};
