//! Processes that a capture starts.

use std::process::Command;

/// Puts a child in a process group of its own, so that it outlives a Ctrl-C for as long as the capture needs it.
pub fn shield_from_terminal(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
    command
}
