-- Functions that are not exported, and so have no symbols.
module Main (main) where

mix :: Int -> Int -> Int
mix 0 x = x
mix n x = mix (n - 1) $! x * 31 + n
{-# NOINLINE mix #-}

spread :: Int -> [Int]
spread n = [mix i 2 | i <- [1 .. n]]
{-# NOINLINE spread #-}

main :: IO ()
main = print (sum (spread 100))
