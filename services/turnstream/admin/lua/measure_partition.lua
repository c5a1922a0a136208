#!lua flags=no-writes
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function version_of(fields)
  for i = 1, #fields, 2 do
    local readable, event = pcall(cjson.decode, fields[i + 1])
    if fields[i] == 'data' and readable and type(event) == 'table' then return tonumber(event.v) end
  end
end

local measures = {}
for i = 1, #keys, 2 do
  local oldest = redis.call('XRANGE', keys[i], '-', '+', 'COUNT', 1)[1]
  local age = oldest and math.max(now - string.match(oldest[1], '%d+'), 0) or 0
  local version = age > 1000 and version_of(oldest[2]) or 0
  measures[#measures + 1] = {redis.call('XLEN', keys[i]), age, version, redis.call('XLEN', keys[i + 1])}
end
return measures
