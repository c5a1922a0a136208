#!lua flags=allow-oom
-- One command that takes a single key, on many keys of one slot, in one round trip.
-- ARGV: the command, then what follows the key.
local replies = {}
for i, key in ipairs(KEYS) do replies[i] = redis.call(ARGV[1], key, unpack(ARGV, 2)) end
return replies
