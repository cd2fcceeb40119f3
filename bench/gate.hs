-- | A steady job for bench/gate.py.
--
-- Usage: gate ROUNDS WORK SLEEP_MS. Each round is a span of WORK steps. With 0 rounds it works
-- and has no span.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM_, void, when)
import Debug.Trace (traceEventIO)
import System.Environment (getArgs)

work :: Int -> Int -> IO ()
work steps from = void . evaluate . length $ concatMap show [from .. from + steps]

main :: IO ()
main = do
  [rounds, steps, sleep] <- map read <$> getArgs
  when (rounds == 0) $ work steps 1000000
  forM_ [1 .. rounds] $ \n ->
    bracket_ (traceEventIO "START request") (traceEventIO "STOP request") $ work steps (1000000 + n)
  threadDelay (1000 * sleep)
