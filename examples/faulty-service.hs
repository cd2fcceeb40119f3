{-# LANGUAGE OverloadedStrings #-}

-- | A Warp service with three planted faults, for evtap to find.
--
-- * slow: a search for @*@ scans until its time is up. faulty-service.lua asks for one now and then.
-- * convoy: @cache-refresh@ keeps the prices locked while it fetches new ones.
-- * leak: each checkout leaves a 'Session' behind.
--
-- Build: ghc -O -threaded -eventlog -rtsopts faulty-service.hs   (no -eventlog from GHC 9.4 on)
-- Usage: faulty-service PORT [--no-slow] [--no-convoy] [--no-leak]
module Main (main) where

import Control.Concurrent
import Control.Exception (bracket_, evaluate)
import Control.Monad (forM_, forever, void, when)
import Data.ByteString.Builder (intDec, toLazyByteString)
import qualified Data.ByteString.Char8 as Char8
import Data.IORef (IORef, atomicModifyIORef', newIORef)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Debug.Trace (traceEventIO)
import GHC.Clock (getMonotonicTime)
import GHC.Conc (labelThread)
import Network.HTTP.Types (status200)
import Network.Wai (Application, rawPathInfo, rawQueryString, responseLBS)
import qualified Network.Wai.Handler.Warp as Warp
import System.Environment (getArgs)
import System.Exit (die)
import System.Posix.Signals (Handler (Catch), installHandler, sigINT, sigTERM)
import Text.Read (readMaybe)

data Faults = Faults {slow, convoy, leak :: Bool}

data Sessions = NoSessions | Session !Int !Int !Int !Int !Sessions

data Shop = Shop
  { faults :: Faults,
    requests :: IORef Int,
    prices :: MVar (IntMap Int),
    sessions :: IORef Sessions
  }

traced :: String -> IO a -> IO a
traced name = bracket_ (traceEventIO ("START " ++ name)) (traceEventIO ("STOP " ++ name))

pricesOnDay :: Int -> IntMap Int
pricesOnDay day = IntMap.fromList [(item, (item * 7919 + day) `mod` 1000) | item <- [0 .. 499]]

search :: Shop -> Char8.ByteString -> IO Int
search shop query
  | query == "?q=*" && slow (faults shop) = getMonotonicTime >>= scan 0 . (+ 0.4)
  | otherwise = pure (Char8.length query)
  where
    scan page deadline = do
      found <- evaluate . length . show $ product [1 .. 300 + toInteger (page `mod` 7)]
      now <- getMonotonicTime
      if now < deadline then scan (page + 1 :: Int) deadline else pure found

checkout :: Shop -> Int -> IO Int
checkout shop n = do
  table <- readMVar (prices shop)
  total <- evaluate $ sum [table IntMap.! ((n + 97 * i) `mod` 500) | i <- [1 .. 8]]
  let remember old = Session n total 0 0 (if leak (faults shop) then old else NoSessions)
  atomicModifyIORef' (sessions shop) (\old -> (remember old, total))

-- | /search searches, and any other path is a checkout. Nothing marks the request itself: evtap
-- reads it off the socket, and leaves out its query string. We give that as a message.
application :: Shop -> Application
application shop request respond = do
  n <- atomicModifyIORef' (requests shop) (\count -> (count + 1, count))
  traceEventIO . Char8.unpack $ rawQueryString request
  answer <-
    if rawPathInfo request == "/search"
      then traced "search" $ search shop (rawQueryString request)
      else traced "checkout" $ checkout shop n
  respond . responseLBS status200 [] . toLazyByteString $ intDec answer <> "\n"

refresh :: Shop -> Int -> IO ()
refresh shop day
  | convoy (faults shop) = modifyMVar_ (prices shop) (const fetch)
  | otherwise = fetch >>= void . swapMVar (prices shop)
  where
    fetch = threadDelay 80000 >> evaluate (pricesOnDay day)

background :: String -> IO () -> IO ()
background name work = void . forkIO $ myThreadId >>= (`labelThread` name) >> work

serve :: Int -> Faults -> IO ()
serve port planted = do
  shop <- Shop planted <$> newIORef 0 <*> (newMVar $! pricesOnDay 0) <*> newIORef NoSessions
  stop <- newEmptyMVar
  forM_ [sigINT, sigTERM] $ \signal ->
    installHandler signal (Catch . void $ tryPutMVar stop ()) Nothing
  background "cache-refresh" . forever . forM_ [1 .. 365] $ \day ->
    threadDelay 1500000 >> traced "refresh" (refresh shop day)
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
  (ports, switches) <- splitAt 1 <$> getArgs
  let usage = die "usage: faulty-service PORT [--no-slow] [--no-convoy] [--no-leak]"
      on fault = ("--no-" ++ fault) `notElem` switches
  when (any (`notElem` ["--no-slow", "--no-convoy", "--no-leak"]) switches) usage
  case traverse readMaybe ports of
    Just [port] -> serve port (Faults (on "slow") (on "convoy") (on "leak"))
    _ -> usage
