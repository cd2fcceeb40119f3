-- | Does what makes a scheduler's log odd, and leaves a span open on a thread at exit.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad (forM, forM_, forever, replicateM_, void, when)
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign.Ptr (FunPtr)
import GHC.Conc (atomically, labelThread, newTVarIO, par, readTVar, retry, writeTVar)
import System.Environment (getArgs)
import System.Mem (performGC)
import System.Posix.Process (forkProcess, getProcessStatus)
import System.Timeout (timeout)

foreign import ccall safe "usleep" usleep :: Int -> IO Int

foreign import ccall "wrapper" wrap :: IO () -> IO (FunPtr (IO ()))

foreign import ccall safe "dynamic" callBack :: FunPtr (IO ()) -> IO ()

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

work :: Int -> Int
work n = length (show (product [1 .. toInteger n])) + foldr (-) 0 [1 .. 20 * n]

together :: [IO ()] -> IO ()
together actions = do
  ends <- forM actions $ \action -> do
    end <- newEmptyMVar
    _ <- forkFinally action (const (putMVar end ()))
    pure end
  mapM_ readMVar ends

bout :: Int -> IO ()
bout n = do
  flag <- newTVarIO False
  let shared = work (2000 + n)
  victim <- forkIO . forever . traced "victim" $ usleep 50 >> yield
  labelThread victim "victim"
  together $
    [ traced "stm" . atomically $ readTVar flag >>= \set -> if set then pure () else retry,
      threadDelay 500 >> atomically (writeTVar flag True),
      traced "throws" (throwIO Overflow),
      void . timeout 300 . traced "late" $ threadDelay 1000000,
      wrap (traced "callback" performGC) >>= callBack,
      let spark = work (1000 + n) in spark `par` void (evaluate (work 900 + spark))
    ]
      ++ replicate 4 (traced "shared" (void (evaluate shared)))
  killThread victim

main :: IO ()
main = do
  arguments <- getArgs
  started <- newEmptyMVar
  _ <- forkIO . traced "daemon" $ putMVar started () >> forever (threadDelay 1000)
  takeMVar started
  forM_ [1 .. 12] $ \n -> do
    bout n
    traceMarkerIO "bout"
    when ("caps" `elem` arguments) $ setNumCapabilities (1 + n * 3 `mod` 5)
  when ("fork" `elem` arguments) $
    forkProcess (replicateM_ 2 (bout 0)) >>= void . getProcessStatus True False
  when ("leak" `elem` arguments) $ traceEventIO "START leak"
