-- A few seconds of ordinary library code: it shows records, reads them back and groups them.
module Main (main) where

import Control.Monad (forM_)
import Data.List (nub, sortOn)
import qualified Data.Map.Strict as Map

data Sale = Sale { shop :: String, items :: [(Int, Double)] } deriving (Read, Show)

sale :: Int -> Sale
sale n = Sale ("shop " ++ show (n `mod` 701)) [(k, fromIntegral k / 8) | k <- [n .. n + 5]]

digest :: [Sale] -> Int
digest sales = length (nub (map shop sales))
  + Map.size (Map.fromListWith (+) (concatMap items (sortOn shop sales)))

main :: IO ()
main = forM_ [1 .. 20] $ \start -> print (digest (map (read . show . sale) [start .. start + 1500]))
