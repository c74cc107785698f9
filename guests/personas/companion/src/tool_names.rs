//! The names of tools that other parts refer to.

pub const END_TURN: &str = "end_turn";
pub const READING: [&str; 4] = ["memory_read", "memory_list", "memory_glob", "memory_grep"];
pub const WRITING: [&str; 6] =
    ["memory_write", "memory_edit", "memory_append", "memory_move", "memory_delete", "memory_save_attachment"];
