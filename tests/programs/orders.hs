{-# LANGUAGE OverloadedStrings #-}

-- | A Warp service that uses PostgreSQL, Redis, HTTP and a child process, and marks one span.
-- Usage: orders PORT POSTGRES_CONNECTION REDIS_PORT
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket, bracket_)
import Control.Monad (replicateM_, void)
import qualified Data.ByteString.Char8 as Char8
import qualified Database.PostgreSQL.Simple as Sql
import qualified Database.Redis as Redis
import Debug.Trace (traceEventIO)
import qualified Network.HTTP.Client as Http
import Network.HTTP.Types (status200, status500)
import Network.Wai (pathInfo, responseLBS)
import qualified Network.Wai.Handler.Warp as Warp
import System.Environment (getArgs)
import System.Process (readProcess)

main :: IO ()
main = do
  [port, postgres, redisPort] <- getArgs
  pool <- newChan
  replicateM_ 4 $ Sql.connectPostgreSQL (Char8.pack postgres) >>= writeChan pool
  redis <- Redis.connect Redis.defaultConnectInfo
    {Redis.connectHost = "127.0.0.1", Redis.connectPort = Redis.PortNumber (read redisPort)}
  manager <- Http.newManager (Http.managerSetProxy Http.noProxy Http.defaultManagerSettings)
  rates <- Http.parseRequest ("http://127.0.0.1:" ++ port ++ "/rates?key=hunter2")
  let query seconds = bracket (readChan pool) (writeChan pool) $ \database ->
        void (Sql.query database "SELECT ? FROM pg_sleep(?)" ("hunter2" :: String, seconds :: Double)
                :: IO [Sql.Only String])
      count = void . Redis.runRedis redis $ Redis.incr "hunter2"
      call = void $ Http.httpLbs rates manager
      child = void $ readProcess "echo" ["hunter2"] ""
      marked = bracket_ (traceEventIO "START price") (traceEventIO "STOP price")
      serve ["orders", _] = status200 <$ (query 0.002 >> count >> marked call >> child)
      serve ["query", "1000"] = status200 <$ query 1.0
      serve ["query", _] = status200 <$ query 0
      serve ["count"] = status200 <$ count
      serve ["rates"] = pure status200
      serve _ = pure status500
  Warp.runSettings (Warp.setHost "127.0.0.1" $ Warp.setPort (read port) Warp.defaultSettings) $
    \request respond -> serve (pathInfo request) >>= \status -> respond (responseLBS status [] "")
