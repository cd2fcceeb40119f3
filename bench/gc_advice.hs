-- Programs that the garbage collector slows down, each in its own way. Usage: gc_advice NAME
-- Each prints the figure that its users would care about, in seconds.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Data.List (foldl', sort)
import qualified Data.IntMap.Strict as IntMap
import GHC.Clock (getMonotonicTime)
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.Exit (die)

elapsed :: IO a -> IO Double
elapsed action = do
  start <- getMonotonicTime
  _ <- action
  subtract start <$> getMonotonicTime

table :: Int -> Int -> IntMap.IntMap Int
table size seed = IntMap.fromDistinctAscList [(key, key + seed) | key <- [1 .. size]]

-- Its lists are garbage soon, but outlive a small nursery.
sortBatch :: Int -> Int -> IO ()
sortBatch size seed = void . evaluate . foldl' (+) 0 $
  sort [(n * 7919 + seed) `mod` 100003 | n <- [1 .. size]]

onEachCapability :: Int -> (Int -> IO ()) -> IO ()
onEachCapability jobs job = do
  capabilities <- getNumCapabilities
  ends <- forM [1 .. capabilities] $ \number -> do
    end <- newEmptyMVar
    _ <- forkOn number (mapM_ job [number, number + capabilities .. jobs] >> putMVar end ())
    pure end
  mapM_ takeMVar ends

-- Requests replace entries of a large cache. Gives the time of the slowest.
serveFromCache :: IO Double
serveFromCache = do
  cache <- newIORef IntMap.empty
  let serve n = modifyIORef' cache (IntMap.insert (n `mod` 2000) (table 1000 n))
  mapM_ serve [1 .. 2000]
  times <- forM [1 .. 10000] $ \n -> do
    when (n `mod` 8 == 0) (threadDelay 100)
    elapsed (serve n)
  pure (maximum times)

-- Holds a large table, and wakes twice a second. Gives the CPU time of that.
mostlySleep :: IO Double
mostlySleep = do
  held <- newIORef $! table 2000000 0
  start <- getCPUTime
  forM_ [1 .. 10] $ \n -> threadDelay 500000 >> modifyIORef' held (IntMap.insert n 0)
  end <- getCPUTime
  _ <- evaluate . IntMap.size =<< readIORef held
  pure (fromIntegral (end - start) / 1e12)

main :: IO ()
main = getArgs >>= \arguments -> print =<< case arguments of
  ["large-batches"] -> elapsed (mapM_ (sortBatch 100000) [1 .. 30])
  ["small-batches"] -> elapsed (mapM_ (sortBatch 20000) [1 .. 250])
  ["workers"] -> elapsed workers
  ["own-workers"] -> setNumCapabilities 8 >> elapsed workers
  ["cache"] -> serveFromCache
  ["sleeper"] -> mostlySleep
  _ -> die "usage: gc_advice large-batches|small-batches|workers|own-workers|cache|sleeper"
  where workers = onEachCapability 2500 (sortBatch 3000)
