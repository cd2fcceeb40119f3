-- Keeps every order that it has seen, and spends its time in two functions, one after the other.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (foldM, void)
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Debug.Trace (traceMarkerIO)
import System.Environment (getArgs)

data Order = Order !Int String

checksum :: Int -> Int
checksum n = foldl' (\total digit -> total * 31 + fromEnum digit) 0 (concatMap show [n .. n + 1500])

audit :: Int -> Int
audit n = length (filter (== '7') (concatMap show [n .. n + 1500]))

receipt :: Int -> String
receipt n = "order " ++ show n

remember :: Int -> Map.Map Int Order -> Map.Map Int Order
remember n = let text = receipt n in length text `seq` Map.insert n (Order n text)

serve :: (Int -> Int) -> Map.Map Int Order -> Int -> IO (Map.Map Int Order)
serve work orders n = do
  void (evaluate (work n))
  evaluate (foldr remember orders [10 * n .. 10 * n + 9])

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  let prices = map toInteger [1 .. 40 * count]
  void (evaluate (sum prices))
  traceMarkerIO "serving"
  orders <- foldM (serve checksum) Map.empty [1 .. count]
  print (length prices)
  traceMarkerIO "auditing"
  more <- foldM (serve audit) orders [count + 1 .. 2 * count]
  print (sum [n + length text | Order n text <- Map.elems more])
