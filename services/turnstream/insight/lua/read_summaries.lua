#!lua flags=no-writes
-- KEYS: sessions' streams, then their summaries. Returns each one's length and summary.
local count, rows = #KEYS / 2, {}
for i = 1, count do
  rows[i] = {redis.call('XLEN', KEYS[i]), redis.call('GET', KEYS[count + i])}
end
return rows
