-- | Keeps more and more 'Hoard's, beside a 'Ballast' that stays as it is.
-- Usage: hoard ROUNDS, of 10 ms each. It prints its name and GHCRTS, as it sees them.
module Main (main) where

import Control.Monad (foldM, when)
import Data.List (foldl')
import System.CPUTime (getCPUTime)
import System.Environment (getArgs, getProgName, lookupEnv)

data Chain = End | Hoard !Int !Chain | Ballast !Int !Chain

size :: Int -> Chain -> Int
size total End = total
size total (Hoard n rest) = (size $! total + n) rest
size total (Ballast n rest) = (size $! total + n) rest

-- | The runtime's timer for censuses runs only while Haskell code does.
spin :: Integer -> IO ()
spin end = getCPUTime >>= \now -> when (now < end) (spin end)

grow :: Chain -> Int -> IO Chain
grow chain n = do
  spin . (+ 10000000000) =<< getCPUTime
  pure $! foldl' (flip Hoard) chain [n .. n + 199]

main :: IO ()
main = do
  rounds <- read . concat <$> getArgs
  chain <- foldM grow (foldl' (flip Ballast) End [1 .. 40000]) [1 .. rounds]
  name <- getProgName
  options <- lookupEnv "GHCRTS"
  print (name, options, size 0 chain)
