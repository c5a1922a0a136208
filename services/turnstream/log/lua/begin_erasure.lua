#!lua flags=allow-oom
-- Takes a session out of view at once; its counts are taken out afterwards, a page at a time.
-- KEYS: records, erasing, sessions, erasures, paused, then the keys that only need deleting.
-- ARGV: session id, the time after which activity spares it ('' for none).
-- Returns its number of records, or -1 while an earlier erasure of this id is unfinished.
if redis.call('EXISTS', KEYS[5]) == 1 then
  return redis.error_reply('PAUSED a rebuild holds this partition')
end
if redis.call('EXISTS', KEYS[2]) == 1 then return -1 end
local active = tonumber(redis.call('ZSCORE', KEYS[3], ARGV[1]) or 0)
if ARGV[2] ~= '' and active > tonumber(ARGV[2]) then return 0 end

local records = redis.call('XLEN', KEYS[1])
if records > 0 then
  redis.call('RENAME', KEYS[1], KEYS[2])
  redis.call('SADD', KEYS[4], ARGV[1])
end
redis.call('UNLINK', KEYS[1], unpack(KEYS, 6))
redis.call('ZREM', KEYS[3], ARGV[1])
return records
