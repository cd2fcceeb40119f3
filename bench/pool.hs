-- | Logs a worker pool. Clients put jobs in one queue and wait for the replies. Workers on every
-- capability take the jobs and share a lock. Each job is a span with a subscript, and has others
-- nested in it.
--
-- Usage: pool JOBS +RTS -l
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM, forM_, forever, replicateM_, void, when)
import Debug.Trace (traceEventIO)
import GHC.Conc (labelThread)
import System.Environment (getArgs)

data Job = Job Int (MVar ())

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

work :: Int -> IO ()
work n = void . evaluate . length . show $ product [1 .. toInteger (n `mod` 13 + 5)]

-- | Spreads job numbers, so that the kinds of job follow no short pattern.
scramble :: Int -> Int
scramble n = n * n `mod` 1000003

serve :: MVar Int -> Job -> IO ()
serve store (Job n reply) = traced (show n ++ " job") $ do
  let kind = scramble n
  traced "parse" (work kind)
  replicateM_ (kind `mod` 3) . traced "query" $
    modifyMVar_ store (\count -> when (kind `mod` 5 == 0) yield >> (pure $! count + 1))
  traced ("render" ++ show (kind `mod` 7)) (work n)
  putMVar reply ()

main :: IO ()
main = do
  [jobs] <- map read <$> getArgs
  capabilities <- getNumCapabilities
  queue <- newChan
  store <- newMVar 0
  forM_ [1 .. 4 * capabilities] $ \worker -> do
    thread <- forkOn worker . forever $ readChan queue >>= serve store
    labelThread thread ("worker-" ++ show worker)
  let clients = 8 * capabilities
  finished <- forM [1 .. clients] $ \client -> do
    done <- newEmptyMVar
    reply <- newEmptyMVar
    thread <- forkOn client $ do
      forM_ [client, client + clients .. jobs] $ \n ->
        traced "request" (writeChan queue (Job n reply) >> takeMVar reply)
      putMVar done ()
    labelThread thread ("client-" ++ show client)
    pure done
  mapM_ takeMVar finished
