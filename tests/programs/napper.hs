-- Usage: napper nap|wait|none
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import Foreign.StablePtr (newStablePtr)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

-- Only a collection can wake it, and it allocates too little to cause one.
awaitIdleCollection :: IO ()
awaitIdleCollection = do
  collected <- newEmptyMVar
  _ <- newStablePtr collected -- or the runtime would take the wait for a deadlock
  garbage <- newIORef ()
  _ <- mkWeakIORef garbage (putMVar collected ())
  takeMVar collected

main :: IO ()
main = do
  arguments <- getArgs
  case arguments of
    ["nap"] -> replicateM_ 2 (awaitIdleCollection >> performMajorGC) >> print (2 :: Int)
    ["wait"] -> putStrLn "ready" >> hFlush stdout >> void getLine
    _ -> pure ()
