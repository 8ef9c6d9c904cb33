-- Runs small functions as machine code, and in the interpreter as they were read.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local driver = [[
  #include <stdio.h>
  extern long (*const cases[])(long, long);
  static const long inputs[][2] = {%s};
  int main(void) {
    for (int index = 0; cases[index]; index++)
      for (int i = 0; i < sizeof inputs / sizeof *inputs; i++)
        printf("%%ld\n", cases[index](inputs[i][0], inputs[i][1]));
  }]]

local function module_of(bodies, prelude)
  local parts, names = { prelude }, {}
  for index, body in ipairs(bodies) do
    local text = "define i64 @case%d(i64 %%a, i64 %%b) {\n%s\nret i64 %%r\n}"
    table.insert(parts, text:format(index, (body:gsub("; ", "\n"))))
    names[index] = "ptr @case" .. index
  end
  local list = "@cases = constant [%d x ptr] [%s, ptr null]"
  table.insert(parts, list:format(#bodies + 1, table.concat(names, ", ")))
  return table.concat(parts, "\n")
end

-- A body makes the i64 %r from the i64s %a and %b; "; " ends a line. `inputs` lists pairs of those.
-- Options: `targets`, `prelude` (more IR) and `flags` (a list of lists of the command's options).
-- Describes the first result that differs, or gives nil. Poison agrees with anything, but every
-- body must have an input without it.
return function(bodies, inputs, options)
  options = options or {}
  local ir, literals, expected = module_of(bodies, options.prelude or ""), {}, {}
  local run <close> = assert(ldag.new():parse(ir, "cases.ll")):interpreter { after = "read" }
  for index, body in ipairs(bodies) do
    local is_defined = false
    for _, input in ipairs(inputs) do
      table.insert(expected, (assert(run:call("case" .. index, input[1], input[2]))))
      is_defined = is_defined or expected[#expected] ~= ldag.poison
    end
    assert(is_defined, "always poison: " .. body)
  end
  for index, input in ipairs(inputs) do
    literals[index] = ("{%#xul, %#xul}"):format(input[1], input[2])
  end
  local main = driver:format(table.concat(literals, ", "))
  for _, target in ipairs(options.targets or toolchain.target_names) do
    for _, flags in ipairs(options.flags or { {} }) do
      local next_line = toolchain.run_ir(target, ir, main, flags):gmatch "[^\n]+"
      for number, value in ipairs(expected) do
        local actual = math.tointeger(next_line())
        if value ~= ldag.poison and value ~= actual then
          local body, input =
            bodies[(number - 1) // #inputs + 1], literals[(number - 1) % #inputs + 1]
          local text = "%s %s: %#x for %#x, from %s in\n%s"
          return text:format(target, table.concat(flags, " "), actual, value, input, body)
        end
      end
    end
  end
end
