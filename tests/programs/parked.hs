-- | Parks threads in known functions, says "ready", and ends when its stdin does.
--
-- Usage: parked CROWD [churn]
-- CROWD more threads wait in 'inCrowd'. With @churn@, collections never stop, and some threads
-- keep moving between two ways to wait.
module Main (module Main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad (forM_, forever, replicateM_, unless, void, when)
import Data.IORef (modifyIORef', newIORef)
import Foreign.C.Types (CUInt (..))
import GHC.Conc (TVar, atomically, labelThread, newTVarIO, readTVar, retry, writeTVar)
import System.Environment (getArgs)
import System.IO (hFlush, isEOF, stdout)
import System.Mem (performMajorGC, performMinorGC)

foreign import ccall safe "sleep" sleep :: CUInt -> IO CUInt

-- Each function has work left after its call, so that it keeps a frame.
awaitBox, viaLeft, viaRight, inCrowd, takeTurn :: MVar Int -> IO Int
awaitBox box = readMVar box >>= \n -> pure $! n + 1
viaLeft box = awaitBox box >>= \n -> pure $! n + 2
viaRight box = awaitBox box >>= \n -> pure $! n + 3
inCrowd box = awaitBox box >>= \n -> pure $! n + 4
takeTurn box = takeMVar box >>= \n -> pure $! n + 5
{-# NOINLINE awaitBox #-}
{-# NOINLINE viaLeft #-}
{-# NOINLINE viaRight #-}
{-# NOINLINE inCrowd #-}
{-# NOINLINE takeTurn #-}

awaitToken :: TVar Int -> IO Int
awaitToken tokens = atomically takeOne >>= \n -> pure $! n + 6
  where takeOne = readTVar tokens >>= \n -> if n > 0 then n <$ writeTVar tokens (n - 1) else retry
{-# NOINLINE awaitToken #-}

descend :: Int -> MVar Int -> IO Int
descend depth box
  | depth == 0 = awaitBox box
  | otherwise = descend (depth - 1) box >>= \n -> pure $! n + depth
{-# NOINLINE descend #-}

fromTheTop :: MVar Int -> IO Int
fromTheTop box = descend 20000 box >>= \n -> pure $! n + 7
{-# NOINLINE fromTheTop #-}

napInC :: CUInt -> IO CUInt
napInC seconds = sleep seconds >>= \n -> pure $! n + 8
{-# NOINLINE napInC #-}

spawn :: String -> IO a -> IO ()
spawn label action = forkIO (action >>= evaluate >> pure ()) >>= (`labelThread` label)

churn :: IO ()
churn = do
  turn <- newEmptyMVar
  tokens <- newTVarIO 0
  kept <- newIORef []
  replicateM_ 20 $ spawn "mover" $ forever (takeTurn turn >> awaitToken tokens)
  spawn "churn" $ forever $
    forM_ [1 .. 40 :: Int] $ \n -> do
      if n <= 20 then void (tryPutMVar turn n) else atomically (writeTVar tokens 1)
      modifyIORef' kept (\old -> let new = take 2000 ([n .. n + 100] ++ old) in length new `seq` new)
      spawn "brief" (viaLeft =<< newMVar n)
      threadDelay 1 >> if n `mod` 10 == 0 then performMajorGC else performMinorGC

main :: IO ()
main = do
  crowd : options <- getArgs
  box <- newEmptyMVar
  tokens <- newTVarIO 0
  forM_ ["waiter", "waiter", "waiter", "twin"] $ \label -> spawn label (viaLeft box)
  replicateM_ 2 $ spawn "waiter" (viaRight box)
  spawn "token" (awaitToken tokens)
  spawn "deep" (fromTheTop box)
  when rtsSupportsBoundThreads $ spawn "napper" (napInC 1000)
  replicateM_ (read crowd) $ spawn "crowd" (inCrowd box)
  unless (null options) churn
  putStrLn "ready" >> hFlush stdout
  void isEOF
  putMVar box 0 >> atomically (writeTVar tokens 1)
