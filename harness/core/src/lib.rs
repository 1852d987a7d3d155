//! The checks, token forge and oracles of hopcheck, free of I/O.
