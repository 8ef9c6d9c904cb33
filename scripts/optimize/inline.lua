-- Which calls are inlined. Sizes count about one for each instruction.
--
-- Growth has a bound: no rule here lets inlining add more than 20,000 to one function, or put a callee
-- of over 30 inside more than 8 others.
phase "inline"

define "has_room(f, most)" [[ growth + size(f) <= most ]]

-- What inlining adds to the code, if the callee stays too.
define "price(c, f)" [[ size(f) - saving(c) ]]

-- A function has no size if it is only declared, or if another definition may take its place.
define "has_certain_body(f)" [[ size(f) >= 0 ]]

-- Beside the host's call into the code, one more costs nothing, and it gives a debugger a true frame.
define "may_matter(c, f)" [[ not jit_entry or f.internal or c.inline_hint or loop_depth(c) > 0 ]]

-- A large frame would be held through all of the caller, and all its recursion.
define "is_suited(f)" [[
  has_certain_body(f) and not f.recursive and frame_size(f) <= 1024
  and (size(f) <= 30 or nesting(f) < 8)
]]

rule "inline-always" [[
  c:call(@f, ...) when c.always_inline and has_certain_body(f) and has_room(f, 20000) => inline(c)
]]

-- The code only shrinks.
rule "inline-tiny" [[
  c:call(@f, ...) when is_suited(f) and size(f) <= 30 and price(c, f) <= 1 and has_room(f, 20000)
  when may_matter(c, f)
  => inline(c)
]]

rule "inline-small" [[
  c:call(@f, ...)
  when is_suited(f) and not c.cold and not optimize_size and size(f) <= 400 and has_room(f, 5000)
  when price(c, f) <= (c.inline_hint and 40 or 20) + 45 * min(loop_depth(c), 2) and may_matter(c, f)
  => inline(c)
]]

-- The callee goes, so the code does not grow.
rule "inline-only-call" [[
  c:call(@f, ...)
  when f.internal and references(f) == 1 and is_suited(f) and not c.cold
  when size(f) <= 2000 and has_room(f, 5000)
  => inline(c)
]]
