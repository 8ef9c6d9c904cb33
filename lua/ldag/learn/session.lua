-- The steps from a pair to a rule. The search only proposes: a draft is taken once it is proved, and
-- the engine fires it on `@src`.
local Draft = require "ldag.learn.draft"
local Search = require "ldag.learn.search"
local ldag = require "ldag"
local read_pair = require "ldag.learn.pair"
local rule = require "ldag.prove.rule"

local MAX_ROUNDS, LINE_LENGTH = 5, 100
local QUICK_WIDTHS = { 1, 2, 3, 4, 8 }

---@class ldag.Learned
---@field text string a script with the rule
---@field name string
---@field verdict ldag.Verdict
---@field free_widths boolean it takes types that are wider than the pair's too
---@field captures integer how many of the pair's constants it leaves open

---@class ldag.learn.Session
---@field source string
---@field file string
---@field bare ldag.learn.Draft the pair without needless flags, once that is known
---@field deadline? integer of `os.time`, after which nothing more is proved
---@field verdicts table<string, ldag.Verdict> by text and widths
---@field reader ldag.Backend
---@field pair ldag.learn.Pair
---@field name string
---@field seconds number
---@field process ldag.prove.Process
---@field widths integer[] the pair's own
local Session = {}
Session.__index = Session

---@param draft ldag.learn.Draft
---@return string
function Session:script(draft)
  local lines = draft:lines()
  local short = ("rule %q [[ %s ]]\n"):format(self.name, table.concat(lines, " "))
  if #short <= LINE_LENGTH then return short end
  return ("rule %q [[\n  %s\n]]\n"):format(self.name, table.concat(lines, "\n  "))
end

---@param draft ldag.learn.Draft
---@param widths? integer[] by default, those of `ldag prove`
---@return ldag.Verdict verdict with the status "vacuous" too where the rule does not apply to `@src`
function Session:judge(draft, widths)
  local key = self:script(draft) .. table.concat(widths or {}, " ")
  local is_late = os.time() > (self.deadline or math.huge)
  self.verdicts[key] = self.verdicts[key]
    or is_late and { status = "unknown", text = "time has run out", widths = {} }
    or self:prove(draft, widths)
  return self.verdicts[key]
end

---@private
---@param draft ldag.learn.Draft
---@param widths? integer[]
---@return ldag.Verdict
function Session:prove(draft, widths)
  local script = { text = "disable '*'\n" .. self:script(draft), name = self.name }
  local backend, problem =
    ldag.new { scripts = { script }, target = ldag.targets[1], warn = tostring }
  if backend and not next(draft.defined) then
    assert(assert(backend:parse(self.source)):combine())
    problem = not backend:statistics().firings[self.name] and "it does not fire on @src" or nil
  end
  if problem or not backend then return { status = "vacuous", text = problem, widths = {} } end
  local settings = { widths = widths, timeout = self.seconds }
  return (
    rule.prove(backend.rule_set, assert(backend.rule_set:find(self.name)), self.process, settings)
  )
end

---Keeps a change if the rule is still proved.
---@param draft ldag.learn.Draft
---@param widths integer[]
---@param change fun(copy: ldag.learn.Draft)
---@return ldag.learn.Draft
function Session:try(draft, widths, change)
  local copy = draft:copy()
  change(copy)
  return self:judge(copy, widths).status == "proved" and copy or draft
end

---@param draft ldag.learn.Draft
---@param is_old boolean
---@return string[] keys of the flags that the nodes of one side have in the pair
local function flag_keys(draft, is_old)
  local list = {}
  for _, node in ipairs(draft.pair.nodes) do
    for _, flag in ipairs(node.is_old == is_old and node.flags or {}) do
      list[#list + 1] = node.id .. " " .. flag
    end
  end
  return list
end

---The pair with only the flags that `@src` needs, and none on `@tgt`.
---@param draft ldag.learn.Draft
---@return ldag.learn.Draft
function Session:without_needless_flags(draft)
  draft = draft:copy()
  for _, key in ipairs(flag_keys(draft, false)) do
    draft.dropped[key] = true
  end
  for _, key in ipairs(flag_keys(draft, true)) do
    draft = self:try(draft, self.widths, function(copy)
      copy.dropped[key] = true
    end)
  end
  return draft
end

---@param draft ldag.learn.Draft
---@return ldag.learn.Draft draft with every width but i1 free, and equal ones still equal
local function with_free_widths(draft)
  local copy = draft:copy()
  local _, anchors = Draft.names(draft.pair)
  for bits in pairs(anchors) do
    copy.fixed[bits] = bits == 1 or nil
  end
  for _, node in ipairs(Draft.type_owners(draft.pair)) do
    copy.ties[node] = true
  end
  return copy
end

---Lifts what a draft that holds at narrow widths can do without, and restores the flags of `@tgt`.
---@param draft ldag.learn.Draft
---@return ldag.learn.Draft
function Session:loosen(draft)
  local seen = {}
  for _, node in ipairs(Draft.type_owners(draft.pair)) do
    if seen[node.bits] or node.bits == 1 then
      draft = self:try(draft, QUICK_WIDTHS, function(copy)
        copy.ties[node], copy.fixed[node.bits] = nil, nil
      end)
    end
    seen[node.bits] = true
  end
  for _, key in ipairs(flag_keys(draft, false)) do
    draft = self:try(draft, QUICK_WIDTHS, function(copy)
      copy.dropped[key] = nil
    end)
  end
  return draft
end

---Proves a draft at all widths, or else up to the widest that Z3 manages, or else at the pair's own.
---@param draft ldag.learn.Draft
---@return ldag.learn.Draft?
---@return ldag.Verdict
function Session:finish(draft)
  local loose = self:loosen(draft)
  local verdict = self:judge(loose)
  if verdict.status == "refuted" and self:script(loose) ~= self:script(draft) then
    loose, verdict = draft, self:judge(draft)
  end
  if verdict.status ~= "unknown" then
    return verdict.status == "proved" and loose or nil, verdict
  end
  local _, anchors = Draft.names(draft.pair)
  local widest, most = self.widths[#self.widths], verdict.widths[#verdict.widths] or 0
  if most < widest or not anchors[widest] then return nil, verdict end
  local limited = loose:copy()
  limited.limits[widest] = most
  table.insert(limited.guards, ("width(%s) <= %d"):format(anchors[widest], math.min(most, 64)))
  verdict = self:judge(limited)
  return verdict.status == "proved" and limited or nil, verdict
end

---@param draft ldag.learn.Draft with free widths
---@param captures ldag.learn.Node[]
---@return ldag.learn.Draft?
---@return ldag.Verdict?
function Session:generalise(draft, captures)
  local search = os.time() <= (self.deadline or math.huge) and Search.new(draft, captures)
  if not search then return nil end
  for _ = 1, MAX_ROUNDS do
    local proposal, pinned = search:propose()
    if not proposal or not pinned then return nil end
    local open = {}
    for _, node in ipairs(captures) do
      open[#open + 1] = not pinned[node] and node or nil
    end
    if #open < #captures then return self:generalise(draft, open) end
    local finished, verdict = nil, self:judge(proposal, QUICK_WIDTHS)
    if verdict.status == "proved" then
      finished, verdict = self:finish(proposal)
    end
    if finished then return finished, verdict end
    if not (verdict.counterexample and search:exclude(verdict.counterexample)) then
      -- The constants may still be free at the pair's own types.
      proposal.fixed = Draft.new(draft.pair).fixed
      verdict = captures[1] and self:judge(proposal, self.widths)
      return verdict and verdict.status == "proved" and proposal or nil, verdict
    end
  end
  return nil
end

---The sets of constants to leave open, from the boldest on.
---@param pair ldag.learn.Pair
---@return ldag.learn.Node[][]
local function capture_sets(pair)
  local sets = {}
  for level = 0, 3 do
    local set = {}
    for _, node in ipairs(pair.nodes) do
      local value = node.is_old and node.bits > 1 and node.value
      local rank = (value == 0 or value == (1 << node.bits) - 1) and 0 or value == 1 and 1 or 2
      set[#set + 1] = value and rank >= level and node or nil
    end
    local is_new = not sets[1] or #set < #sets[#sets]
    if is_new and #set <= (level == 0 and 3 or Search.MAX_CAPTURES) then table.insert(sets, set) end
  end
  return sets
end

---The pair as it is, and whether that is right.
---@return ldag.learn.Draft
---@return ldag.Verdict
function Session:check_pair()
  local draft = Draft.new(self.pair)
  local verdict = self:judge(draft, self.widths)
  if verdict.status == "refuted" and verdict.counterexample.after.code:find "{" then
    -- A matched node may have more flags than the pair's, and so be poison where the result needs it.
    self.pair = assert(read_pair(self.reader, self.source, self.file, true))
    draft = Draft.new(self.pair)
    verdict = self:judge(draft, self.widths)
  end
  if verdict.status ~= "refuted" then return draft, verdict end
  local pair = self.pair
  local defined = draft:copy()
  for _, node in ipairs(pair.nodes) do
    defined.defined[node] = node.is_defined
  end
  if not next(defined.defined) then return draft, verdict end
  verdict = self:judge(defined, self.widths)
  for _, node in ipairs(verdict.status == "proved" and pair.nodes or {}) do
    defined = node.is_defined
        and self:try(defined, self.widths, function(copy)
          copy.defined[node] = nil
        end)
      or defined
  end
  return defined, verdict
end

---Such as "add-of-umax-to-usub-sat".
---@param old table the root of one side
---@param new table
---@param is_taken fun(name: string): any
---@return string
function Session.name_for(old, new, is_taken)
  local words = { old.op }
  for _, operand in ipairs(old) do
    words[2] = words[2] or operand[1] and "of-" .. operand.op
  end
  table.insert(words, "to-" .. (new[1] and new.op or new.value and "constant" or "operand"))
  local stem = table.concat(words, "-"):gsub("_", "-"):gsub("%f[%w]b([ax]?[no][dr])%f[%W]", "%1")
  local name, count = stem, 1
  while is_taken(name) do
    name, count = ("%s-%d"):format(stem, count + 1), count + 1
  end
  return name
end

---@param text string LLVM IR
---@param file string for messages
---@param process ldag.prove.Process
---@param seconds number for one query
---@return ldag.learn.Session?, string?
function Session.new(text, file, process, seconds)
  local reader = assert(ldag.new { optimize = 0, target = ldag.targets[1] })
  local pair, problem = read_pair(reader, text, file)
  if not pair then return nil, problem end
  local self = { source = text, file = file, pair = pair, name = "pair", reader = reader }
  self.process, self.verdicts = process, {}
  self.seconds, self.widths = seconds, require("ldag.prove.survey").sorted(Draft.new(pair).fixed)
  return (setmetatable(self, Session))
end

---@param draft ldag.learn.Draft
---@param verdict ldag.Verdict
---@return ldag.Learned
function Session:result(draft, verdict)
  local learned, widest =
    { name = self.name, verdict = verdict, captures = 0 }, self.widths[#self.widths]
  for _ in pairs(draft.captures) do
    learned.captures = learned.captures + 1
  end
  learned.free_widths = widest == 1 or not draft.fixed[widest] and draft.limits[widest] ~= widest
  learned.text = ("-- P%s\n%s"):format(verdict.text:sub(#self.name + 4), self:script(draft))
  return learned
end

local promises = {
  { "llvm.assume", "@llvm%.assume" },
  { "range", "[%s!]range[%s(]" },
  { "samesign", "%ssamesign%s" },
  { "nonnull", "[%s!]nonnull%s" },
}

---Something that the graph does not keep, and that may rule a counterexample out.
---@param source string
---@return string?
local function ignored_promise(source)
  source = source:gsub(";[^\n]*", "")
  for _, promise in ipairs(promises) do
    if source:find(promise[2]) then return promise[1] end
  end
end

---The rule for just this pair, less the flags that it does not need.
---@return ldag.Learned? learned
---@return string? problem
---@return ldag.Counterexample? counterexample
function Session:learn_concrete()
  local concrete, verdict = self:check_pair()
  if verdict.status == "refuted" then
    local ignored = ignored_promise(self.source)
    if ignored then
      local message =
        "%s: the pair cannot be judged, since %s is not taken into account. Without it, %s"
      return nil, message:format(self.file, ignored, verdict.counterexample.text)
    end
    local message = "%s: @tgt does not refine @src: %s"
    return nil, message:format(self.file, verdict.counterexample.text), verdict.counterexample
  elseif verdict.status ~= "proved" then
    return nil,
      ("%s: the pair cannot be proved: %s"):format(self.file, verdict.reason or verdict.text)
  end
  self.bare = self:without_needless_flags(concrete)
  for _, draft in ipairs { self.bare, concrete } do
    local flagged = self:try(draft, self.widths, function(copy)
      for _, key in ipairs(flag_keys(draft, false)) do
        copy.dropped[key] = nil
      end
    end)
    verdict = self:judge(flagged, self.widths)
    if verdict.status == "proved" then return self:result(flagged, verdict) end
  end
  return nil, self.file .. ": time has run out"
end

---@return ldag.Learned? learned
---@return string? problem
---@return ldag.Counterexample? counterexample
function Session:learn()
  local concrete, problem, counterexample = self:learn_concrete()
  if not concrete then return nil, problem, counterexample end
  for _, captures in ipairs(capture_sets(self.pair)) do
    local general, its_verdict = self:generalise(with_free_widths(self.bare), captures)
    if general and its_verdict then return self:result(general, its_verdict) end
  end
  local draft, verdict = self:finish(with_free_widths(self.bare))
  return draft and self:result(draft, verdict) or concrete
end

return Session
