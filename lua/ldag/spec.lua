-- Assertions for busted: `combines`, `fires`, `emits`, `proved` and `refines`. Requiring this module
-- adds them.

local luassert = require "luassert"

local explain = require "ldag.explain"
local keys = require "ldag.keys"
local ldag = require "ldag"
local listing = require "ldag.listing"
local shape = require "ldag.spec.shape"
local subjects = require "ldag.spec.subject"

---Each check gives its verdict, and a function that says what it saw.
---@alias ldag.spec.Check fun(...): boolean, fun(): string

---@param heading string
---@param lines string[]
---@return string
local function section(heading, lines)
  local shown = table.move(lines, 1, math.min(#lines, 40), 1, {})
  if #lines > #shown then shown[#shown + 1] = ("and %d more"):format(#lines - #shown) end
  local body = #shown > 0 and table.concat(shown, "\n") or "none"
  return ("\n%s:\n  %s"):format(heading, (body:gsub("\n+$", ""):gsub("\n", "\n  ")))
end

---@param subject ldag.spec.Subject
---@return string
local function firings_section(subject)
  local lines = {}
  for index, firing in ipairs(subject.firings) do
    lines[index] = firing.line
  end
  return section("Firings", lines)
end

---The nearest miss of each of these rules; by default, of those in the user's scripts.
---@param subject ldag.spec.Subject
---@param names? string[]
---@return string
local function misses_section(subject, names)
  local lines = {}
  for _, name in ipairs(names or subject:own_rules()) do
    local fresh = subject:again()
    local report = assert(explain.run(fresh.module, name, subject.options.only))
    if report.misses[1] then
      lines[#lines + 1] = ("%s: %s"):format(name, explain.describe(report.misses[1]))
    elseif names and report.fired == 0 then
      lines[#lines + 1] = ("%s: %s"):format(name, explain.why_never_tried(report))
    end
  end
  return #lines > 0 and section("Nearest miss", lines) or ""
end

---What a function returns, and its other effects.
---@param graph ldag.Graph
---@return ldag.Node[]
local function outcomes(graph)
  local nodes = {}
  for _, node in ipairs(graph:nodes()) do
    if node.op == "ret" or node.op == "abi_return" then
      table.move(node, 1, #node, #nodes + 1, nodes)
    elseif node.effect and not node.reads and node.op ~= "jump" then
      nodes[#nodes + 1] = node
    end
  end
  return nodes
end

---A name that the input gave to a parameter means that parameter, as long as there are any.
---@param captures? ldag.Captures
---@param parameters table<string, integer>
---@param graph ldag.Graph
---@return boolean
local function keeps_names(captures, parameters, graph)
  if not captures then return false end
  if not graph.early then return true end
  for name, index in pairs(parameters) do
    local node = captures[name]
    if type(node) == "userdata" and not (node.op == "parameter" and node.index == index) then
      return false
    end
  end
  return true
end

---The functions of printed IR, with values and blocks numbered as they appear.
---@param subject ldag.spec.Subject
---@return string
local function canonical_ir(subject)
  local bodies = {}
  for body in assert(subject.module:combine()):gmatch "\ndefine [^\n]*(\n.-\n)}" do
    local numbers, count = {}, 0
    bodies[#bodies + 1] = body:gsub("\n([%w.]+):", "\n%%%1:"):gsub("%%[%w.]+", function(name)
      if not numbers[name] then
        numbers[name], count = "%" .. count, count + 1
      end
      return numbers[name]
    end)
  end
  return table.concat(bodies)
end

---The expression is read as an input of its own, after the declarations of the subject's parameters.
---@param subject ldag.spec.Subject
---@param expected string
---@return boolean matches, string[] made
local function compare_exactly(subject, expected)
  local names, declarations, made, shapes = {}, {}, {}, {}
  subject:visit("read", function(graph)
    for name, index in pairs(subject:parameters(graph.name)) do
      names[index] = name
    end
    for _, node in ipairs(graph:nodes()) do
      if node.op == "parameter" then
        local spelled = node.type:match "^<(.*)>$" or node.type
        declarations[node.index + 1] = ("%s<%s>; "):format(names[node.index], spelled)
      end
    end
  end)
  local with_alignments = expected:find "%f[%w]align%f[%W]" ~= nil
  subject:visit("early", function(graph)
    shapes[shape(graph, with_alignments)] = true
    made[#made + 1] = tostring(graph)
  end)
  local matches = false
  local wanted =
    subjects.new(table.concat(declarations) .. expected, { target = subject.module.target })
  wanted:visit("promote", function(graph)
    matches = shapes[shape(graph, with_alignments)] or false
  end)
  return matches, made
end

---@param subject ldag.spec.Subject
---@param expected? string
---@return boolean matches, string[] made
local function compare_result(subject, expected)
  if expected and subjects.is_ir(expected) then
    local wanted = subjects.new(expected, { target = subject.module.target, disable = "*" })
    local made = canonical_ir(subject)
    return made == canonical_ir(wanted), { made }
  end
  if expected and subject.options.exact then return compare_exactly(subject, expected) end
  local pattern = expected and ldag.pattern(expected, subject.module.target)
  local found, made = false, {}
  subject:visit(subject.options.after or "early", function(graph)
    for _, node in ipairs(outcomes(graph)) do
      made[#made + 1] = node:describe(8)
      local captures = pattern and pattern:match(node)
      found = found or keeps_names(captures, subject:parameters(graph.name), graph)
    end
  end)
  return found or not expected and #subject.firings > 0, made
end

---@type table<string, ldag.spec.Check>
local checks = {}

function checks.combines(input, expected, options)
  if type(expected) == "table" then
    if options then error("combines takes one table of options", 0) end
    expected, options = nil, expected
  end
  local subject = subjects.new(input, options)
  local matches, made = compare_result(subject, expected)
  return matches,
    function()
      return (expected and "combine to\n  " .. expected or "be combined")
        .. section("Input", { input })
        .. section("Made", made)
        .. firings_section(subject)
        .. (matches and "" or misses_section(subject))
    end
end

function checks.fires(name, input, options)
  local subject = subjects.new(input, options)
  local rules = subject:rules_named(name)
  local step = subject.options.after or explain.last_step(subject.module.backend, rules)
  local made, fired, names = {}, false, {}
  subject:visit(step, function(graph)
    made[#made + 1] = tostring(graph)
  end)
  for _, rule in ipairs(rules) do
    -- After registers are allocated there is no graph to visit.
    if rule.form == "allocated" and not subject.options.after then
      assert(subject.module:object())
    end
    names[#names + 1] = rule.phases and rule.name
    for _, firing in ipairs(subject.firings) do
      fired = fired or firing.rule == rule.name
    end
  end
  return fired,
    function()
      return ("make '%s' fire"):format(name)
        .. section("Input", { input })
        .. section("Made", made)
        .. firings_section(subject)
        .. (fired and "" or misses_section(subject, names))
    end
end

---How many of the wanted instructions, from `index` on, follow each other from `position` on.
---@param wanted string[]
---@param index integer
---@param instructions string[]
---@param position integer
---@return integer
local function matched_run(wanted, index, instructions, position)
  local entry = wanted[index]
  if not entry then return 0 end
  if entry == "..." then
    local best = 0
    for start = position, #instructions + 1 do
      best = math.max(best, matched_run(wanted, index + 1, instructions, start))
      if index + best == #wanted then break end
    end
    return 1 + best
  end
  local instruction = instructions[position] or ""
  local same = instruction:match "^%S*" == entry
    or instruction:gsub(", ", ",") == entry:gsub("%s+", " "):gsub(", ", ",")
  return same and 1 + matched_run(wanted, index + 1, instructions, position + 1) or 0
end

function checks.emits(wanted, input, options)
  if type(wanted) ~= "table" or #wanted == 0 then error("emits needs a list of instructions", 0) end
  local stray = keys.stray(wanted, "instructions")
  if stray then error(stray, 0) end
  local subject = subjects.new(input, options)
  local exact, best, made = subject.options.exact, 0, {}
  local sought = exact and wanted or { "...", table.unpack(wanted) }
  local found = false
  for _, listed in ipairs(listing.parse(assert(subject.module:assembly()))) do
    if subject:wants(listed.name) then
      local run = matched_run(sought, 1, listed.instructions, 1)
      found = found or run == #sought and (not exact or #listed.instructions == #wanted)
      best = math.max(best, run - (#sought - #wanted))
      made[#made + 1] = listed.name .. ":\n  " .. table.concat(listed.instructions, "\n  ")
    end
  end
  return found,
    function()
      local nearest = wanted[best + 1]
        and ("\nThe first that is missing is '%s'."):format(wanted[best + 1])
      return ("emit%s\n  %s"):format(exact and " exactly" or "", table.concat(wanted, "; "))
        .. section("Input", { input })
        .. section("Made", made)
        .. (nearest or "")
        .. firings_section(subject)
        .. (found and "" or misses_section(subject))
    end
end

function checks.proved(name, options)
  local backend = subjects.backend(options or {})
  local proved, lines = true, {}
  for index, rule in ipairs(subjects.rules_named(backend, name)) do
    local verdict = assert(backend:prove(rule.name))[1]
    proved = proved and verdict.status == "proved"
    lines[index] = verdict.text
  end
  return proved,
    function()
      return ("prove '%s'"):format(name) .. section("Verdict", lines)
    end
end

---What stands in the way of a verdict is an error, so that `is_not.refines` cannot pass by it.
function checks.refines(input, options)
  if type(input) ~= "string" then error("refines takes a rule's name, IR or an expression", 0) end
  local is_graph = input:find("(", 1, true)
  local own_names = is_graph and { seed = true, arguments = true, alone = true, only = true }
    or { seed = true, graphs = true }
  local settings, own = {}, {}
  for name, value in pairs(options or {}) do
    local owner = own_names[name] and own or settings
    owner[name] = value
  end
  local backend, lines = subjects.backend(settings), {}
  if is_graph then
    local report = require "ldag.test.report"
    local fault, doubt = report.check(backend, input, own)
    if doubt then error("the input cannot be tested: " .. doubt, 0) end
    lines[1] = fault and report.summary(fault)
  else
    for _, result in ipairs(assert(backend:test(input, own))) do
      if result.status == "untested" then error(result.text, 0) end
      lines[#lines + 1] = result.status == "failed" and result.text or nil
    end
  end
  return not lines[1],
    function()
      return "keep its meaning" .. section("Input", { input }) .. section("Faults", lines)
    end
end

for name, check in pairs(checks) do
  luassert:register("assertion", name, function(state, arguments)
    local holds, describe = check(table.unpack(arguments, 1, arguments.n))
    -- `state.mod` is false after `is_not`.
    if holds ~= state.mod then
      local subject = name == "proved" and "Z3" or "the input"
      local text = ("Expected %s %s %s"):format(subject, state.mod and "to" or "not to", describe())
      rawset(state, "failure_message", text)
    end
    return holds
  end)
end

return { module = subjects.module }
