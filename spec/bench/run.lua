-- Runs parts of the benchmark and prints their results. In the manual, a part's results stand
-- between the comments `<!-- NAME -->` and `<!-- end -->`.
local argparse = require "argparse"
local files = require "ldag.files"
local parts = require "spec.bench.parts"
local toolchain = require "spec.support.toolchain"

local names, by_name = {}, {}
for index, part in ipairs(parts) do
  names[index], by_name[part.name] = part.name, part
end

local parser = argparse "make bench"
parser:argument("parts"):choices(names):args "*"
parser:option "--manual"
local options = parser:parse()

local function write_into_manual(name, results)
  local text = assert(files.read(options.manual))
  local _, start = text:find(("<!-- %s -->\n"):format(name), 1, true)
  assert(start, ("%s has no place for '%s'"):format(options.manual, name))
  local stop = text:find("<!-- end -->", start, true)
  assert(
    files.write(options.manual, ("%s\n%s\n%s"):format(text:sub(1, start), results, text:sub(stop)))
  )
end

local folder = options.manual and options.manual:match "^(.*)/" or toolchain.build .. "/bench"
for _, name in ipairs(options.parts[1] and options.parts or names) do
  io.write(("## %s\n\n"):format(name)):flush()
  local results = by_name[name].measure(folder)
  print(results)
  if options.manual then write_into_manual(name, results) end
end
