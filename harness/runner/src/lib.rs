//! The mock parties, target processes and flows of hopcheck.
