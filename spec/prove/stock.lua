-- Usage: stock.lua JOBS changed|record|defer|unknown|all [GLOB...]
--
-- Proves the stock rules at the default widths, and checks the stock walkers and passes. proofs.txt
-- has a line for each: a hash of its content, and its name if it is not known to hold. Whatever has no
-- line is tried.
--
--   changed   also tries a sample of those that hold, which is another after each change to the
--             prover, and a sample of the other combines at a few narrow widths
--   record    brings the file up to date
--   defer     does that, but what has no line is not known to hold, and a combine is tried only at
--             those widths
--   unknown   does that, and tries those that are not known to hold
--   all       does that, and trusts no line
local content_of = require "ldag.prove.content"
local files = require "ldag.files"
local ldag = require "ldag"

local RECORD, LEAST_SHARE = "spec/prove/proofs.txt", 0.9
local SAMPLE, NARROW_SAMPLE = 100, 5

local jobs, mode = math.tointeger(arg[1]), arg[2]
local seconds, NARROW = tonumber(os.getenv "PROVE_TIMEOUT") or 2.5, { 1, 2, 5, 8 }

-- FNV-1a, of which 48 bits are kept.
local function hash(text)
  local value = 0xcbf29ce484222325
  for index = 1, #text do
    value = (value ~ text:byte(index)) * 0x100000001b3
  end
  return ("%012x"):format(value >> 16)
end

local lines = {}
for line in (files.read(RECORD) or ""):gmatch "[^\n]+" do
  lines[line:match "^%x*"] = line
end

collectgarbage("incremental", 400)
local backend = assert(ldag.new())

local function subjects(glob)
  local list = backend:rules(glob)
  for _, pass in ipairs(backend:passes(glob)) do
    list[#list + 1] = pass.kind == "script" and pass or nil
  end
  return list
end

local chosen, keys, names, unproved = {}, {}, {}, {}
for _, glob in ipairs(arg[3] and { table.unpack(arg, 3) } or { "*" }) do
  for _, subject in ipairs(subjects(glob)) do
    chosen[subject.name] = true
  end
end

local prover = hash(assert(io.popen "cat lua/ldag/prove/*.lua"):read "a")
for _, subject in ipairs(subjects()) do
  local key = hash(
    subject.kind == "rule" and content_of(backend.rule_set, subject.id)
      or subject.name .. assert(files.read(subject.file))
  )
  local is_deferred = mode == "defer" and chosen[subject.name] and not lines[key]
  if is_deferred then lines[key] = key .. " " .. subject.name end
  local has_held, draw = lines[key] == key, tonumber(hash(key .. prover), 16)
  local is_due = mode == "all"
    or not lines[key]
    or mode == "unknown" and not has_held
    or mode == "changed" and has_held and draw % SAMPLE == 0
  keys[subject.name], names[#names + 1] =
    key, is_due and chosen[subject.name] and subject.name or nil
  local is_combine = subject.kind == "rule" and (subject.phases[1] == "early" or not subject.target)
  local is_drawn = mode == "changed" and lines[key] and not has_held and draw % NARROW_SAMPLE == 0
  if is_combine and chosen[subject.name] and (is_deferred or is_drawn) then
    table.insert(unproved, subject.name)
  end
end

local faults = 0
local function report(verdict)
  local key, holds = keys[verdict.name], verdict.status == "proved" or verdict.status == "checked"
  if not holds then print(verdict.text) end
  lines[key] = holds and key or verdict.status == "unknown" and key .. " " .. verdict.name or nil
  faults = faults + (lines[key] and 0 or 1)
  -- An interrupted run keeps what it has proved.
  local file <close> = mode ~= "changed" and assert(io.open(RECORD, "ab")) or nil
  if file and lines[key] then assert(file:write(lines[key], "\n")) end
end

local function write_record()
  local kept, seen = {}, {}
  for _, key in pairs(keys) do
    kept[#kept + 1], seen[key] = not seen[key] and lines[key] or nil, true
  end
  table.sort(kept)
  local file <close> = assert(io.open(RECORD, "wb"))
  assert(file:write(table.concat(kept, "\n"), "\n"))
end

io.stdout:setvbuf "line"
if names[1] then
  assert(backend:prove(names, { jobs = jobs, timeout = seconds, report = report }))
end
local narrow = { jobs = jobs, timeout = seconds / 10, widths = NARROW }
for _, verdict in ipairs(unproved[1] and assert(backend:prove(unproved, narrow)) or {}) do
  if verdict.status == "refuted" or verdict.status == "vacuous" then report(verdict) end
end
if mode ~= "changed" then write_record() end

local held, all = { proved = 0, checked = 0 }, subjects()
for _, subject in ipairs(all) do
  local key, status = keys[subject.name], subject.kind == "rule" and "proved" or "checked"
  held[status] = held[status] + (lines[key] == key and 1 or 0)
end
local totals =
  "Of %d, %d (%.1f%%) are proved and %d checked. This run tried %d; %d are refuted or vacuous."
print(totals:format(#all, held.proved, 100 * held.proved / #all, held.checked, #names, faults))
os.exit(faults == 0 and (held.proved >= LEAST_SHARE * #all or arg[3] ~= nil))
