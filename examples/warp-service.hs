{-# LANGUAGE OverloadedStrings #-}

-- | An ordinary Warp service. It marks its work with 'traceEventIO', from base.
--
-- Build: ghc -O -threaded -eventlog warp-service.hs   (no -eventlog from GHC 9.4 on)
-- Usage: warp-service PORT
module Main (main) where

import Control.Concurrent (forkIO, myThreadId, newEmptyMVar, takeMVar, threadDelay, tryPutMVar)
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM_, forever, void)
import Data.ByteString.Builder (intDec, toLazyByteString)
import qualified Data.ByteString.Char8 as Char8
import Data.Char (ord)
import Data.IORef (IORef, atomicModifyIORef', atomicWriteIORef, newIORef, readIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Debug.Trace (traceEventIO)
import GHC.Conc (labelThread)
import Network.HTTP.Types (hContentType, status200)
import Network.Wai (Application, Response, rawPathInfo, responseLBS)
import qualified Network.Wai.Handler.Warp as Warp
import System.Environment (getArgs)
import System.Exit (die)
import System.Posix.Signals (Handler (Catch), installHandler, sigINT, sigTERM)
import Text.Read (readMaybe)

data Shop = Shop
  { requests :: IORef Int,
    prices :: IORef (IntMap Int)
  }

catalogueSize :: Int
catalogueSize = 20000

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

pricesOnDay :: Int -> IntMap Int
pricesOnDay day =
  IntMap.fromList [(item, (item * 7919 + day) `mod` 1000) | item <- [0 .. catalogueSize - 1]]

number :: Int -> Response
number n =
  responseLBS status200 [(hContentType, "text/plain")] (toLazyByteString (intDec n <> "\n"))

-- | /count gives the number of other requests so far. Any other path gives a basket's price,
-- with a span for each step unless the path is /brief.
application :: Shop -> Application
application shop request respond
  | path == "/count" = readIORef (requests shop) >>= respond . number
  | otherwise = do
      n <- atomicModifyIORef' (requests shop) (\count -> (count + 1, count))
      traced (show n ++ " request") $ do
        first <- step "parse" . evaluate $ Char8.foldl' (\hash c -> hash * 31 + ord c) n path
        total <- step "price" $ do
          table <- readIORef (prices shop)
          evaluate $ sum [table IntMap.! ((first + 97 * i) `mod` catalogueSize) | i <- [1 .. 8]]
        step "respond" $ respond (number total)
  where
    path = rawPathInfo request
    step :: String -> IO a -> IO a
    step name = if path == "/brief" then id else traced name

background :: String -> IO () -> IO ()
background name work = void . forkIO $ myThreadId >>= (`labelThread` name) >> work

serve :: Int -> IO ()
serve port = do
  shop <- Shop <$> newIORef 0 <*> (newIORef $! pricesOnDay 0)
  stop <- newEmptyMVar
  forM_ [sigINT, sigTERM] $ \signal ->
    installHandler signal (Catch . void $ tryPutMVar stop ()) Nothing
  background "repricer" . forM_ [1 ..] $ \day -> do
    threadDelay 2000000
    traced "reprice" $ evaluate (pricesOnDay day) >>= atomicWriteIORef (prices shop)
  background "auditor" . forever $ do
    threadDelay 700000
    traced "audit" $ readIORef (prices shop) >>= void . evaluate . sum
  myThreadId >>= (`labelThread` "acceptor")
  -- Closing the listening socket ends Warp's loop, and then main.
  let onStop close = background "stopper" (takeMVar stop >> close)
      settings =
        Warp.setHost "127.0.0.1"
          . Warp.setPort port
          . Warp.setInstallShutdownHandler onStop
          . Warp.setGracefulShutdownTimeout (Just 1)
          $ Warp.defaultSettings
  Warp.runSettings settings (application shop)

main :: IO ()
main = do
  arguments <- getArgs
  case traverse readMaybe arguments of
    Just [port] -> serve port
    _ -> die "usage: warp-service PORT"
