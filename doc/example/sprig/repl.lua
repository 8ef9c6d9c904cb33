-- Each entry of the REPL is a module that joins one running program.

local ldag = require "ldag"
local sprig = require "sprig"

local formats = { int = "%ld", float = "%g", string = "%s" }

---Builds the code that prints a value.
---@param compiler sprig.Compiler
---@param item sprig.Item
local function show(compiler, item)
  local f, type_ = compiler.f, item.type
  if type_.fields then
    for index, name in ipairs(type_.fields) do
      compiler:printf(index == 1 and type_.name .. "(" or ", ")
      show(
        compiler,
        { type = type_.fields[name], address = f:field(type_.layout, item.address, name) }
      )
    end
    compiler:printf ")"
  elseif type_.element then
    compiler:printf(type_.name)
  elseif formats[type_.name] then
    compiler:printf(formats[type_.name], compiler:read(item))
  else
    local module = compiler.module
    compiler:printf(
      "%s",
      f:select(compiler:read(item), module:string "true", module:string "false")
    )
  end
end

---Builds a function that runs the entry's statements. Its variables are globals, and so outlast it.
---@param compiler sprig.Compiler
---@param name string
---@param nodes sprig.Node[]
local function build_entry(compiler, name, nodes)
  local statements = compiler:declare(nodes)
  compiler.f, compiler.result = compiler.module:func(name), nil
  for _, node in ipairs(statements) do
    compiler:locate(node)
    if node.tag == "ref" or node.tag == "return" then
      error { position = node.position, message = node.tag .. " belongs in a function" }
    elseif node.tag == "var" then
      compiler:require_new_name(node)
      local item = compiler:item(node[2])
      compiler:write(compiler:new_global(node[1], item.type), compiler:read(item))
    elseif node.tag == "show" then
      local item = compiler:evaluate(node[1])
      if item then
        show(compiler, item)
        compiler:printf "\n"
      end
    else
      compiler:statement(node)
    end
  end
  if not compiler.f:ended() then compiler.f:ret() end
end

---Gives a function that runs an entry, or else gives `nil` and a message and changes nothing.
---@param backend ldag.Backend
---@return fun(source: string): boolean?, string?
return function(backend)
  local program, count = ldag.program(), 0
  local names = { types = {}, functions = {}, scope = {} }
  return function(source)
    count = count + 1
    local name = "entry " .. count
    local compiler, problem = sprig.build(backend, source, name, names, function(compiler, nodes)
      build_entry(compiler, name, nodes)
    end)
    if not compiler then return nil, problem end
    local joined, complaint = compiler.module:jit { into = program }
    if not joined then return nil, complaint end
    for kind, known in pairs(names) do
      for key, value in pairs(compiler[kind]) do
        known[key] = value
      end
    end
    program[name]()
    return true
  end
end
