#!lua flags=allow-oom
-- KEYS: the lock, then keys that last only as long as it does.
-- ARGV: 'take' | 'renew' | 'release', owner, ms until it lapses. Returns 1 to its owner.
local owner = redis.call('GET', KEYS[1])
if ARGV[1] == 'take' and not owner then
  redis.call('UNLINK', unpack(KEYS))
  redis.call('SET', KEYS[1], ARGV[2])
elseif owner ~= ARGV[2] then
  return 0
end
for _, key in ipairs(KEYS) do
  if ARGV[1] == 'release' then redis.call('UNLINK', key) else redis.call('PEXPIRE', key, ARGV[3]) end
end
return 1
