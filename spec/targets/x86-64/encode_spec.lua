local assemble = require "ldag.targets.x86-64.assemble"
local toolchain = require "spec.support.toolchain"

-- intrinsics_spec.lua runs the others, from an object and from a listing.
local forms = {}
for _, form in ipairs(require "ldag.targets.x86-64.forms") do
  forms[#forms + 1] = not table.concat(form.operands, " "):find "/x" and form or nil
end

describe("the x86-64 encoder", function()
  local listing, bytes, object

  setup(function()
    local program, output = toolchain.temporary(), toolchain.temporary ".bin"
    toolchain.run {
      { "gcc", "-I.", "-I" .. toolchain.build, "-o", program },
      { "spec/targets/x86-64/encode_every_form.c", "targets/x86-64/encode.c" },
      { "core/support/arena.c", "core/support/buffer.c", "core/support/context.c" },
    }
    local steps = {}
    for index, form in ipairs(forms) do
      steps[index] = string.pack(
        "Bc63",
        table.concat(form.operands, " "):find "%f[%w]m%f[^%w/]" and 1 or 0,
        assemble.encoding(form)
      )
    end
    listing = toolchain.run { program, output, toolchain.file(".bin", table.concat(steps)) }
    bytes, object = toolchain.read(output), toolchain.temporary ".o"
    toolchain.run { toolchain.tool("x86-64", "as"), toolchain.file(".s", listing), "-o", object }
  end)

  it("is tried on every mnemonic of the table", function()
    for _, form in ipairs(forms) do
      local name = form.listed or form.mnemonic:gsub("?", "ge")
      assert(
        listing:find("\t" .. name .. "\t", 1, true) or listing:find("\t" .. name .. "\n", 1, true),
        name
      )
    end
  end)

  it("makes the bytes that GNU as makes of its listing", function()
    local text = toolchain.temporary ".bin"
    toolchain.run { toolchain.tool("x86-64", "objcopy"), "-Obinary", "-j.text", object, text }
    local expected, same = toolchain.read(text), 0
    if expected == bytes then return end
    while bytes:byte(same + 1) == expected:byte(same + 1) do
      same = same + 1
    end
    local disassembly = toolchain.run {
      { toolchain.tool("x86-64", "objdump"), "-d", object },
      { "--start-address=" .. math.max(same - 200, 0), "--stop-address=" .. same + 15 },
    }
    error(("the byte at %x is %02x:\n%s"):format(same, bytes:byte(same + 1) or 0, disassembly))
  end)

  it("makes the relocations that GNU as makes", function()
    local ours, theirs = {}, {}
    for offset, kind, addend in listing:gmatch "# relocation (%d+) (%d+) (%S+)" do
      ours[#ours + 1] = { tonumber(offset), tonumber(kind), tonumber(addend) }
    end
    local listed = toolchain.run { toolchain.tool("x86-64", "readelf"), "-rW", object }
    for offset, kind, addend in listed:gmatch "\n(%x+) +%x+(%x%x) R_X86[^\n]* %- (%x+)" do
      theirs[#theirs + 1] = { tonumber(offset, 16), tonumber(kind, 16), -tonumber(addend, 16) }
    end
    table.sort(theirs, function(a, b)
      return a[1] < b[1]
    end)
    assert.is_true(#ours > 300)
    assert.same(theirs, ours)
  end)
end)
