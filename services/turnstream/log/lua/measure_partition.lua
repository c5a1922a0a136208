#!lua flags=no-writes
-- KEYS: inboxes, each followed by its dead letters.
-- Returns, for each: its length, the age of its oldest event in ms, and its dead letters.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local measures = {}
for i = 1, #KEYS, 2 do
  local oldest = redis.call('XRANGE', KEYS[i], '-', '+', 'COUNT', 1)[1]
  local age = oldest and math.max(now - string.match(oldest[1], '%d+'), 0) or 0
  measures[#measures + 1] = {redis.call('XLEN', KEYS[i]), age, redis.call('XLEN', KEYS[i + 1])}
end
return measures
