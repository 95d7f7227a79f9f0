//! Records a tracefab link into a CTF trace.
