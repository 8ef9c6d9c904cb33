/* Sections that only the linker and other tools read. */
#include "core/emit/internal.h"
#include <elf.h>

enum {
  SECTION_LINKER_OPTIONS = 0x6fff4c01,
  SECTION_DEPENDENT_LIBRARIES = 0x6fff4c04,
  PROTECTS_BRANCHES = 1,
  PROTECTS_RETURNS = 2,
  SUITS_GUARDED_STACK = 4
};

static void append(Output *output, uint32_t index, const void *bytes, size_t size) {
  Section *section = &output->object.sections.items[index];
  buffer_append(&section->bytes, bytes, size);
  if (!output->listing) return;
  listing_section(output->listing, &output->object, index);
  buffer_format(output->listing, "\t.p2align %u\n", section->alignment_log2);
  listing_bytes(output->listing, bytes, size);
}

static void write_strings(Output *output) {
  static const struct {
    const char *name;
    uint32_t type, flags;
  } homes[] = {[NOTE_LIBRARY] = {".deplibs", SECTION_DEPENDENT_LIBRARIES, SHF_MERGE | SHF_STRINGS},
               [NOTE_LINKER_OPTION] = {".linker-options", SECTION_LINKER_OPTIONS, SHF_EXCLUDE},
               [NOTE_COMMAND_LINE] = {".GCC.command.line", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS}};
  const Module *module = output->object.module;
  for (uint32_t index = 0; index < module->notes.count; index++) {
    Note note = module->notes.items[index];
    uint32_t section = object_section(&output->object, homes[note.kind].name, homes[note.kind].type,
                                      homes[note.kind].flags);
    append(output, section, note.text, strlen(note.text) + 1);
  }
}

/* The linker marks a program as protected only if each of its objects is. */
static void write_property(Output *output) {
  const ModuleFlags *flags = &output->object.module->flags;
  uint32_t type = output->encoder->protection_property;
  uint32_t bits = (flags->protects_branches ? PROTECTS_BRANCHES : 0) |
                  (flags->protects_returns ? PROTECTS_RETURNS : 0) |
                  (flags->suits_guarded_stack ? SUITS_GUARDED_STACK : 0);
  if (!type || !bits) return;
  const struct {
    Elf64_Nhdr header;
    char owner[4];
    uint32_t type, size, bits, padding;
  } note = {{sizeof note.owner, 4 * sizeof bits, NT_GNU_PROPERTY_TYPE_0},
            ELF_NOTE_GNU,
            type,
            sizeof bits,
            bits,
            0};
  uint32_t section = object_section(&output->object, ".note.gnu.property", SHT_NOTE, SHF_ALLOC);
  object_align(&output->object, section, 3);
  append(output, section, &note, sizeof note);
}

void emit_notes(Output *output) {
  write_strings(output);
  write_property(output);
}
