-- The text of doc/requests.md, from the table of requests and the targets' descriptions.
local requests = require "spec.requests.table"
local toolchain = require "spec.support.toolchain"

local introduction = [[
# Attributes, metadata and module flags

Beside its instructions, IR asks for things through attributes, metadata, module flags and target
features. ldag honours each or refuses it, unless the program means the same and is as well protected
without it. `ldag opt` prints again all attributes and module flags, but no metadata of instructions.

| What is not listed here | Fate |
| --- | --- |
| An attribute that is a word | Refused |
| An attribute in quotes, or a module flag | A warning. llc 14 to 22 ignore it too |
| Metadata | Dropped, as the language allows |

`make requests-manual` writes this page from the table in `core/llvm/requests.c`.
`make requests-sweep` tries the table against every `-f` and `-m` option of clang 14 and 22.
A final `*` stands for any ending.
]]

local sections = {
  { "honoured", "Honoured", "What happens" },
  { "refused", "Refused", "Asks for" },
  { "harmless", "Not needed for right code", "Why" },
}

local kinds = {
  word = { "Attribute", "`%s`" },
  string = { "Attribute", '`"%s"`' },
  attachment = { "Metadata", "`!%s`" },
  named_metadata = { "Metadata", "`!%s`" },
  module_flag = { "Module flag", "`%s`" },
}

local function spelled(names, format)
  local list = {}
  for index, name in ipairs(names) do
    list[index] = (format or "`%s`"):format(name)
  end
  return table.concat(list, ", ")
end

-- Rows of one kind and note become one line.
local function add_section(lines, fate, title, heading)
  table.insert(
    lines,
    ("## %s\n\n| Kind | Names | %s |\n| --- | --- | --- |"):format(title, heading)
  )
  local merged, by_note = {}, {}
  for _, row in ipairs(requests.rows) do
    if row.fate == fate then
      local kind, format = table.unpack(kinds[row.kind])
      local key = kind .. row.note
      if not by_note[key] then
        by_note[key] = { kind = kind, note = row.note }
        table.insert(merged, by_note[key])
      end
      table.insert(by_note[key], spelled(row.names, format))
    end
  end
  for _, line in ipairs(merged) do
    table.insert(lines, ("| %s | %s | %s |"):format(line.kind, table.concat(line, ", "), line.note))
  end
  table.insert(lines, "")
end

local features = [[
## Target features

Any other feature that is on permits instructions or tunes them. Any other that is off forbids
instructions that ldag does not use. A name without a sign is a processor.

| Target | Features | Fate |
| --- | --- | --- |]]

local function add_features(lines)
  table.insert(lines, features)
  for _, name in ipairs(toolchain.all_target_names) do
    local target = require("ldag.targets." .. name)
    local function add(list, fate)
      if list and list[1] then
        table.insert(lines, ("| %s | %s | %s |"):format(name, spelled(list), fate))
      end
    end
    add(target.refused_features, "Refused")
    add(
      target.wide_vector_features,
      "Refused where a function passes a vector that is wider than ldag's registers"
    )
    local names = {}
    for index, feature in ipairs(target.features) do
      names[index] = feature.name
    end
    add(names, "Honoured, on or off")
  end
end

local lines = { introduction }
for _, section in ipairs(sections) do
  add_section(lines, table.unpack(section))
end
add_features(lines)
return table.concat(lines, "\n") .. "\n"
