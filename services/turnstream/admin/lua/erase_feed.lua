#!lua flags=allow-oom
local erased = {}
for _, session_id in ipairs(session_ids) do erased[session_id] = true end
local page = redis.call('XRANGE', feed, start, stop, 'COUNT', 500)
for _, entry in ipairs(page) do
  local session_id, data = entry[2][2], entry[2][6]
  if erased[session_id] or (session_id == '' and text and string.find(data, text, 1, true)) then
    redis.call('XDEL', feed, entry[1])
  end
end
return #page == 500 and page[500][1]
