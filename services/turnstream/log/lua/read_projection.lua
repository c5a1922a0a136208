#!lua flags=no-writes
-- KEYS: records, heads, snapshots. ARGV: service, snapshot name, page size.
-- Returns the service's head, its snapshot's state, and the first page of records after that.
local head = redis.call('HGET', KEYS[2], ARGV[1])
if not head then return {'', false, {}} end

local state, start = false, '-'
local snapshot = redis.pcall('HGET', KEYS[3], ARGV[2])
if type(snapshot) == 'string' then
  local id, token, saved = string.match(snapshot, '^(%d+%-%d+) (%x+) %d+\n(.*)$')
  local last = id and redis.call('XRANGE', KEYS[1], id, id)[1]
  -- A snapshot counts only while its last record exists.
  if last and last[2][4] == token then state, start = saved, '(' .. id end
end
return {head, state, redis.call('XRANGE', KEYS[1], start, string.match(head, '%S+'), 'COUNT', ARGV[3])}
