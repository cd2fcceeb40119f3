-- Load for faulty-service.hs: wrk -t1 -c30 -d10s -s faulty-service.lua http://127.0.0.1:PORT
-- Checkouts and searches by turns, and one search for "*" in 200,000 requests.
local sent = 0

function request()
  sent = sent + 1
  if sent % 200000 == 2000 then
    return wrk.format("GET", "/search?q=*")
  elseif sent % 2 == 0 then
    return wrk.format("GET", "/search?q=item" .. sent % 500)
  end
  return wrk.format("GET", "/checkout?basket=" .. sent % 1000)
end
