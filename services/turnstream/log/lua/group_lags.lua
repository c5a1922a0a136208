#!lua flags=no-writes
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local read_up_to = {}
if redis.call('EXISTS', feed) == 1 then
  for _, flat in ipairs(redis.call('XINFO', 'GROUPS', feed)) do
    local group = {}
    for i = 1, #flat, 2 do group[flat[i]] = flat[i + 1] end
    read_up_to[group['name']] = group['last-delivered-id']
  end
end

local ages = {}
for i, group in ipairs(groups) do
  local start = '-'
  if read_up_to[group] then
    start = redis.call('XPENDING', feed, group)[2] or '(' .. read_up_to[group]
  end
  local oldest = redis.call('XRANGE', feed, start, '+', 'COUNT', 1)[1]
  ages[i] = oldest and math.max(0, now - tonumber(string.match(oldest[1], '^%d+'))) or 0
end
return ages
