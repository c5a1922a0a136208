#!lua
-- No allow-oom flag: a full Redis refuses new events, so that workers can drain it.
-- KEYS: inbox. ARGV: its limit, then the entry's fields and values.
if redis.call('XLEN', KEYS[1]) >= tonumber(ARGV[1]) then return false end
return redis.call('XADD', KEYS[1], '*', unpack(ARGV, 2))
