//! End-to-end tests of tracefab.
