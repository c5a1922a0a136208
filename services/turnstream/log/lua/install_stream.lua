#!lua flags=allow-oom
-- Makes a staged stream visible, whole. Returns 'installed', 'exists' or 'lost'.
-- KEYS: staging, its seen hash, records, seen, heads, sessions, paused.
-- ARGV: length, ms to remember event ids, session id or '', last time, then services and heads.
if redis.call('EXISTS', KEYS[7]) == 1 then
  return redis.error_reply('PAUSED a rebuild holds this partition')
end
local verdict = 'installed'
if redis.call('XLEN', KEYS[1]) ~= tonumber(ARGV[1]) then verdict = 'lost' end
if redis.call('EXISTS', KEYS[3]) == 1 then verdict = 'exists' end
if verdict ~= 'installed' then return verdict end

redis.call('RENAME', KEYS[1], KEYS[3])
redis.call('PERSIST', KEYS[3])
if redis.call('EXISTS', KEYS[2]) == 1 then
  redis.call('RENAME', KEYS[2], KEYS[4])
  redis.call('PEXPIRE', KEYS[4], ARGV[2])
end
redis.call('DEL', KEYS[5])
redis.call('HSET', KEYS[5], unpack(ARGV, 5))
if ARGV[3] ~= '' then redis.call('ZADD', KEYS[6], ARGV[4], ARGV[3]) end
return verdict
