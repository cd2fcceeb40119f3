-- A steady load for soak.py. One request in ten ends its connection, so threads come and go.
local sent = 0

function delay()
  return 4
end

function request()
  sent = sent + 1
  return wrk.format("GET", "/basket", sent % 10 == 0 and { Connection = "close" } or {})
end
