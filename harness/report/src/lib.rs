//! The terminal, JSON and JUnit reports of hopcheck.
