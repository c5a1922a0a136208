#!lua flags=allow-oom
-- The first process to start fixes the number of partitions.
local stored = redis.call('GET', KEYS[1])
if stored then return stored end
redis.call('SET', KEYS[1], ARGV[1])
return ARGV[1]
