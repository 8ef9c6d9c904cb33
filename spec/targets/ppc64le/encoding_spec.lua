local fields = require "ldag.targets.ppc64le.fields"
local target = require "ldag.targets.ppc64le"
local toolchain = require "spec.support.toolchain"

-- Values that put a one and a zero in every bit of the field, and differ between fields.
local function samples(name, position)
  local field = fields[name]
  if name == "FXM" then return { 1, 128, 16, 4 } end
  if name == "BO" then return { 4, 12, 4, 12 } end
  if field.class then
    local count = field.high and 64 or field.mask + 1
    return { position, count - position, (21 + position) % count, (42 + position) % count }
  end
  local middle = field.maximum // 3
  return {
    field.minimum,
    field.maximum,
    middle - middle % (field.multiple or 1),
    field.multiple or 1,
  }
end

local function instance(entry, round)
  local word, text = entry.word, entry.mnemonic
  for position, name in ipairs(entry.fields) do
    local field, value = fields[name], samples(name, position)[round]
    word = word | (value & field.mask) << field.shift
    if field.high then word = word | (value >> 5 & 1) << field.high end
    local format = ({ base = "(%d)", relative = ", .%+d" })[field.style]
    text = text .. (format or position > 1 and ", %d" or " %d"):format(value)
  end
  return { word = word, text = text }
end

describe("the ppc64le instruction table", function()
  it("encodes every instruction as GNU as does", function()
    local cases, lines = {}, {}
    for _, list in ipairs { target.instructions, target.internal_instructions } do
      for _, entry in ipairs(list) do
        for round = 1, entry.word and 4 or 0 do
          cases[#cases + 1] = instance(entry, round)
          lines[#cases] = cases[#cases].text .. "\n"
        end
      end
    end
    local object, code = toolchain.temporary ".o", toolchain.temporary ".bin"
    local source = toolchain.file(".s", table.concat(lines))
    toolchain.run { toolchain.tool("ppc64le", "as"), "-mpower9", source, "-o", object }
    toolchain.run { toolchain.tool("ppc64le", "objcopy"), "-Obinary", "-j.text", object, code }

    local bytes, wrong = toolchain.read(code), {}
    assert.equal(4 * #cases, #bytes)
    for index, case in ipairs(cases) do
      if string.unpack("<I4", bytes, 4 * index - 3) ~= case.word then
        table.insert(wrong, case.text)
      end
    end
    assert.same({}, wrong)
  end)

  it("gives a meaning to every pure instruction on integers", function()
    local missing = {}
    for _, entry in ipairs(target.instructions) do
      local pure = entry.result
        and not (entry.reads or entry.writes or entry.effect or entry.pinned)
      local classes = { [entry.result or ""] = true }
      for _, operand in ipairs(entry.operands) do
        classes[operand.frame and "symbol" or operand.class or operand.kind] = true
      end
      if pure and not (classes.float or classes.vector or classes.symbol or entry.meaning) then
        table.insert(missing, entry.name)
      end
    end
    assert.same({}, missing)
  end)
end)
