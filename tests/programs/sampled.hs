-- Work in known functions, for stack samples. Usage: sampled SCENE MILLISECONDS
{-# LANGUAGE BangPatterns #-}
module Main (main, sixty, thirty, ten, render, descend, churn, callUnsafe, callSafe) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad
import Data.Bits (shiftR, xor)
import Data.List (nub)
import qualified Data.Map.Strict as Map
import Debug.Trace (traceEventIO)
import Foreign (Ptr, allocaBytes, nullPtr)
import Foreign.C
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.IO

foreign import ccall unsafe "memset" fillUnsafe :: Ptr () -> CInt -> CSize -> IO (Ptr ())
foreign import ccall safe "memset" fillSafe :: Ptr () -> CInt -> CSize -> IO (Ptr ())
foreign import ccall unsafe "a64l" decode :: CString -> IO CLong
foreign import ccall unsafe "strtod" parseDouble :: CString -> Ptr CString -> IO CDouble

sixty, thirty, ten :: Int -> Int -> Int
sixty 0 !x = x
sixty n !x = sixty (n - 1) (x * 6364136223846793005 `xor` (x `shiftR` 7))
{-# NOINLINE sixty #-}
thirty 0 !x = x
thirty n !x = thirty (n - 1) (x * 6364136223846793007 `xor` (x `shiftR` 7))
{-# NOINLINE thirty #-}
ten 0 !x = x
ten n !x = ten (n - 1) (x * 6364136223846793009 `xor` (x `shiftR` 7))
{-# NOINLINE ten #-}

render :: Int -> Int
render n = 1 + length (nub [1 .. n])
{-# NOINLINE render #-}

descend :: Int -> IO Int -> IO Int
descend 0 bottom = bottom
descend n bottom = descend (n - 1) bottom >>= \x -> return $! x + n
{-# NOINLINE descend #-}

churn :: Int -> Int
churn n = 1 + Map.size (Map.fromList [(i * 7919 `mod` 100003, show i) | i <- [n .. n + 20000]])
{-# NOINLINE churn #-}

callUnsafe, callSafe :: Ptr () -> IO ()
callUnsafe bytes = withCString (replicate 400 '7' ++ "e-400") $ \text -> do
  _ <- fillUnsafe bytes 1 4000000
  replicateM_ 200 (parseDouble text nullPtr >> decode text)
{-# NOINLINE callUnsafe #-}
callSafe bytes = fillSafe bytes 2 4000000 >>= \end -> when (end == nullPtr) (print end)
{-# NOINLINE callSafe #-}

within :: String -> IO a -> IO a
within name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

-- Repeats until the process has used so much more CPU time.
burn :: Integer -> (Int -> IO a) -> IO Int
burn milliseconds step = getCPUTime >>= \start ->
  let go n = step n >> getCPUTime >>= \now ->
        if now - start < milliseconds * 1000000000 then go (n + 1) else return n
  in go 1

shares :: Int -> IO ()
shares n = forM_ [("a", sixty, 6), ("b", thirty, 3), ("c", ten, 1)] $ \(name, work, part) ->
  within name (evaluate (work (part * 3000000) n))

scene :: String -> Integer -> IO ()
scene "shares" ms = void (burn ms shares)
scene "deep" ms = within "deep" . void . descend 100000 $ do
  rounds <- burn ms (evaluate . ten 1000000)
  rounds <$ print rounds
scene "foreign" ms = allocaBytes 4000000 $ \bytes -> do
  _ <- burn 60 (evaluate . ten 300000) -- a sample in Haskell code shows where the C stack starts
  _ <- within "unsafe" (burn (ms `div` 2) (const (callUnsafe bytes)))
  void (within "safe" (burn (ms `div` 2) (const (callSafe bytes))))
scene "report" ms = do
  replicateM_ 30 (within "report" (threadDelay 100))
  void (within "report" (burn ms (\n -> evaluate (render (2000 + n)))))
scene "gc" ms = allocaBytes 4000000 $ \bytes -> do
  done <- newEmptyMVar
  let jobs = [ void . evaluate . churn, void . descend 30000 . evaluate . churn
             , const (callSafe bytes), const (callUnsafe bytes)
             , \n -> void (forkIO (void (descend (n `mod` 500) (return n)))) >> yield ]
  forM_ jobs $ \job -> forkIO (burn ms job >>= putMVar done)
  replicateM_ (length jobs) (takeMVar done)
scene "asked" ms = isEOF >>= \ended -> unless ended $ do
  getLine >> scene "shares" ms >> putStrLn "done" >> hFlush stdout
  scene "asked" ms
scene name _ = fail ("no scene " ++ name)

main :: IO ()
main = do
  [name, milliseconds] <- getArgs
  scene name (read milliseconds)
