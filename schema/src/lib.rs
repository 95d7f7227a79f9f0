//! The tracefab schema and the wire layout derived from it.
