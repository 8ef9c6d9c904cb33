-- Why a rule did not fire. The engine tries it on every node with its root's opcode, and reports how
-- far the best attempt got. Sites are numbered in the order of the rule, so a later one is nearer.

local explain = {}

---A part of a rule that can fail.
---@class ldag.Site
---@field kind "pattern"|"guard"|"local"|"result"
---@field text string
---@field within? string the define that it is part of

---@class ldag.Miss
---@field function_name string
---@field line integer of the function
---@field node string
---@field source? string the place of the node in the source
---@field site number
---@field failure string what did not hold
---@field subject? string the node that a pattern was tried on
---@field captures string
---@field order integer

---@class ldag.Explanation
---@field rule ldag.RuleInfo
---@field target string
---@field misses ldag.Miss[] the nearest first
---@field fired integer

---The step by whose end all of these rules and passes have had their turn.
---@param backend ldag.Backend
---@param rules (ldag.RuleInfo|ldag.PassInfo)[]
---@return ldag.Step
function explain.last_step(backend, rules)
  local wanted, last = { early = true }, "early"
  for _, rule in ipairs(rules) do
    for _, step in ipairs(rule.phases or { rule.name }) do
      wanted[step] = true
    end
  end
  for _, step in ipairs(require("ldag.module").steps_of(backend)) do
    if wanted[step] then last = step end
  end
  return last
end

---@param captures ldag.Captures
---@return string
local function describe_captures(captures)
  local parts = {}
  for name, value in pairs(captures) do
    local text = type(value) == "number" and tostring(value) or value:describe(1)
    if name ~= "" then parts[#parts + 1] = ("%s = %s"):format(name, text) end
  end
  table.sort(parts)
  return table.concat(parts, ", ")
end

---@param node? ldag.Node
---@return string?
local function describe_subject(node)
  if not node then return nil end
  local uses = node.block and node:uses() or 1
  return node:describe(1) .. (uses > 1 and (", which has %d uses"):format(uses) or "")
end

local failures = {
  pattern = "the pattern %s does not match",
  guard = "the guard %s does not hold",
  ["local"] = "%s has no value",
  result = "the result %s is refused",
}

---@param site? ldag.Site
---@param reason? string
---@return string
local function describe_failure(site, reason)
  local part = site
    and ("`%s`%s"):format(site.text, site.within and (" of `%s`"):format(site.within) or "")
  local failure = site and failures[site.kind]:format(part) or "the root does not match"
  return reason and failure .. ": " .. reason or failure
end

---Runs the module through the rule's phases. Its back end goes on explaining that rule afterwards.
---@param module ldag.Module
---@param name string
---@param only? string the one function to report on
---@return ldag.Explanation?, string?
function explain.run(module, name, only)
  local backend = module.backend
  local sites, problem = backend.rule_set:explain(name)
  if not sites then return nil, problem end
  local report = { rule = backend:rules(name)[1], target = module.target, misses = {}, fired = 0 }

  -- A node may be tried many times. Only the last outcome counts.
  local latest, attempts, count = {}, {}, 0
  local function attempt(graph, root)
    count = count + 1
    local key = ("%s %d"):format(graph.name, root.id)
    latest[key] =
      { function_name = graph.name, line = graph.line, node = tostring(root), order = count }
    latest[key].source = require("ldag.trace").source_of(root)
    return latest[key]
  end
  function backend.hooks.miss(graph, rule, root, site, reason, captures)
    if rule ~= name or (only or graph.name) ~= graph.name then return end
    local miss = attempt(graph, root)
    miss.site, miss.failure = site, describe_failure(sites[site], reason)
    miss.subject, miss.captures = describe_subject(captures[""]), describe_captures(captures)
  end
  backend:observe {
    before_firing = function(graph, rule, root)
      local wanted = rule == name and (only or graph.name) == graph.name
      table.insert(attempts, wanted and attempt(graph, root))
    end,
    after_firing = function(_, _, result)
      local miss = table.remove(attempts)
      if miss and result then report.fired = report.fired + 1 end
      if not miss or result then return end
      local outcome = report.rule.kind == "walker" and "the walker gives up" or "nothing changes"
      miss.site, miss.failure, miss.captures = math.huge, "all matches, but " .. outcome, ""
    end,
  }
  local visited
  visited, problem = module:visit(explain.last_step(backend, { report.rule }), function() end)
  if not visited then return nil, problem end

  for _, miss in pairs(latest) do
    if miss.site then table.insert(report.misses, miss) end
  end
  table.sort(report.misses, function(left, right)
    if left.site ~= right.site then return left.site > right.site end
    return left.order < right.order
  end)
  return report
end

---@param miss ldag.Miss
---@return string
function explain.describe(miss)
  local with = miss.captures ~= "" and "\n  with " .. miss.captures or ""
  local subject = miss.subject and " " .. miss.subject or ""
  local node = miss.source and ("%s [%s]"):format(miss.node, miss.source) or miss.node
  return ("@%s: %s\n  %s%s%s"):format(miss.function_name, node, miss.failure, subject, with)
end

---For a rule with neither firings nor misses.
---@param report ldag.Explanation
---@return string
function explain.why_never_tried(report)
  local rule = report.rule
  if not rule.enabled then return "it is disabled" end
  if (rule.target or report.target) ~= report.target then
    return ("it is for %s, and the target is %s"):format(rule.target, report.target)
  end
  local text = "no node with the opcode of its root reaches it in the %s phase"
  return text:format(table.concat(rule.phases, " or ")) .. ", unless an earlier rule takes it"
end

return explain
