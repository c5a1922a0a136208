#!lua flags=no-writes
local head = redis.call('HGET', heads, service)
if not head then return {'', false, {}, false} end

local state, cut = unpack(redis.call('HMGET', base, 'state:' .. service, 'cut'))
local start = '-'
local snapshot = redis.pcall('HGET', snapshots, name)
if type(snapshot) == 'string' then
  local id, token, saved = string.match(snapshot, '^(%d+%-%d+) (%x+) %d+\n(.*)$')
  local last = id and redis.call('XRANGE', records, id, id)[1]
  -- A snapshot counts only while its last record exists.
  if last and last[2][4] == token then state, start = saved, '(' .. id end
end
local page = redis.call('XRANGE', records, start, string.match(head, '%S+'), 'COUNT', count)
return {head, state, page, cut}
