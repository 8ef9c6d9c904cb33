-- Seeded C programs that are hard on a register allocator: more live variables than registers, of
-- every class, that are permuted, passed to calls and fed to instructions with fixed operands, in a
-- web of loops, `goto`s, switches and computed jumps. Each prints a checksum per function.

local kinds = {
  { prefix = "w", type = "uint64_t" },
  { prefix = "h", type = "uint32_t" },
  { prefix = "d", type = "double" },
  { prefix = "b", type = "_Bool" },
}

local prelude = [[
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define APART __attribute__((noinline))
static volatile uint64_t sink;
static uint64_t table[16];
APART uint64_t mix(uint64_t a, uint64_t b, uint32_t c, uint64_t d, uint32_t e, uint64_t f,
                   uint64_t g, uint32_t h, uint64_t i) {
  sink = a;
  return a * 3 + b * 5 + c * 7 + d * 11 + e * 13 + f * 17 + g * 19 + h * 23 + i * 29;
}
APART double blend(double a, uint64_t b, double c) { sink = b; return a / 2 - c / 4 + (b & 255); }
APART __attribute__((cold)) void rarely(uint64_t a) { sink = table[a & 15] += a; }
static uint64_t bits(double a) { uint64_t b; memcpy(&b, &a, 8); return b; }
]]

-- In these, `$w` is any variable of that kind, `$n` a small number and `$k` a wide one.
local simple = {
  "$w += $w;",
  "$w = $w - $w;",
  "$w = $w * $w + $k;",
  "$w ^= $w >> ($h & 63);",
  "$w += $w / ($w | 1);",
  "$w = $k;",
  "$w += (unsigned __int128)$w * $w >> 64;",
  "$w += table[$h & 15];",
  "table[$w & 15] ^= $w;",
  "$w = $b ? $w : $w;",
  "$w += $h;",
  "$h += $h % ($h | 1);",
  "$h = ($h << ($w & 31)) + $h;",
  "$h ^= $w >> $n;",
  "$h = $h + $n;",
  "$h += $b;",
  "$d = $d / 2 + $d / 4;",
  "$d = $d * 0.75 + ($h & 1023);",
  "$d = $b ? $d : 1.5;",
  "$b = $w < $w;",
  "$b = $d < $d;",
  "$b = $b ^ ($h > $h);",
  "if (__builtin_expect(($w & 7) == 0, 0)) rarely($w);",
}
local calls = {
  "$w = mix($w, $w, $h, $w, $h, $k, $w, $h, $w);",
  "$d = blend($d, $w, $d);",
  "$w ^= (sink & 0 ? 0 : mix)($w, 1, 2, $w, 3, 4, 5, 6, 7);",
}

local function make_function(name, random)
  local lines, counts, labels = {}, {}, random(2, 9)
  local most = ({ 4, 10, 18, 36 })[random(4)]
  for _, kind in ipairs(kinds) do
    counts[kind.prefix] = random(2, kind.prefix == "b" and 10 or most)
  end
  local calling, computed = random(0, 2) * 0.06, random(3) == 1

  local function add(template)
    lines[#lines + 1] = template:gsub("%$(%a)", function(letter)
      if letter == "n" then return random(1, 30) end
      if letter == "k" then return ("0x%xull"):format(random(0) >> random(0, 60)) end
      if letter == "L" then return "L" .. random(labels) end
      return letter .. random(counts[letter])
    end)
  end

  local function rotate()
    local kind = kinds[random(#kinds)]
    local first = random(counts[kind.prefix] - 1)
    local last = random(first + 1, counts[kind.prefix])
    add(("{ %s kept = %s%d;"):format(kind.type, kind.prefix, first))
    for index = first, last - 1 do
      add(("%s%d = %s%d;"):format(kind.prefix, index, kind.prefix, index + 1))
    end
    add(("%s%d = kept; }"):format(kind.prefix, last))
  end

  local function statements(depth)
    for _ = 1, random(1, 7) do
      local choice = random()
      if choice < calling then
        add(calls[random(#calls)])
      elseif choice < 0.75 or depth == 2 then
        add(simple[random(#simple)])
      elseif choice < 0.85 then
        rotate()
      else
        add(choice < 0.93 and "if ($h & 4) {" or "for (uint32_t i = $h & 3; i < 5; i++) {")
        statements(depth + 1)
        add "}"
      end
    end
  end

  local function each_variable(format)
    for _, kind in ipairs(kinds) do
      for index = 1, counts[kind.prefix] do
        add(format(kind, kind.prefix .. index))
      end
    end
  end

  add(("APART uint64_t %s(uint64_t seed, int fuel) {"):format(name))
  each_variable(function(kind, variable)
    return ("%s %s = (seed = seed * $k + 77) >> $n & %s;"):format(
      kind.type,
      variable,
      kind.prefix == "b" and "1" or "0xffffffffffff"
    )
  end)
  if computed then add "static void *const places[] = { &&$L, &&$L, &&$L, &&$L };" end
  for label = 1, labels do
    add(("L%d: if (--fuel < 0) goto done;"):format(label))
    statements(0)
    local exits = {
      "",
      "if (($w ^ fuel) & 2) goto $L;",
      "if ($b) goto $L;",
      "switch (($h + fuel) & 7) { case 0: case 5: goto $L; case 1: goto $L; case 2: $w++;"
        .. " case 3: goto $L; case 4: $h--; goto $L; }",
      computed and "if (fuel & 1) goto *places[$h & 3];" or nil,
    }
    add(exits[label == 1 and #exits or random(#exits)])
  end
  add "goto $L; done:"
  each_variable(function(kind, variable)
    return ("seed = seed * 31 + %s(%s);"):format(kind.prefix == "d" and "bits" or "", variable)
  end)
  add "return seed; }"
  return table.concat(lines, "\n")
end

return function(seed, function_count)
  math.randomseed(seed)
  local parts, main = { prelude }, {}
  for index = 1, function_count do
    parts[#parts + 1] = make_function("tangle" .. index, math.random)
    main[index] = ('printf("%%d %%lx\\n", %d, tangle%d(%d, 200));'):format(index, index, seed)
  end
  return ("%s\nint main(void) {\n%s\n}\n"):format(
    table.concat(parts, "\n"),
    table.concat(main, "\n")
  )
end
