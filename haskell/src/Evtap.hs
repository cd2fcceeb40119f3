{-# LANGUAGE MagicHash, UnboxedTuples #-}

-- | Marks the parts of a program's work for evtap. All of it goes to GHC's eventlog, so it works
-- under @evtap run@ and with plain @+RTS -l@. With no log, each call costs one test of a flag, and
-- its arguments are not evaluated.
--
-- > handle request = withSpan "checkout" $ do
-- >   textAttribute "plan" (plan request)
-- >   withSpan "charge" (charge request)
module Evtap
  ( withSpan
  , textAttribute
  , intAttribute
  , doubleAttribute
  , failSpan
  , counter
  , mark
  ) where

import Control.Exception
import Control.Monad (unless, when)
import Data.Char (isDigit, isSpace)
import Data.Typeable (typeOf)
import Foreign (Word8, copyBytes, pokeByteOff)
import GHC.Exts
import GHC.Foreign (withCStringLen)
import GHC.IO (IO (..), unsafeDupablePerformIO)
import GHC.IO.Encoding.Failure (CodingFailureMode (TransliterateCodingFailure))
import GHC.IO.Encoding.UTF8 (mkUTF8)
import GHC.RTS.Flags (getTraceFlags, user)
import System.Exit (ExitCode (ExitSuccess))

isLogging :: Bool
isLogging = unsafeDupablePerformIO (user <$> getTraceFlags)
{-# NOINLINE isLogging #-}

-- Pinned UTF-8 that ends in NUL.
data Message = Message (MutableByteArray# RealWorld)

-- The runtime refuses a very long message, and base's own encoder throws at a lone surrogate.
encode :: String -> IO Message
encode text = withCStringLen (mkUTF8 TransliterateCodingFailure) (take 1024 text) $ \(from, size) -> do
  message <- allocate (size + 1)
  withBytes message $ \to -> copyBytes to from size >> pokeByteOff to size (0 :: Word8)
  return message
  where
    allocate (I# size) = IO $ \s -> case newPinnedByteArray# size s of
      (# s', bytes #) -> (# s', Message bytes #)

withBytes :: Message -> (Ptr a -> IO ()) -> IO ()
withBytes (Message bytes) use = do
  use (Ptr (byteArrayContents# (unsafeCoerce# bytes)))
  IO $ \s -> (# touch# bytes s, () #)
{-# INLINE withBytes #-}

write :: Message -> IO ()
write message = withBytes message $ \(Ptr text) -> IO $ \s -> (# traceEvent# text s, () #)
{-# INLINE write #-}

say :: String -> IO ()
say text = when isLogging (encode text >>= write)
{-# INLINE say #-}

data Ends = Ends !Message !Message

-- A first word with a digit could pass for a subscript, so such a name gets a real one before it.
endsOf :: String -> Ends
endsOf name = unsafeDupablePerformIO $ Ends <$> encode ("START " ++ label) <*> encode ("STOP " ++ label)
  where
    label = (if needsSubscript then "0 " else "") ++ take 1000 name
    needsSubscript = case break isSpace (take 1000 name) of
      (first, rest) -> any isDigit first && not (null rest)
{-# NOINLINE endsOf #-}

-- | Times an action. If an exception ends it, as a timeout does, the span has failed. Its error is
-- the exception's type alone, as the text may hold secrets. The exception goes on unchanged.
--
-- With @-O@, a literal name is encoded once for the whole run. Keep names few, and put what varies
-- in an attribute. The action's result is not forced.
withSpan :: String -> IO a -> IO a
withSpan name = \action -> if isLogging then between ends action else action
  where
    ends = endsOf name
{-# INLINE withSpan #-}
{- HLINT ignore withSpan "Redundant lambda" -}

between :: Ends -> IO a -> IO a
between (Ends start stop) action = mask $ \restore -> do
  write start
  result <- restore action `catch` stopAndRethrow stop
  result <$ write stop
{-# INLINE between #-}

stopAndRethrow :: Message -> SomeException -> IO a
stopAndRethrow stop failure = do
  unless (fromException failure == Just ExitSuccess) (failSpan (typeName failure))
  write stop
  throwIO failure
  where
    typeName whole@(SomeException inner) = case fromException whole of
      Just (SomeAsyncException async) -> show (typeOf async)
      Nothing -> show (typeOf inner)
{-# NOINLINE stopAndRethrow #-}

attribute :: String -> String -> IO ()
attribute name value = say ('@' : map plain name ++ '=' : value)
  where
    plain letter = if letter <= ' ' || letter == '=' then '_' else letter
{-# INLINE attribute #-}

-- | Sets an attribute of the innermost span that this thread works for. That may be a request that
-- evtap found by itself. The first 800 characters are kept.
textAttribute :: String -> String -> IO ()
textAttribute name text = attribute name ('"' : take 800 text ++ "\"")
{-# INLINE textAttribute #-}

-- | The same, for a whole number.
intAttribute :: Integral a => String -> a -> IO ()
intAttribute name value = attribute name (show (toInteger value))
{-# INLINE intAttribute #-}

-- | The same, for a number with a fraction.
doubleAttribute :: String -> Double -> IO ()
doubleAttribute name value = attribute name (show value)
{-# INLINE doubleAttribute #-}

-- | Says that the innermost span has failed, and why.
failSpan :: String -> IO ()
failSpan = textAttribute "error"
{-# INLINE failSpan #-}

-- | Sets a counter, such as the depth of a queue.
counter :: String -> Int -> IO ()
counter name value = say ('#' : map plain name ++ '=' : show value)
  where
    plain letter = if letter < ' ' || letter == '=' then '_' else letter
{-# INLINE counter #-}

-- | Marks a moment, such as a reload.
mark :: String -> IO ()
mark name = when isLogging $ do
  message <- encode name
  withBytes message $ \(Ptr text) -> IO $ \s -> (# traceMarker# text s, () #)
{-# INLINE mark #-}
