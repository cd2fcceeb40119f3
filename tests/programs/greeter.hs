-- | A small program to link in many ways. With -no-hs-main, it starts the runtime from C.
module Main (main) where

import Debug.Trace (traceEventIO)
import System.Environment (lookupEnv)

foreign export ccall "greet" main :: IO ()

main :: IO ()
main = do
  traceEventIO "START greet"
  lookupEnv "GHCRTS" >>= print
  traceEventIO "STOP greet"
