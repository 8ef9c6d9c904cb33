-- Every machine instruction of every description, beside GNU as. ldag's own encoder writes them: a
-- copy of the description gets a prologue that is all of them, with values that try every bit.
local toolchain = require "spec.support.toolchain"

-- Values that put a one and a zero in every bit of the field, and differ between fields. A field may
-- list its own, where not every value in its range is valid.
local function samples(field, position)
  if field.samples then return field.samples end
  local step, count = field.multiple, (field.maximum - field.minimum) // field.multiple + 1
  local picks = { 0, count - 1, count // 3, 1 % count }
  if field.class then
    picks = { position, count - position, 21 + position, 42 + position }
  elseif field.label then
    picks[1], picks[2] = 4, count - 5
  end
  for index, pick in ipairs(picks) do
    picks[index] = field.minimum + pick % count * step
    -- To a template, a number with this low byte is a symbol.
    if field.label and picks[index] & 255 == 254 then picks[index] = picks[index] - 4 end
  end
  return picks
end

-- By class, the registers of its file under the numbers that fields hold.
local function register_names(description)
  local files, file, number = {}, {}, 0
  for _, name in ipairs(description.registers) do
    local restart = (description.numbering or {})[name]
    if restart and restart.number then
      file, number = {}, restart.number
    end
    files[name], file[number], number = file, name, number + 1
  end
  local names = {}
  for _, class in ipairs(description.classes) do
    names[class.name] = files[class.order[1]]
  end
  return names
end

-- A line for each form and round. A number stands for a label at that distance.
local function every_form(description)
  local instructions, names, lines = description.instructions, register_names(description), {}
  for _, form in ipairs(instructions.forms) do
    for round = 1, form.word and 4 or 0 do
      local operands = {}
      for position, name in ipairs(form.fields) do
        local field = instructions.fields[name]
        local values = samples(field, position)
        local value = values[(round - 1) % #values + 1]
        operands[position] = field.class and assert(names[field.class][value], name) or value
        if #field.pieces == 0 then goto skip end
      end
      lines[#lines + 1] = form.name .. " " .. table.concat(operands, ", ")
      ::skip::
    end
  end
  return lines
end

local function code_of(target, object)
  -- The assembler leaves some distances to the linker.
  local linked, code = toolchain.temporary(), toolchain.temporary ".bin"
  toolchain.run { toolchain.tool(target, "ld"), "-ef", "--no-relax", object, "-o", linked }
  toolchain.run { toolchain.tool(target, "objcopy"), "-Obinary", "-j.text", linked, code }
  return toolchain.read(code)
end

local function fresh_description(target)
  local module = "ldag.targets." .. target
  local loaded = package.loaded[module]
  package.loaded[module] = nil
  local description = require(module)
  package.loaded[module] = loaded
  return description
end

for _, target in ipairs(toolchain.all_target_names) do
  local description = fresh_description(target)
  local instructions = description.instructions
  describe("the description of " .. target, function()
    if not description.native then
      it("encodes every machine instruction as GNU as does", function()
        local lines = every_form(description)
        instructions.routines.enter.text = table.concat(lines, "\n")
        local backend = assert(require("ldag").new { target = target })
        backend.native:add_target(require("ldag.target").compile(description))
        local module = assert(backend:parse "define void @f() {\n  unreachable\n}")
        local listing, assembled = assert(module:assembly()), toolchain.temporary ".o"
        toolchain.run { toolchain.tool(target, "as"), toolchain.file(".s", listing), "-o", assembled }
        local ours, theirs =
          code_of(target, toolchain.file(".o", assert(module:object()))), code_of(target, assembled)

        local wrong, offset = {}, 1
        for _, line in ipairs(lines) do
          local last = offset + instructions.routines[line:match "%S+"].bytes - 1
          if ours:sub(offset, last) ~= theirs:sub(offset, last) then wrong[#wrong + 1] = line end
          offset = last + 1
        end
        assert.is_true(#lines > 400 and #theirs >= offset - 1)
        assert.same({}, { table.unpack(wrong, 1, math.min(#wrong, 12)) })
      end)
    end

    it("gives a meaning to every pure instruction on integers", function()
      local missing, integer = {}, description.classes[1].name
      for _, entry in ipairs(instructions) do
        local needs = entry.result == integer
          and not (entry.reads or entry.writes or entry.effect or entry.pinned)
        for _, operand in ipairs(entry.operands) do
          needs = needs
            and (operand.kind == "immediate" or operand.class == integer and not operand.frame)
        end
        if needs and not (entry.meaning or entry.opaque or description.native) then
          table.insert(missing, entry.name)
        end
      end
      assert.same({}, missing)
    end)
  end)
end
