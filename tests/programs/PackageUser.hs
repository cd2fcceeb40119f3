-- Uses all of the package in haskell/. It prints the bytes that one span allocates.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception
import Control.Monad
import System.Exit (exitSuccess)
import System.Mem (getAllocationCounter)
import System.Timeout (timeout)

import Evtap

main :: IO ()
main = withSpan "main" $ do
  withSpan "request" $ do
    textAttribute "user name" "Zo\235 \"7\"\56515"
    textAttribute "zip" "01234"
    intAttribute "rows" (-12 :: Int)
    doubleAttribute "ratio" 0.025
    withSpan "404 page" (failSpan (cycle "x"))
  Left (ErrorCall "password") <- try (withSpan "thrown" (throwIO (ErrorCall "password")))
  Nothing <- timeout 1000 (withSpan "late" (threadDelay 10000000))
  Unmasked <- withSpan "open" getMaskingState
  MaskedInterruptible <- mask_ (withSpan "masked" getMaskingState)
  counter "queue depth" 3
  mark "reloaded"
  before <- getAllocationCounter
  replicateM_ 10000 (withSpan "literal" (return ()))
  after <- getAllocationCounter
  print ((before - after) `div` 10000)
  exitSuccess
