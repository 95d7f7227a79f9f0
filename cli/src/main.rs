//! The `tracefab` command.

fn main() {}
