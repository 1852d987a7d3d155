//! Hardened reference targets for hopcheck, with defences that can be switched off.
