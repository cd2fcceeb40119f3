-- | Does what each line of its input says, and answers with the seconds that it took.
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM, forM_, replicateM_, void)
import Debug.Trace (traceEventIO)
import Foreign (fillBytes, mallocForeignPtrBytes, newStablePtr, withForeignPtr)
import GHC.Clock (getMonotonicTime)
import System.IO (BufferMode (LineBuffering), hSetBuffering, stdout)
import System.Posix.Process (getProcessID)

-- | So many requests of this size on every capability.
serve :: Int -> Int -> IO ()
serve size count = do
  capabilities <- getNumCapabilities
  ends <- forM [0 .. capabilities - 1] $ \cap -> do
    end <- newEmptyMVar
    _ <- forkOn cap (forM_ [1 .. count] request >> putMVar end ())
    pure end
  mapM_ takeMVar ends
  where
    request n = bracket_ (traceEventIO "START request") (traceEventIO "STOP request") $
      evaluate (length (show [n .. n + size])) >> yield

holdMegabyte :: IO ()
holdMegabyte = do
  bytes <- mallocForeignPtrBytes 1000000
  withForeignPtr bytes $ \at -> fillBytes at 1 1000000
  void (newStablePtr bytes)

timed :: IO () -> IO ()
timed action = do
  start <- getMonotonicTime
  action
  getMonotonicTime >>= print . subtract start

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  commands <- lines <$> getContents
  forM_ commands $ \line -> case words line of
    ["hold", megabytes] -> timed (replicateM_ (read megabytes) holdMegabyte)
    ["serve", count] -> timed (serve 0 (read count))
    ["work", count] -> timed (serve 100 (read count))
    _ -> getProcessID >>= print
