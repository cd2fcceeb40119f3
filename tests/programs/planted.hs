-- Services that each have one planted fault, or none. Usage: planted SCENE
-- After its scene it logs the marker "done", prints a line, and waits for the end of its input.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.Async (concurrently_, forConcurrently_)
import Control.Concurrent.STM
import Control.Exception (bracket_, evaluate)
import Control.Monad
import qualified Data.ByteString as Bytes
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl', sort)
import Data.Maybe (fromMaybe)
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign.C.Types (CInt (..), CUInt (..))
import Foreign.StablePtr (newStablePtr)
import GHC.Clock (getMonotonicTimeNSec)
import GHC.Conc (labelThread)
import GHC.Stats (RTSStats (..), getRTSStats)
import System.Environment (getArgs)
import System.Exit (die)
import System.IO (hFlush, isEOF, stdout)
import System.Mem (performMajorGC, performMinorGC)
import System.Timeout (timeout)

foreign import ccall unsafe "usleep" unsafeSleep :: CUInt -> IO CInt
foreign import ccall safe "usleep" safeSleep :: CUInt -> IO CInt

-- Building blocks. Times are in milliseconds.

sleep :: Int -> IO ()
sleep = threadDelay . (* 1000)

-- It is long enough that a busy machine does not make it twenty times as long.
usualWork :: IO ()
usualWork = sleep 70

clock :: IO Int
clock = (`div` 1000000) . fromIntegral <$> getMonotonicTimeNSec

inSpan :: String -> IO a -> IO a
inSpan name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))
{-# NOINLINE inSpan #-}

request :: Int -> IO a -> IO a
request n action = inSpan (show n ++ " request") (traceEventIO "GET /orders" >> action)

-- The runtime does not end these threads, even in a deadlock.
start :: Int -> String -> IO () -> IO ()
start cap label action =
  void . newStablePtr =<< forkOn cap (myThreadId >>= (`labelThread` label) >> action)
{-# NOINLINE start #-}

-- Gives the action the time since its first turn.
during :: Int -> (Int -> IO ()) -> IO ()
during limit action = clock >>= \began ->
  let go = clock >>= \now -> when (now - began < limit) (action (now - began) >> go) in go
{-# NOINLINE during #-}

-- Sixty requests, each of which is told whether it is the one with the fault.
requests :: (Bool -> IO ()) -> IO ()
requests handle = forM_ [1 .. 60] $ \n -> request n (handle (n == 40)) >> sleep 2
{-# NOINLINE requests #-}

-- Threads that do nothing wrong.
bystanders :: IO () -> IO ()
bystanders action = forM_ [1 .. 4] $ \n -> start 0 "client" . forever $
  inSpan (show (n :: Int) ++ " bystander") (traceEventIO "GET /health" >> action >> usualWork)
{-# NOINLINE bystanders #-}

sortSome :: Int -> Int -> Int
sortSome size seed = foldl' (+) 0 (sort [(n * 7919 + seed) `mod` 100003 | n <- [1 .. size]])
{-# NOINLINE sortSome #-}

compute :: Int -> IO ()
compute limit = during limit (void . evaluate . sortSome 50)

table :: Int -> Int -> IntMap.IntMap Int
table size seed = IntMap.fromDistinctAscList [(key, key + seed) | key <- [1 .. size]]
{-# NOINLINE table #-}

-- It allocates nothing, so it never yields.
spinUntil :: Int -> IO ()
spinUntil end = clock >>= \now -> when (now < end) (spinUntil end)

-- Scenes.

-- The culprit runs on capability 1, while collections are asked for on capability 0.
stall :: String -> IO () -> IO ()
stall label culprit = do
  bystanders (pure ())
  start 0 "allocator" . forever $ safeSleep 20000 >> performMinorGC
  sleep 1000
  finished <- newEmptyMVar
  start 1 label (culprit >> putMVar finished ())
  takeMVar finished >> sleep 200

query :: Bool -> IO ()
query slow = inSpan "db" (if slow then sleep 2000 else usualWork)

withPool :: ((IO () -> IO ()) -> IO ()) -> IO ()
withPool use = do
  jobs <- newTQueueIO
  forM_ ["worker-1", "worker-2"] $ \label -> start 0 label . forever . join . atomically $ readTQueue jobs
  use $ \job -> do
    finished <- newEmptyTMVarIO
    atomically (writeTQueue jobs (job >> atomically (putTMVar finished ())))
    atomically (takeTMVar finished)

-- Each span starts on one thread and stops on another.
handOver :: (Int -> Int) -> IO ()
handOver cost = do
  (outbox, receipts) <- (,) <$> newChan <*> newChan
  start 0 "sender" . forever $ do
    n <- readChan outbox
    sleep (cost n) >> traceEventIO ("STOP " ++ show n ++ " delivery") >> writeChan receipts ()
  forM_ [1 .. 60 :: Int] $ \n -> do
    traceEventIO ("START " ++ show n ++ " delivery") >> traceEventIO "POST /mail"
    writeChan outbox n >> readChan receipts

convoy :: IO ()
convoy = do
  settings <- newMVar ()
  bystanders (readMVar settings)
  sleep 400
  start 0 "reloader" (withMVar settings (const (sleep 2000)))
  sleep 2500

-- Two transfers take two locks in opposite orders.
deadlock :: IO lock -> (lock -> IO ()) -> (lock -> IO ()) -> IO ()
deadlock new acquire release = do
  (a, b) <- (,) <$> new <*> new
  (hasA, hasB) <- (,) <$> newEmptyMVar <*> newEmptyMVar
  let transfer name first second between = inSpan name $
        acquire first >> between >> acquire second >> release second >> release first
  bystanders (pure ())
  replicateM_ 20 (transfer "debit" a b (pure ()) >> transfer "credit" b a (pure ()))
  start 0 "teller-1" (transfer "debit" a b (putMVar hasA () >> takeMVar hasB))
  start 0 "teller-2" (transfer "credit" b a (putMVar hasB () >> takeMVar hasA))
  sleep 6000

lostReply :: IO ()
lostReply = do
  never <- newEmptyMVar
  bystanders (pure ())
  forM_ [1 .. 60] $ \n -> start 0 "handler" (request n (when (n == 40) (takeMVar never))) >> sleep 2
  sleep 3000

-- Requests wait for a lazy value that another thread is working out.
sharedThunk :: IO ()
sharedThunk = do
  prices <- newIORef (0 :: Int)
  bystanders (readIORef prices >>= void . evaluate)
  sleep 400
  finished <- newEmptyMVar
  start 0 "pricer" . inSpan "reprice" $ do
    let price = sum (map (sortSome 50) [1 .. 150000])
    writeIORef prices price >> evaluate price >> putMVar finished ()
  takeMVar finished >> sleep 200

-- Long enough for a trend. At each time it holds so many blocks of 64 KiB, and so many threads.
service :: (Int -> Int) -> (Int -> Int) -> IO ()
service blocks threads = do
  (held, forked) <- (,) <$> newIORef [] <*> newIORef 0
  closed <- newTVarIO False
  _ <- newStablePtr held
  during 21500 $ \now -> do
    more <- (blocks now -) . length <$> readIORef held
    new <- forM [1 .. more] $ \n -> evaluate (Bytes.replicate 65536 (fromIntegral n))
    modifyIORef' held (\old -> foldl' (flip (:)) old new)
    count <- readIORef forked <* writeIORef forked (threads now)
    request now $ do
      forM_ [count + 1 .. threads now] $ \n ->
        start 0 ("poller-" ++ show n) (atomically (readTVar closed >>= check))
      sleep 200
    performMajorGC

stepInLoad :: IO ()
stepInLoad = do
  start 0 "listener" (sleep 12000 >> replicateM_ 3 (bystanders (pure ())))
  bystanders (pure ())
  service (\now -> if now < 12000 then 50 else 300) (\now -> if now < 12000 then 10 else 300)

-- Until the runtime's own figures pass the test. That needs +RTS -T.
untilStats :: (RTSStats -> Bool) -> (Int -> IO ()) -> IO ()
untilStats enough action = go 0
  where go n = getRTSStats >>= \stats -> unless (enough stats) (action n >> go (n + 1))

churn :: Int -> IO ()
churn size = untilStats (\stats -> gc_elapsed_ns stats > 700000000 && gcs stats > 600)
  (void . evaluate . sortSome size)

-- It replaces parts of a large cache, which each major collection copies. It rests half the time.
largeCache :: IO ()
largeCache = do
  cache <- newIORef IntMap.empty
  let enough stats = cumulative_live_bytes stats > 5 * max_live_bytes stats &&
        max_live_bytes stats > 130000000
  untilStats enough $ \turn -> do
    began <- clock
    forM_ [turn * 50 .. turn * 50 + 49] $ \n ->
      modifyIORef' cache (IntMap.insert (n `mod` 2000) (table 1000 n))
    sleep . min 100 . subtract began =<< clock

mostlyIdle :: IO ()
mostlyIdle = do
  _ <- newStablePtr =<< evaluate (table 1500000 0)
  forM_ [1 .. 12] $ \n -> sleep 700 >> request n (pure ())

scenes :: [(String, IO ())]
scenes =
  [ ("unsafe-call", stall "hasher" . inSpan "hash" . void $ unsafeSleep 2000000)
  , ("tight-loop", stall "solver" . inSpan "solve" $ spinUntil . (+ 2000) =<< clock)
  , ("background-call", stall "indexer" . void $ unsafeSleep 2000000)
  , ("child", requests $ \slow -> concurrently_ (query slow) (inSpan "cache" usualWork))
  , ("grandchild", requests $ \slow -> void . timeout 9000000 $
      concurrently_ (inSpan "cache" usualWork) (forConcurrently_ [False, slow] query))
  , ("pool", withPool $ \submit -> requests (submit . query))
  , ("safe-call", requests $ \slow -> inSpan "resolve" . void $ safeSleep (if slow then 2000000 else 70000))
  , ("hot-code", requests $ \slow -> inSpan "db" (sleep 1) >> inSpan "render" (when slow (compute 1000)))
  , ("hand-over", handOver $ \n -> if n == 40 then 2000 else 70)
  , ("convoy", convoy)
  , ("mvar-deadlock", deadlock (newMVar ()) takeMVar (`putMVar` ()))
  , ("stm-deadlock", deadlock (newTMVarIO ()) (atomically . takeTMVar) (atomically . (`putTMVar` ())))
  , ("lost-reply", lostReply)
  , ("shared-thunk", sharedThunk)
  , ("thread-leak", service (const 50) (`div` 40))
  , ("heap-leak", service (`div` 40) (const 10))
  , ("large-batches", churn 100000)
  , ("large-cache", largeCache)
  , ("mostly-idle", mostlyIdle)
  , ("warm-up", service (\now -> min 1000 (now `div` 4)) (\now -> min 200 (now `div` 20)))
  , ("filling-cache", service (\now -> round (600 * (1 - exp (fromIntegral now / (-3000) :: Double)))) (const 10))
  , ("step-in-load", stepInLoad)
  , ("children", requests . const $ concurrently_ (query False) (inSpan "cache" usualWork))
  , ("idle-pool", withPool $ \submit -> requests (const (submit (query False))) >> sleep 6000)
  , ("mixed-requests", forM_ [1 .. 60] $ \n -> request n (sleep (if n `mod` 4 == 0 then 600 else 70)))
  , ("steady-hand-over", handOver (const 70))
  , ("small-batches", forM_ [1 .. 8000] (evaluate . sortSome 300))
  ]

main :: IO ()
main = do
  name <- unwords <$> getArgs
  fromMaybe (die ("no such scene: " ++ name)) (lookup name scenes)
  traceMarkerIO "done" >> putStrLn "done" >> hFlush stdout
  void isEOF
