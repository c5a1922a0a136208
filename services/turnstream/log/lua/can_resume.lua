#!lua flags=no-writes
-- Whether a stream goes on from a position: it holds that record, or has been trimmed past it.
if #redis.call('XRANGE', records, position, position, 'COUNT', 1) > 0 then return 1 end
if redis.call('EXISTS', records) == 0 then return 0 end
-- Trimming takes the oldest first, so an older record that is still here means lost writes.
if #redis.call('XRANGE', records, '-', position, 'COUNT', 1) > 0 then return 0 end
-- A stream that began again after an erase still has every record that was added to it.
local info = redis.call('XINFO', 'STREAM', records)
for at = 1, #info, 2 do
  if info[at] == 'entries-added' then
    return info[at + 1] > redis.call('XLEN', records) and 1 or 0
  end
end
