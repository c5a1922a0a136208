#!lua flags=allow-oom
-- Drops old entries and notes the last of them, so that a reader can tell that it missed some.
local clock = redis.call('TIME')
local cutoff = math.max(clock[1] * 1000 + math.floor(clock[2] / 1000) - kept_ms, 1)
local last = redis.call('XREVRANGE', feed, cutoff - 1, '-', 'COUNT', 1)[1]
if last then
  redis.call('SET', trimmed, last[1])
  redis.call('XTRIM', feed, 'MINID', cutoff)
end
