-- The structs of core/target/ that an image holds. The build asserts that C lays them out alike.
local legality = require "ldag.generate.legality"
local primitives = require "ldag.target.primitives"

---A number, an array, a pointer or a struct.
---@class ldag.target.Type
---@field size integer
---@field alignment integer
---@field has_pointers? boolean
---@field format? string of a number, for `string.pack`
---@field item? ldag.target.Type of an array or a pointer
---@field count? integer of an array
---@field name? string of a struct
---@field members? { name: string, offset: integer, type: ldag.target.Type }[]

local records = {
  ---@type ldag.target.Type[]
  list = {},
  ---@type table<string, ldag.target.Type>
  by_name = { set = { size = 16, alignment = 16, format = "I8I8" } },
}
for _, size in ipairs { 1, 2, 4, 8 } do
  records.by_name["u" .. 8 * size] = { size = size, alignment = size, format = "I" .. size }
  records.by_name["i" .. 8 * size] = { size = size, alignment = size, format = "i" .. size }
end

local counts = { SIMPLE_COUNT = #legality.simple_types + 1, ROLE_COUNT = #primitives.roles }

---@param text string a name, and then `*` or `[COUNT]`
---@return ldag.target.Type
local function parse(text)
  local inner, count = text:match "^(.*)%[(.*)%]$"
  if inner then
    local item = parse(inner)
    count = counts[count] or tonumber(count)
    local array = { size = item.size * count, item = item, count = count }
    array.alignment, array.has_pointers = item.alignment, item.has_pointers
    return array
  end
  inner = text:match "^(.*)%*$"
  if inner then return { size = 8, alignment = 8, has_pointers = true, item = parse(inner) } end
  return assert(records.by_name[text], text)
end

for name, body in
  ([[
  RegisterClass { name:u8* members:set order:u8* count:u8 spill_bytes:u8 needs:u32 }
  OperandInfo { kind:u8 accepts:u8 register_class:u8 fixed:u8 multiple:u8 minimum:i64 maximum:i64 }
  InstructionInfo {
    name:u8* operands:OperandInfo* operand_count:u8 traits:u8 properties:u8 result:u32
    result_fixed:u8 tied:u8 temporary_count:u8 temporary_classes:u8[3] memory_operands:u8
    replacement:u16 partner:u16 joint:u16 joint_register:u8 needs:u32 clobbers:set
  }
  OptionalPairs { needs:u32 seconds:u32 main:u8 }
  Feature { name:u8* implied:u32 host_word:u8 host_mask:u64 }
  Processor { name:u8* features:u32 }
  RegisterList { registers:u8* count:u32 }
  ListField { origin:u8 offset:i16 per_integer:i16 per_float:i16 }
  ConventionRules {
    arguments:RegisterList[4] results:RegisterList[4] struct_return:u8 returned_address:u8
    float_count:u8 pairs:u8 arrays:u8 header:u16 has_homes:u8 floats_in_integers:u8
    unnamed_in_integers:u8 by_reference:u8 jumps_within_module:u8 realigns:u8
    extends_booleans:u8 short_vectors:u8 halves_in_integers:u8 long_double:u32
    list_fields:ListField* list_field_count:u32 list_bytes:u32
  }
  Constraint {
    registers:set minimum:i64 maximum:i64 multiple:u32 name:u32 before:u32 after:u32 discard:u32
    spelling:u32 holding:u8 classes:u8 bytes:u8 depth:u8 named:u8 takes_frame:u8 takes_symbol:u8
    is_unchecked:u8
  }
  AssemblySpelling { text:u32 modifier:u8 holding:u8 sizes:u8 is_second:u8 }
  AssemblyDialect {
    spellings:AssemblySpelling* spelling_count:u32 before:u32 after:u32 dollar:u32
    directive:u32 variant:u8
  }
  AssemblyRules {
    text:u8* constraints:Constraint* constraint_count:u32 preamble:u32 comment:u32 load_number:u32
    dialects:AssemblyDialect[2]
  }
  TargetTables {
    name:u8* triple:u8* data_layout:u8* abi:u8* architectures:u8** big_endian:u8
    instructions:InstructionInfo* instruction_count:u32 traits:u8* register_names:u8**
    register_count:u32 classes:RegisterClass* class_count:u32 class_of_type:u8[SIMPLE_COUNT]
    callee_saved:set frame_pointer:u8 features:Feature* feature_count:u32 processors:Processor*
    processor_count:u32 legal:u32* optional:OptionalPairs* optional_starts:u16* free_casts:u32*
    argument_bits:u8 refused_features:u8** wide_vector_features:u32 extended_types:u32
    convention:ConventionRules* assembly:AssemblyRules* intrinsic_prefix:u8*
  }

  FieldPiece { from:u8 to:u8 width:u8 }
  BitField {
    minimum:i64 maximum:i64 multiple:u32 name:u32 spellings:u32 encode:u16 show:u16 kind:u8
    piece_count:u8 pieces:FieldPiece[6]
  }
  MachineForm {
    word:u64 syntax:u32 data:u32 fields:u16[6] opposite:u16 farther:u16 field_count:u8 bytes:u8
  }
  Sequence { code:u32 name:u32 parameter_count:u8 variable_count:u8 reads_when:u8 }
  RelocationForm { type:u32 text:u32 aim:u8 origin:u8 low_bits:u8 field:BitField }
  ThunkPatch { offset:u8 addend:i8 relocation:u16 }
  Thunk { code:u32 size:u8 patch_count:u8 patches:ThunkPatch[3] }
  JitRules {
    thread_lookup:u8* base_symbol:u8* stub:Thunk load_argument:Thunk[4]
  }
  ClassRoutines { move:u16 swap:u16 spill:u16 reload:u16 }
  SaveGroup { registers:u8* count:u8 bytes:u8 }
  FrameRules {
    saves:SaveGroup* save_count:u32 max_bytes:u32 red_zone:u16 pointer_offset:i16
    pointer_at_bottom:u8 shares_red_zone:u8 leaf_alignment_log2:u8 link_register:u8
    caller_offset:i16 return_offset:i16 has_chain:u8 returns_in_caller:u8 may_sign_returns:u8
  }
  Encoder {
    elf_machine:u16 elf_flags:u32 relocation_absolute64:u32 relocation_absolute32:u32
    relocation_relative64:u32 relocation_relative32:u32 protection_property:u32
    large_section_flag:u32 file_directives:u8* code_symbol:u8*
    function_alignment_log2:u8 loop_alignment_log2:u8
    code_alignment:u8 stack_pointer_column:u8 return_address_column:u8 entry_frame_offset:u8
    stack_pointer:u8 register_numbers:u8* register_columns:u8* frame:FrameRules* jit:JitRules*
    text:u64* code:u32* spellings:u32* fields:BitField* forms:MachineForm* sequences:Sequence*
    relocations:RelocationForm* form_count:u32 sequence_count:u32 relocation_count:u32
    expansions:u16* instruction_data:u32* class_routines:ClassRoutines* roles:u16[ROLE_COUNT]
  }
  TargetRoot { tables:TargetTables encoder:Encoder native:u8* }
]]):gmatch "(%w+) (%b{})"
do
  local record = { name = name, members = {}, size = 0, alignment = 1 }
  for member, text in body:gmatch "([%w_]+):(%S+)" do
    local form = parse(text)
    local offset = record.size + -record.size % form.alignment
    table.insert(record.members, { name = member, offset = offset, type = form })
    record.size, record.alignment = offset + form.size, math.max(record.alignment, form.alignment)
    record.has_pointers = record.has_pointers or form.has_pointers
  end
  record.size = record.size + -record.size % record.alignment
  records.list[#records.list + 1], records.by_name[name] = record, record
end

return records
