#!lua flags=no-writes
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local measures = {}
for i = 1, #keys, 2 do
  local oldest = redis.call('XRANGE', keys[i], '-', '+', 'COUNT', 1)[1]
  local age = oldest and math.max(now - string.match(oldest[1], '%d+'), 0) or 0
  measures[#measures + 1] = {redis.call('XLEN', keys[i]), age, redis.call('XLEN', keys[i + 1])}
end
return measures
