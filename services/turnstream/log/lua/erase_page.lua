#!lua flags=allow-oom
-- Removes the first records of an erased stream together with what they counted, exactly once.
-- KEYS: erasing, erasures, paused, then counters.
-- ARGV: session id, the page's first id, its length, MessagePack: {key index, field, by} each.
if redis.call('EXISTS', KEYS[3]) == 1 then
  return redis.error_reply('PAUSED a rebuild holds this partition')
end
local first = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
if first and first[1] ~= ARGV[2] then return end
if first then
  for _, count in ipairs(cmsgpack.unpack(ARGV[4])) do
    if redis.call('HINCRBY', KEYS[count[1]], count[2], 0 - count[3]) == 0 then
      redis.call('HDEL', KEYS[count[1]], count[2])
    end
  end
  redis.call('XTRIM', KEYS[1], 'MAXLEN', math.max(redis.call('XLEN', KEYS[1]) - ARGV[3], 0))
end
if redis.call('XLEN', KEYS[1]) == 0 then
  redis.call('DEL', KEYS[1])
  redis.call('SREM', KEYS[2], ARGV[1])
end
