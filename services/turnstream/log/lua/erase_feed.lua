#!lua flags=allow-oom
-- Deletes from one page of the feed the entries of some sessions, and those of no session whose
-- record holds a given text. KEYS: feed. ARGV: start, end, MessagePack session ids, the text or ''.
-- Returns the page's last id, or nil at the end.
local erased = {}
for _, session_id in ipairs(cmsgpack.unpack(ARGV[3])) do erased[session_id] = true end
local page = redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[2], 'COUNT', 500)
for _, entry in ipairs(page) do
  local session_id, data = entry[2][2], entry[2][6]
  if erased[session_id] or (session_id == '' and ARGV[4] ~= '' and string.find(data, ARGV[4], 1, true)) then
    redis.call('XDEL', KEYS[1], entry[1])
  end
end
return #page == 500 and page[500][1]
