#!lua flags=no-writes
-- KEYS: records, heads, snapshots, base. ARGV: service, snapshot name or '', page size.
-- Returns the service's head, a state to start from, the first page of records after that state,
-- and the last record that retention has removed.
local head = redis.call('HGET', KEYS[2], ARGV[1])
if not head then return {'', false, {}, false} end

local state, cut = unpack(redis.call('HMGET', KEYS[4], 'state:' .. ARGV[1], 'cut'))
local start = '-'
local snapshot = redis.pcall('HGET', KEYS[3], ARGV[2])
if type(snapshot) == 'string' then
  local id, token, saved = string.match(snapshot, '^(%d+%-%d+) (%x+) %d+\n(.*)$')
  local last = id and redis.call('XRANGE', KEYS[1], id, id)[1]
  -- A snapshot counts only while its last record exists.
  if last and last[2][4] == token then state, start = saved, '(' .. id end
end
local page = redis.call('XRANGE', KEYS[1], start, string.match(head, '%S+'), 'COUNT', ARGV[3])
return {head, state, page, cut}
