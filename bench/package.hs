-- Prints the nanoseconds and the bytes of a span: of the package's, and of one written by hand.
module Main (main) where

import Control.Exception (bracket_)
import Control.Monad (replicateM, replicateM_)
import Data.List (sort)
import Debug.Trace (traceEventIO)
import GHC.Clock (getMonotonicTimeNSec)
import System.Mem (getAllocationCounter)

import Evtap

work :: IO ()
work = return ()
{-# NOINLINE work #-}

measure :: IO () -> IO ()
measure one = do
  bursts <- replicateM 21 $ do
    (bytes, start) <- (,) <$> getAllocationCounter <*> getMonotonicTimeNSec
    replicateM_ 50000 one
    (left, end) <- (,) <$> getAllocationCounter <*> getMonotonicTimeNSec
    return (fromIntegral (end - start) / 50000 :: Double, (bytes - left) `div` 50000)
  case sort bursts !! 10 of (ns, bytes) -> putStrLn (show ns ++ " " ++ show bytes)
{-# INLINE measure #-}

main :: IO ()
main = do
  measure (withSpan "render" work)
  measure (bracket_ (traceEventIO "START render") (traceEventIO "STOP render") work)
