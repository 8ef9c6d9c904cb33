-- The commands and their options. Only the command that is named has its options declared, since
-- declaring them all would take longer than compiling a small file.

local argparse = require "argparse"
local ldag = require "ldag"

---@param text string
---@return integer?, string?
local function count(text)
  local number = text:find "^%d+$" and math.tointeger(tonumber(text))
  if number then return number end
  return nil, ("'%s' is not a whole number"):format(text)
end

---@param text string
---@return number?, string?
local function positive(text)
  local number = tonumber(text)
  if number and number > 0 then return number end
  return nil, ("'%s' is not a positive number"):format(text)
end

---@param text string
---@return integer[]?, string?
local function widths(text)
  local list = {}
  for word in (text .. ","):gmatch "(.-)," do
    local bits = count(word)
    if not bits or bits < 1 or bits > 4096 then
      return nil, ("'%s' is not a width from 1 to 4096"):format(word)
    end
    list[#list + 1] = bits
  end
  return list
end

---@param command table
local function rule_options(command)
  command
    :option("-s --script", "Load a script after the stock ones. May be repeated.")
    :argname("SCRIPT")
    :count "*"
  command
    :option("--disable", "Switch off the rules and passes whose names match. May be repeated.")
    :argname("GLOB")
    :count "*"
  command
    :option("-O --optimize", "0 only lowers and selects, 1 combines, and 2 optimises first.")
    :argname("LEVEL")
    :choices { "0", "1", "2" }
  local targets = table.concat(ldag.targets, ", ") .. " or ./FOLDER"
  command
    :option("--target", targets .. ". The default is the module's triple, else this machine.")
    :argname "TARGET"
  command
    :option("--cpu", "Make code for this processor, such as x86-64-v3, or for 'native'.")
    :argname "NAME"
end

---@param command table
local function common_options(command)
  rule_options(command)
  command:flag("--trace", "Print a line per firing on standard error.")
  command:flag("--trace-all", "Trace the stock lower and select rules too.")
  command:flag("--stats", "Print the time per pass, the time in Lua and the firings per rule.")
  command:option("--fuel", "Let only the first N combines fire."):argname("N"):convert(count)
  command:flag("--verify", "Check the graph after every pass.")
  command:flag("--validate", "Prove each firing as it happens, walkers included. Needs Z3.")
  command:flag("--validate-scripts", "Likewise, but only the firings of your own scripts.")
  command
    :option("--dump", "Print the graphs after a pass; 'ldag passes' lists them.")
    :argname("PASS")
    :count "*"
  command:option("--function", "Dump, draw, search or validate only this function."):argname "NAME"
end

---@param command table
local function jobs_option(command)
  command
    :option("-j --jobs", "Compile on up to N threads. The result is the same.")
    :target("threads")
    :argname("N")
    :convert(function(text)
      if count(text) == 0 then return nil, "it takes 1 job or more" end
      return count(text)
    end)
end

---@param command table
---@param several? boolean
local function input(command, several)
  command
    :argument("input", "LLVM IR, as text or bitcode; - is standard input.")
    :argname("IN.ll")
    :args(several and "+" or 1)
end

---@param text string
---@return integer?, string?
local function positive_count(text)
  local number = count(text)
  if number and number > 0 then return number end
  return nil, ("'%s' is not a positive whole number"):format(text)
end

---@param command table
local function many_inputs(command)
  command
    :argument("input", "LLVM IR, or a folder with .ll and .bc files; - is standard input.")
    :argname("IN.ll")
    :args "+"
  command
    :option("-j --jobs", "How many processes work at once; by default, one per processor.")
    :argname("N")
    :convert(positive_count)
  command:flag("--json", "Print the results as JSON.")
end

---@param command table
---@param description string
---@return table option
local function output(command, description)
  return command:option("-o --output", description .. " - is standard output."):argname "OUT"
end

---@param command table
---@param default string
local function step_option(command, default)
  command:option("--after --phase", "Take the graph after this pass. " .. default):argname "PASS"
end

---@type { name: string, summary: string, declare: fun(command: table) }[]
local commands = {
  {
    name = "compile",
    summary = "Compile LLVM IR to a position-independent ELF object, or to assembly.",
    declare = function(command)
      input(command, true)
      output(command, "The file to write, for one input; by default IN.o, or IN.s with -S.")
      command:flag("-S --assembly", "Write text for GNU as.")
      jobs_option(command)
      common_options(command)
    end,
  },
  {
    name = "cc",
    summary = "Compile and link C and C++, with gcc's command line.",
    declare = function(command)
      command:usage "Usage: LDAG_OPTIONS='OPTION...' ldag cc ARG..."
      command:epilog "The arguments are gcc's. The options above go into LDAG_OPTIONS."
      command:option("--clang", "The front end; by default, the newest clang."):argname "PROGRAM"
      command:option("--keep-ir", "Keep the IR of each source in this folder."):argname "FOLDER"
      command:flag("--own-optimizer", "Optimise with ldag's passes in place of LLVM's.")
      jobs_option(command)
      common_options(command)
    end,
  },
  {
    name = "opt",
    summary = "Print the LLVM IR that the early combines leave.",
    declare = function(command)
      input(command)
      output(command, "The file to write. The default")
      common_options(command)
    end,
  },
  {
    name = "run",
    summary = "Compile LLVM IR into memory and run its main.",
    declare = function(command)
      input(command)
      command
        :argument(
          "arguments",
          "For the program. All that follows IN.ll and is no option of ldag's, or follows --."
        )
        :argname("ARG")
        :args "*"
      jobs_option(command)
      common_options(command)
    end,
  },
  {
    name = "rules",
    summary = "List the rules in the order in which they are tried.",
    declare = function(command)
      command:argument("glob", "Only names that match, such as 'shl-*'."):argname("GLOB"):args "?"
      command:flag("--show", "Print each rule's text, ready to edit as an override.")
      rule_options(command)
    end,
  },
  {
    name = "instructions",
    summary = "List a target's instructions, with operands and meanings.",
    declare = function(command)
      command:argument("glob", "Only names that match, such as 'add*'."):argname("GLOB"):args "?"
      rule_options(command)
    end,
  },
  {
    name = "passes",
    summary = "List the passes in the order in which they run.",
    declare = function(command)
      command:argument("glob", "Only names that match, such as 'split-*'."):argname("GLOB"):args "?"
      command:flag("--show", "Print each pass, ready to edit as an override.")
      rule_options(command)
    end,
  },
  {
    name = "prove",
    summary = "Prove with Z3 the rules of some scripts, or else the stock ones.",
    declare = function(command)
      command:argument("scripts", "Load these, and prove their rules."):argname("SCRIPT"):args "*"
      command
        :option("--rule", "Prove the rules whose names match instead. May be repeated.")
        :argname("GLOB")
        :count "*"
      command
        :option(
          "--widths",
          "Try these in place of the usual widths and those near a rule's numbers."
        )
        :argname("N,N...")
        :convert(widths)
      command
        :option("--timeout", "A query that takes longer is unknown. The default is 10.")
        :argname("SECONDS")
        :convert(positive)
      command:flag("--no-cache", "Neither use nor keep the verdicts of other runs.")
      command
        :option("-j --jobs", "How many queries run at once; by default, one per processor.")
        :argname("N")
        :convert(count)
      rule_options(command)
    end,
  },
  {
    name = "grep",
    summary = "Show where a pattern occurs in real code, and how often.",
    declare = function(command)
      command:argument("pattern", "Such as 'lshr(shl(x, #a), #b) when a == b'."):argname "PATTERN"
      many_inputs(command)
      step_option(command, "The default is promote, which is before any combine.")
      command:flag("-c --count", "Print only a count for each file.")
      common_options(command)
    end,
  },
  {
    name = "explain",
    summary = "Show each near miss of a rule, and the part of it that failed.",
    declare = function(command)
      command:argument("rule", "The name of a rule, a walker or a pass."):argname "RULE"
      input(command)
      command
        :option("--limit", "Print only the nearest N; 0 prints all.", "20")
        :argname("N")
        :convert(count)
      common_options(command)
    end,
  },
  {
    name = "compare",
    summary = "Show what a script changes: firings, instructions, bytes and cycles, by function.",
    declare = function(command)
      many_inputs(command)
      command:flag("--diff", "Show the assembly that changes.")
      common_options(command)
    end,
  },
  {
    name = "suggest",
    summary = "Print a script of proved rules that some code would gain from, the best first.",
    declare = function(command)
      many_inputs(command)
      command
        :option("--seconds", "Print what has been found by then. The default is 110.")
        :argname("N")
        :convert(positive_count)
      command
        :option("--rules", "Print at most so many. The default is 20.")
        :argname("N")
        :convert(positive_count)
      rule_options(command)
    end,
  },
  {
    name = "learn",
    summary = "Print a general, proved rule for the functions @src and @tgt.",
    declare = function(command)
      input(command)
      output(command, "The script to write. The default")
      command:option("--name", "The rule's name."):argname "NAME"
      command
        :option("--timeout", "For one query of Z3. The default is 2.")
        :argname("SECONDS")
        :convert(positive)
      rule_options(command)
    end,
  },
  {
    name = "export",
    summary = "Print a rule as @src and @tgt pairs, for Alive2 and LLVM's tests.",
    declare = function(command)
      command:argument("rule", "The name of a rule."):argname "RULE"
      output(command, "The file to write. The default")
      command
        :option("--widths", "Choose the types from these. The default is 8,16,32.")
        :argname("N,N...")
        :convert(widths)
      command:flag("--constants", "Give concrete constants, and no llvm.assume.")
      rule_options(command)
    end,
  },
  {
    name = "test",
    summary = "Run the rules, walkers and passes of some scripts on random graphs.",
    declare = function(command)
      command
        :argument("scripts", "Load these, and test what they declare.")
        :argname("SCRIPT")
        :args "*"
      command
        :option("--rule", "Test those whose names match instead. May be repeated.")
        :argname("GLOB")
        :count "*"
      command
        :option("--graphs", "How many each gets. The default is 100.")
        :argname("N")
        :convert(positive_count)
      command:option("--seed", "Picks other graphs."):argname("N"):convert(count)
      rule_options(command)
    end,
  },
  {
    name = "bisect",
    summary = "Find the first firing after which a command fails.",
    declare = function(command)
      input(command)
      command
        :argument("test", "After --, the command to run. {} stands for the object file.")
        :argname("COMMAND")
        :args "+"
      command
        :option("--timeout", "A command that takes longer has failed.", "60")
        :argname("SECONDS")
        :convert(count)
      common_options(command)
    end,
  },
  {
    name = "view",
    summary = "Draw a function's graph through Graphviz.",
    declare = function(command)
      input(command)
      output(
        command,
        "Its ending picks the format: .svg, .png, .pdf or .dot. As DOT text, the default"
      )
      step_option(command, "The default is early.")
      common_options(command)
    end,
  },
}

local epilog = [[
'ldag COMMAND --help' lists a command's options. For example:

   clang -O2 -S -emit-llvm hello.c
   ldag compile hello.ll -o hello.o -s mine.lua --trace
   cc hello.o -o hello]]

---Words that spaces part, but for those inside a pair of quotes.
---@param text string
---@return string[]
local function split(text)
  local list, word, quote = {}, nil, nil
  for character in (text .. " "):gmatch "." do
    if character == quote or not quote and character:find "['\"]" then
      word, quote = word or "", not quote and character or nil
    elseif quote or character:find "%S" then
      word = (word or "") .. character
    else
      list[#list + 1], word = word, nil
    end
  end
  list[#list + 1] = word
  return list
end

---Exits with the usage where the words are wrong.
---@param words string[]
---@return table options
local function parse(words)
  local parser = argparse("ldag", "A compiler back end whose combines are Lua scripts.", epilog)
  parser:command_target("command"):help_max_width(100):usage_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("ldag " .. ldag.version)
    os.exit(0)
  end)
  local wanted = commands
  for _, command in ipairs(commands) do
    if command.name == words[1] then wanted = { command } end
  end
  for _, command in ipairs(wanted) do
    command.declare(parser:command(command.name, command.summary))
  end
  if words[1] ~= "cc" or #words == 2 and words[2] == "--help" then return parser:parse(words) end
  local options = parser:parse(split("cc " .. (os.getenv "LDAG_OPTIONS" or "")))
  options.words = table.move(words, 2, #words, 1, {})
  return options
end

return { parse = parse }
