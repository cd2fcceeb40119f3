-- | Threads that stay blocked until stdin closes. Each argument starts a scene.
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM_, replicateM_, void, when)
import Debug.Trace (traceEventIO)
import Foreign.StablePtr (newStablePtr)
import GHC.Conc (atomically, labelThread, newTVarIO, readTVar, retry)
import System.Environment (getArgs)
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Posix.IO (createPipe)

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

-- | The thread stays reachable, as a server's do. Otherwise a collection would end its wait.
start :: String -> IO () -> IO ()
start name work = forkIO (myThreadId >>= (`labelThread` name) >> work) >>= void . newStablePtr

-- | Sleeps until the other thread has come this far.
meet :: MVar () -> MVar () -> IO ()
meet mine theirs = putMVar mine () >> replicateM_ 3 sleep
  where
    sleep = threadDelay 20000 >> isEmptyMVar theirs >>= (`when` sleep)

scene :: String -> IO ()
scene "locks" = do
  [a, b] <- mapM newMVar [(), ()]
  [hasA, hasB] <- mapM (const newEmptyMVar) "ab"
  start "one" . traced "ab" . withMVar a . const $ meet hasA hasB >> withMVar b pure
  start "two" . traced "ba" . withMVar b . const $ meet hasB hasA >> withMVar a pure
scene "thunks" = do
  [inX, inY] <- mapM (const newEmptyMVar) "xy"
  later <- newEmptyMVar
  x <- unsafeInterleaveIO (meet inX inY >> readMVar later >>= evaluate)
  y <- unsafeInterleaveIO (meet inY inX >> evaluate x)
  putMVar later (y :: ())
  start "needs y" (evaluate x)
  start "needs x" (evaluate y)
scene "idle" = do
  (readEnd, _) <- createPipe
  never <- newTVarIO ()
  forM_ [1 .. 20 :: Int] $ \n -> do
    let idle name = start ("127.0.0.1:" ++ show (5000 + n)) . traced (show n ++ " " ++ name)
    idle "connection" (threadWaitRead readEnd)
    idle "sleep" (threadDelay 600000000)
    idle "long poll" (atomically (readTVar never >> retry))
scene _ = do
  never <- newTVarIO ()
  replicateM_ 650 . traced "request" $ start "poller" (atomically (readTVar never >> retry))

main :: IO ()
main = getArgs >>= mapM_ scene >> getContents >>= void . evaluate . length
