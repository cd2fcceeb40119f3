-- Load for faulty-service.hs: wrk -t1 -c30 -d10s -s faulty-service.lua http://127.0.0.1:PORT
-- Checkouts and searches by turns, and one search for "*" in 50,000 requests.
local sent = 0

-- Each connection rests for 2 ms between requests, so that the service has time to spare.
function delay()
  return 2
end

function request()
  sent = sent + 1
  if sent % 50000 == 2000 then
    return wrk.format("GET", "/search?q=*")
  elseif sent % 2 == 0 then
    return wrk.format("GET", "/search?q=item" .. sent % 500)
  end
  return wrk.format("GET", "/checkout?basket=" .. sent % 1000)
end
