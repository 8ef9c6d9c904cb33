/* The relocations that the encoder makes, as the JIT understands them. */
#include "targets/x86-64/link.h"

#include <elf.h>
#include <string.h>

enum { STUB_SIZE = 8, JUMP_SIZE = 6 };

static LinkKind classify(uint32_t relocation) {
  switch (relocation) {
  case R_X86_64_64: return LINK_ABSOLUTE64;
  case R_X86_64_32: return LINK_ABSOLUTE32;
  case R_X86_64_PC64: return LINK_RELATIVE64;
  case R_X86_64_PC32: return LINK_RELATIVE32;
  case R_X86_64_PLT32: return LINK_CALL32;
  case R_X86_64_REX_GOTPCRELX: return LINK_SLOT32;
  case R_X86_64_TLSGD: return LINK_THREAD_INDEX32;
  default: return LINK_UNSUPPORTED;
  }
}

/* jmpq *slot(%rip); ud2 */
static void write_stub(uint8_t *stub, const void *slot) {
  static const uint8_t code[STUB_SIZE] = {0xff, 0x25, 0, 0, 0, 0, 0x0f, 0x0b};
  int32_t distance = (int32_t)((const uint8_t *)slot - (stub + JUMP_SIZE));
  memcpy(stub, code, sizeof code);
  memcpy(stub + 2, &distance, sizeof distance);
}

const Linker x86_linker = {classify, "__tls_get_addr", STUB_SIZE, write_stub};
