#!lua flags=allow-oom
-- Empties tables, or fields of them, and notes up to which record they no longer count.
if redis.call('GET', lock) ~= owner then return false end

-- A record's id is its id in the feed, so this parts those before now from those after.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local cut = string.format('%d-999999999', now - 1)
local last = redis.call('XREVRANGE', feed, '+', '-', 'COUNT', 1)[1]
if last and tonumber(string.match(last[1], '%d+')) >= now then cut = last[1] end

for _, each in ipairs(steps) do
  local key, field, name = tables[each[1]], each[2], each[3]
  local removed = field and redis.call('HDEL', key, field) or redis.call('UNLINK', key)
  if name and removed == 1 then redis.call('HSET', forgotten, name, cut) end
end
return 1
