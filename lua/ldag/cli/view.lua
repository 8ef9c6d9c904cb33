-- `ldag view`: one function's graph after a step, through Graphviz.

local dot = require "ldag.dot"
local failure = require "ldag.cli.failure"
local files = require "ldag.files"
local session = require "ldag.cli.session"

local check = failure.check
local most_nodes_to_render = 3000
local formats = { svg = true, png = true, pdf = true }

---@param module ldag.Module
---@param wanted? string
---@return string
local function choose_function(module, wanted)
  local names = {}
  check(module:visit("read", function(graph)
    names[#names + 1] = graph.name
  end))
  for _, name in ipairs(names) do
    if name == wanted or not wanted and #names == 1 then return name end
  end
  local shown = table.concat(names, ", ", 1, math.min(#names, 20))
    .. (#names > 20 and ", ..." or "")
  local problem = wanted and ("no function @%s is defined"):format(wanted) or "--function is needed"
  error(failure.new(("ldag view: %s; the module has: %s"):format(problem, shown)))
end

---@param module ldag.Module
---@param step ldag.Step
---@param name string
---@param visitor fun(graph: ldag.Graph)
local function visit_one(module, step, name, visitor)
  check(module:visit(step, function(graph)
    if graph.name == name then visitor(graph) end
  end))
end

---@param node ldag.Node
---@return string its operation and flags
local function heading(node)
  return node:describe(1):match "^[^(]*"
end

---Nodes are numbered in the order in which they are made, and the same way in every run. So a run
---up to the step before tells which nodes this step's rules made or changed.
---@param options table
---@param step ldag.Step
---@return string text, integer nodes
local function draw(options, step)
  local backend = session.backend(options, { trace = false })
  local module = session.module(options, backend, options.input)
  local name = choose_function(module, options["function"])

  local before, previous_step, steps = {}, step, require("ldag.module").steps_of(backend)
  for index = 2, #steps do
    if steps[index] == step then previous_step = steps[index - 1] end
  end
  visit_one(module, previous_step, name, function(graph)
    for _, node in ipairs(graph:nodes()) do
      before[node.id] = heading(node)
    end
  end)

  local text, count, maker, first_ids = "", 0, {}, {}
  backend:observe {
    before_firing = function(graph)
      table.insert(first_ids, graph.next_id)
    end,
    after_firing = function(graph, rule, result)
      local first_id = table.remove(first_ids)
      if graph.name ~= name or not result then return end
      for id = first_id, graph.next_id - 1 do
        maker[id] = maker[id] or rule
      end
      if before[result.id] and before[result.id] ~= heading(result) then maker[result.id] = rule end
    end,
  }
  local is_script = backend:passes(step)[1].kind == "script"
  visit_one(module, step, name, function(graph)
    count = #graph:nodes()
    text = dot(graph, ("@%s after %s"):format(name, step), function(node)
      return before[node.id] ~= heading(node) and (maker[node.id] or is_script and step) or nil
    end)
  end)
  session.report(options, backend)
  return text, count
end

---@param text string
---@param format string
---@return string
local function render(text, format)
  local source <close> = check(files.scratch ".dot")
  check(files.write(source.path, text))
  local command = "command -v dot >/dev/null || exit 127; dot -T%s %s"
  local pipe = check(io.popen(files.confined(command:format(format, files.quote(source.path)))))
  local picture = pipe:read "a"
  local succeeded, _, status = pipe:close()
  if status == 127 then
    failure.raise "ldag view: drawing needs Graphviz (apt install graphviz); -o OUT.dot does not"
  end
  check(succeeded, "ldag view: Graphviz's dot failed")
  return picture
end

---@param options table
return function(options)
  local format = (options.output or ""):match "%.(%w+)$"
  if format and not formats[format] and format ~= "dot" and format ~= "gv" then
    failure.raise(("%s: the name must end in .svg, .png, .pdf or .dot"):format(options.output))
  end
  local text, count = draw(options, options.after or "early")
  if formats[format] and count > most_nodes_to_render then
    local refusal =
      "ldag view: the function has %d nodes, and at most %d are drawn; -o OUT.dot has no limit"
    failure.raise(refusal:format(count, most_nodes_to_render))
  end
  session.write(options.output, formats[format] and render(text, format) or text)
end
