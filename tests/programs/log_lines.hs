{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- Logs each line of stdin: as a binary message if it is a list of bytes, else as text.
import Debug.Trace (traceEventIO)
import Foreign (Word8, withArrayLen)
import GHC.Exts (Int (I#), Ptr (Ptr), traceBinaryEvent#)
import GHC.IO (IO (IO))

logLine :: String -> IO ()
logLine line@('[' : _) = withArrayLen (read line :: [Word8]) $ \(I# size) (Ptr bytes) ->
  IO (\state -> (# traceBinaryEvent# bytes size state, () #))
logLine line = traceEventIO line

main :: IO ()
main = getContents >>= mapM_ logLine . lines
