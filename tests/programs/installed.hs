-- | Marks 123 spans, and waits for the end of its input.
module Main (main) where

import Control.Monad (replicateM_)
import Debug.Trace (traceEventIO)

main :: IO ()
main = do
  replicateM_ 123 (traceEventIO "START installed" >> traceEventIO "STOP installed")
  getContents >>= putStr
