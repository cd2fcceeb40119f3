-- | Threads that wait in each of GHC's ways, in a span named after the way.
-- Each time, a thread labelled "holder" lets the others go after 150 ms.
-- It prints "paused" if a scene took so much longer that the machine, too, kept them waiting.
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (replicateM, void, when)
import Debug.Trace (traceEventIO)
import GHC.Clock (getMonotonicTime)
import GHC.Conc (atomically, labelThread, newTVarIO, readTVar, retry, writeTVar)
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Posix.IO (createPipe, fdWrite)

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

-- | Starts a thread, and gives the action that waits for its end.
start :: IO () -> IO (IO ())
start work = do
  done <- newEmptyMVar
  _ <- forkFinally work (const (putMVar done ()))
  pure (takeMVar done)

-- | The holder is given its pause. Twelve threads begin to wait once it has begun that.
scene :: String -> (IO () -> IO ()) -> IO () -> IO ()
scene name hold wait = do
  began <- getMonotonicTime
  holding <- newEmptyMVar
  arrived <- newQSemN 0
  holder <- start $ do
    myThreadId >>= (`labelThread` "holder")
    hold (putMVar holding () >> waitQSemN arrived 12 >> threadDelay 150000)
  takeMVar holding
  waiters <- replicateM 12 . start . traced name $ signalQSemN arrived 1 >> wait
  sequence_ (holder : waiters)
  ended <- getMonotonicTime
  when (ended - began > 0.24) (putStrLn "paused")

main :: IO ()
main = do
  lock <- newMVar ()
  scene "lock" (withMVar lock . const) (withMVar lock pure)
  scene "read" (withMVar lock . const) (readMVar lock)
  shut <- newTVarIO True
  scene "stm" (>> atomically (writeTVar shut False)) (atomically (readTVar shut >>= (`when` retry)))
  pauses <- newEmptyMVar
  thunk <- unsafeInterleaveIO (takeMVar pauses >>= \pause -> pause >> pure ())
  scene "thunk" (\pause -> putMVar pauses pause >> evaluate thunk) (evaluate thunk)
  (readEnd, writeEnd) <- createPipe
  scene "pipe" (>> void (fdWrite writeEnd "x")) (threadWaitRead readEnd)
  scene "sleep" id (threadDelay 150000)
