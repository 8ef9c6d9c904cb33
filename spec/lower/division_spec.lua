local toolchain = require "spec.support.toolchain"

local function divisors(width)
  local top = 1 << width - 1
  local list =
    { 641, 1000, 86400, 1000000007, top, top - 1, top + 1, top // 3, -2, -3, -7, -8, -10 }
  for divisor = 1, 30 do
    list[#list + 1] = divisor
  end
  math.randomseed(width)
  for shift = 5, width - 1, 3 do
    list[#list + 1] = (1 << shift) + math.random(-1, 1)
    list[#list + 1] = (1 << shift) + (math.random(0) & (1 << shift) - 1)
  end
  return list
end

-- Each function masks its dividend, which brings in the rules for known zeros.
local function division_function(name, op, width, divisor, mask)
  if width == 32 then
    divisor, mask = divisor & 0xffffffff, mask & 0xffffffff
  end
  return (
    ([[
    define i64 @$name(i64 %input) {
      %wide = zext i64 %input to i128
      %narrow = trunc i128 %wide to $type
      %x = and $type %narrow, $mask
      %result = $op $type %x, $divisor
      %extended = zext $type %result to i128
      %output = trunc i128 %extended to i64
      ret i64 %output
    }
  ]]):gsub(
      "%$(%a+)",
      { name = name, op = op, type = "i" .. width, divisor = divisor, mask = mask }
    )
  )
end

local kinds = { "udiv", "urem", "sdiv", "srem", "udiv exact", "sdiv exact" }

-- The driver divides by variables, and tries dividends on both sides of multiples.
local driver_text = [[
  #include <stdint.h>
  #include <stdio.h>
  typedef uint64_t word;
  word %s;
  struct row { word (*function)(word), divisor, mask; int kind, width; } rows[] = {%s};
  static word low(word x, int width) { return x << (64 - width) >> (64 - width); }
  static int64_t signed_low(word x, int width) { return (int64_t)(x << (64 - width)) >> (64 - width); }
  static int agrees(const struct row *row, word input) {
    word x = low(input & row->mask, row->width), d = low(row->divisor, row->width);
    int64_t sx = signed_low(x, row->width), sd = signed_low(d, row->width);
    word results[] = {x / d, x %% d, sx / sd, sx %% sd, x / d, sx / sd};
    if ((row->kind == 4 && results[1]) || (row->kind == 5 && results[3])) return 1;
    return row->function(input) == low(results[row->kind], row->width);
  }
  int main(void) {
    word random = 1;
    for (int i = 0; i < sizeof rows / sizeof *rows; i++) {
      struct row *row = &rows[i];
      word d = low(row->divisor, row->width), all = low(row->mask, row->width), half = all / 2;
      int wrong = 0;
      for (int trial = 0; trial < 40; trial++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        word near = trial == 0 ? all : trial < 3 ? half + trial - 1 : low(random, row->width) >> trial %% 8 * 4;
        for (int offset = -1; offset <= 1; offset++)
          wrong += !agrees(row, near + offset) + !agrees(row, near / d * d + offset) +
                   !agrees(row, -(near / d * d) + offset);
      }
      if (wrong) printf("kind %%d, i%%d, divisor %%lu, mask %%lx\n", row->kind, row->width, d, all);
    }
    printf("done");
  }
]]

describe("division by a constant", function()
  local functions, names, rows = {}, {}, {}
  for _, width in ipairs { 32, 64 } do
    for _, divisor in ipairs(divisors(width)) do
      for kind, op in ipairs(kinds) do
        for _, mask in ipairs { -1, (1 << math.random(4, width - 1)) - 1 } do
          local name = "f" .. #names
          table.insert(functions, division_function(name, op, width, divisor, mask))
          table.insert(names, name .. "(word)")
          table.insert(
            rows,
            ("{%s, 0x%x, 0x%x, %d, %d}"):format(name, divisor, mask, kind - 1, width)
          )
        end
      end
    end
  end
  local ir = table.concat(functions)
  local driver = driver_text:format(table.concat(names, ", "), table.concat(rows, ",\n"))

  for _, target in ipairs(toolchain.all_target_names) do
    it("gives what the divide instruction gives on " .. target, function()
      assert.are.equal("done", toolchain.run_ir(target, ir, driver))
    end)

    it("leaves no divide instruction on " .. target, function()
      local words = { "compile", toolchain.file(".ll", ir), "--target", target, "-S", "-o", "-" }
      assert.is_nil(toolchain.output(toolchain.ldag(words)):match "%si?div%l*%s[^\n]*")
    end)
  end
end)

describe("a remainder beside its quotient", function()
  local module_of = require("ldag.spec").module

  for order, expression in pairs {
    after = "store(udiv{exact}(x<i32>, y), p); urem(x, y)",
    before = "r:urem(x<i32>, y); store(udiv{exact}(x, y), p); r",
  } do
    it("takes no division of its own, if it comes " .. order, function()
      local module = module_of(expression, { target = "x86-64" })
      local late = assert(module:dump "late")
      assert.equal(1, select(2, late:gsub("u[dr][ie][vm]<", "")), late)
      assert.equal(2, assert(module:jit()).f(17, 5, require("ldag").buffer(4)))
    end)
  end
end)
