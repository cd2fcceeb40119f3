-- | Acts out the scenes that its arguments name, one after another.
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM, forM_, replicateM_, void)
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign.C (CString, CUInt (..), withCString)
import Foreign.Ptr (FunPtr)
import GHC.Conc (labelThread)
import System.Environment (getArgs, getExecutablePath, lookupEnv)
import System.Exit (ExitCode (..))
import System.IO (hFlush, stdout)
import System.Mem (performGC)
import System.Posix.DynamicLinker (DL (Default), dlsym)
import System.Posix.Process
import System.Posix.User (setUserID)
import System.Process (callCommand)

foreign import ccall "dynamic" callWithText :: FunPtr (CString -> IO ()) -> CString -> IO ()

foreign import ccall safe "sleep" sleep :: CUInt -> IO CUInt

foreign import ccall unsafe "sleep" sleepUnsafely :: CUInt -> IO CUInt

foreign import ccall safe "endEventLogging" endEventLogging :: IO ()

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

say :: String -> IO ()
say line = putStrLn line >> hFlush stdout

-- | Runs an action on every capability at once.
everywhere :: IO () -> IO ()
everywhere action = do
  count <- getNumCapabilities
  ends <- forM [0 .. count - 1] $ \cap -> do
    end <- newEmptyMVar
    _ <- forkOn cap (action >> putMVar end ())
    pure end
  mapM_ takeMVar ends

work :: Int -> IO ()
work n = traced "work" . traced "sum" . void . evaluate . length $ show [n .. n + 20]

-- | A span of C's, through the library, inside one of Haskell's and round another.
mixed :: IO ()
mixed = do
  trace <- callWithText <$> dlsym Default "evtap_trace"
  replicateM_ 200 $ do
    withCString "START from C" trace
    traceEventIO "STOP from C"
    traceEventIO "START from Haskell"
    withCString "STOP from Haskell" trace

play :: [String] -> IO ()
play [] = pure ()
play ("work" : n : rest) = everywhere (forM_ [1 .. read n] work) >> play rest
play ("flood" : n : rest) =
  everywhere (replicateM_ (read n) (traced "flood" (pure ()))) >> play rest
play ("requests" : n : rest) = do
  forM_ [1 .. read n :: Int] $ \i -> do
    end <- newEmptyMVar
    _ <- forkIO (traced (show i ++ " request") yield >> putMVar end ())
    takeMVar end
  play rest
play ("linger" : rest) = forkIO (void (sleep 600)) >> threadDelay 30000 >> play rest
play ("hog" : rest) = do
  begun <- newEmptyMVar
  _ <- forkOn 1 $ do
    myThreadId >>= (`labelThread` "hog")
    putMVar begun () >> threadDelay 20000
    void (traced "hogging" (sleepUnsafely 600))
  takeMVar begun
  _ <- forkOn 0 (mapM_ work [1 ..])
  play rest
play ("collect" : rest) = performGC >> play rest
play ("caps" : n : rest) = setNumCapabilities (read n) >> play rest
play ("nap" : rest) = traced "nap" (threadDelay 30000) >> play rest
play ("mixed" : rest) = mixed >> play rest
play ("env" : rest) = lookupEnv "GHCRTS" >>= say . show >> play rest
play ("shell" : command : rest) = callCommand command >> play rest
play ("wait" : rest) = do
  performGC
  traceMarkerIO "waiting"
  getProcessID >>= say . show
  getLine >> play rest
play ("fork" : rest) = do
  let (child, parent) = break (== "join") rest
  pid <- forkProcess (play child)
  getProcessStatus True False pid >> play (drop 1 parent)
play ("setuid" : user : rest) = setUserID (read user) >> play rest
play ("end-log" : rest) = endEventLogging >> play rest
play ("exec" : rest) = getExecutablePath >>= \self -> executeFile self False rest Nothing
play ("within" : name : rest) = traced name (play rest)
play ("vanish" : _) = exitImmediately ExitSuccess
play unknown = fail ("no such scene: " ++ unwords unknown)

main :: IO ()
main = getArgs >>= play
