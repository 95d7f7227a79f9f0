//! CTF 1.8 and CTF 2 metadata for a tracefab layout.
