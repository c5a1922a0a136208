#!lua flags=no-writes
local newest, found = redis.call('XREVRANGE', inbox, '+', '-', 'COUNT', among), {}
for at = #newest, 1, -1 do
  local fields = newest[at][2]
  for i = 1, #fields, 2 do
    if fields[i] == 'data' and string.find(fields[i + 1], text, 1, true) then
      found[#found + 1] = fields[i + 1]
    end
  end
end
return found
