-- | Gives the collector and the spark pool some work of every kind.
module Main (main) where

import Control.Exception (bracket_, evaluate)
import Control.Monad (forM_)
import Data.List (foldl')
import Debug.Trace (traceEventIO)
import GHC.Conc (par, pseq)
import System.Environment (getArgs)

fib :: Int -> Integer
fib n
  | n < 2 = 1
  | n < 14 = fib (n - 1) + fib (n - 2)
  | otherwise = let (a, b) = (fib (n - 1), fib (n - 2)) in a `par` b `pseq` a + b

-- | The list stays alive between its two uses.
hoard :: Int -> Integer
hoard n = let xs = [1 .. toInteger n] in foldl' (+) 0 xs + toInteger (length xs)

traced :: String -> a -> IO a
traced name =
  bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name)) . evaluate

main :: IO ()
main = do
  [rounds] <- map read <$> getArgs
  forM_ [1 .. rounds] $ \i -> do
    _ <- traced "fib" (fib (24 + i `mod` 2))
    traced "hoard" (hoard (60000 + i))
