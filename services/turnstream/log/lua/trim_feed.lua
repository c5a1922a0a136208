#!lua flags=allow-oom
-- Drops old entries and notes the last of them, so that a reader can tell that it missed some.
-- KEYS: feed, the id of its last trimmed entry. ARGV: ms to keep.
local clock = redis.call('TIME')
local cutoff = math.max(clock[1] * 1000 + math.floor(clock[2] / 1000) - ARGV[1], 1)
local last = redis.call('XREVRANGE', KEYS[1], cutoff - 1, '-', 'COUNT', 1)[1]
if last then
  redis.call('SET', KEYS[2], last[1])
  redis.call('XTRIM', KEYS[1], 'MINID', cutoff)
end
