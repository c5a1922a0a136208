#!lua flags=allow-oom
local holder = redis.call('GET', lock)
if action == 'take' and not holder then
  redis.call('UNLINK', journal)
  redis.call('SET', lock, owner)
elseif holder ~= owner then
  return 0
end
for _, key in ipairs({lock, journal}) do
  if action == 'release' then redis.call('UNLINK', key) else redis.call('PEXPIRE', key, lapse_ms) end
end
return 1
