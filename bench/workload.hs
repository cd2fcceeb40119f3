-- | Logs a busy service's mix of spans, thread switches and collections.
--
-- Usage: workload ROUNDS LABELS (subscripts | plain) +RTS -l
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM, forM_, void, when)
import Debug.Trace (traceEventIO)
import GHC.Conc (labelThread)
import System.Environment (getArgs)

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

work :: Int -> IO ()
work n = void . evaluate . length . show $ product [1 .. toInteger (n `mod` 13 + 5)]

request :: MVar Int -> String -> Int -> IO ()
request counter name n = traced name $ do
  traced "parse" (work n)
  yield
  when (n `mod` 4 == 0) . traced "count" $ modifyMVar_ counter (\count -> yield >> (pure $! count + 1))

main :: IO ()
main = do
  [rounds, labels, style] <- getArgs
  workers <- (* 4) <$> getNumCapabilities
  let (total, labelCount) = (read rounds, read labels) :: (Int, Int)
      name n = (if style == "subscripts" then show n ++ " " else "") ++ "job" ++ show (n `mod` labelCount)
  finished <- forM [1 .. workers] $ \worker -> do
    done <- newEmptyMVar
    counter <- newMVar 0
    thread <- forkOn worker $ do
      forM_ [worker, worker + workers .. total] $ \n -> request counter (name n) n
      putMVar done ()
    labelThread thread ("worker-" ++ show worker)
    pure done
  mapM_ takeMVar finished
