-- Long lists of names are written as one string.

---@param text string
---@return string[]
return function(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end
