-- Functions of about `size` instructions, in the shapes that make a compiler quadratic.

local function define(signature, first, count, step, last)
  local lines = { ("declare i32 @other(i32)\ndefine %s {\nentry:\n%s"):format(signature, first) }
  for index = 1, count do
    lines[index + 1] = step(index)
  end
  lines[count + 2] = last .. "\n}\n"
  return table.concat(lines, "\n")
end

-- Fills `#` with the index, `<` with the one before it, and `?` with `extra`.
local function fill(text, index, extra)
  return (text:gsub("[#<?]", { ["#"] = index, ["<"] = index - 1, ["?"] = extra }))
end

local function chain(size)
  local steps = { "add i32 %v<, %b", "mul i32 %v<, ?", "xor i32 %v<, %a", "lshr i32 %v<, 1" }
  return define("i32 @f(i32 %a, i32 %b)", "%v0 = add i32 %a, %b", size, function(index)
    return fill("%v# = " .. steps[index % #steps + 1], index, index | 1)
  end, fill("ret i32 %v#", size))
end

local function accesses(size)
  local step = "%p# = getelementptr i8, ptr %from, i64 #\n%v# = load i8, ptr %p#\n"
    .. "%q# = getelementptr i8, ptr %to, i64 #\nstore i8 %v#, ptr %q#"
  return define("void @f(ptr noalias %to, ptr noalias %from)", "", size // 4, function(index)
    return fill(step, index)
  end, "ret void")
end

local function diamonds(size)
  local step = "%c# = icmp ult i32 %v<, #\nbr i1 %c#, label %yes#, label %no#\n"
    .. "yes#:\n%y# = call i32 @other(i32 %v<)\nbr label %join#\n"
    .. "no#:\n%n# = add i32 %v<, %b\nbr label %join#\n"
    .. "join#:\n%v# = phi i32 [ %y#, %yes# ], [ %n#, %no# ]"
  return define("i32 @f(i32 %v0, i32 %b)", "", size // 7, function(index)
    return fill(step, index)
  end, fill("ret i32 %v#", size // 7))
end

local function switch(size)
  local count, cases, inputs = size // 3, {}, {}
  for index = 1, count do
    -- Dense runs with gaps between them.
    cases[index] = fill("i32 ?, label %case#", index, index + index // 16 * 1000)
    inputs[index] = fill("[ %v#, %case# ]", index)
  end
  local first = ("switch i32 %%a, label %%done [\n%s ]"):format(table.concat(cases, "\n"))
  local last = "done:\n%result = phi i32 [ 0, %entry ], " .. table.concat(inputs, ", ")
  return define("i32 @f(i32 %a, i32 %b)", first, count, function(index)
    return fill("case#:\n%v# = xor i32 %b, #\nbr label %done", index)
  end, last .. "\nret i32 %result")
end

local function logic(size)
  local operations = { "and", "or", "xor" }
  local step = "%w# = lshr i64 %a, ?\n%x# = add i64 %w#, #\n%t# = trunc i64 %x# to i1\n%v# = "
  return define("i64 @f(i64 %a)", "%v0 = trunc i64 %a to i1", size // 4, function(index)
    local text = step .. operations[index % #operations + 1] .. " i1 %v<, %t#"
    return fill(text:gsub("lshr i64 %%a", index > 1 and "lshr i64 %%x<" or "%0"), index, index % 7)
  end, fill("%result = zext i1 %v# to i64\nret i64 %result", size // 4))
end

return {
  { name = "One dependency chain", make = chain },
  { name = "A block of loads and stores", make = accesses },
  { name = "Diamonds with calls", make = diamonds },
  { name = "One `switch`", make = switch },
  { name = "Logic under a cast", make = logic },
}
