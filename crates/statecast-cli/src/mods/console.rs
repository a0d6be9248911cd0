//! Prints what mods say. Every line starts with its node, and has no control character, so a player's words cannot pass
//! for another line or drive the terminal.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

use statecast::ClientId;
use statecast_lua::Output;

#[derive(Default)]
pub(super) struct Console {
    pub(super) errors: u64,
    /// It leaves out what scripts `print`.
    pub(super) is_quiet: bool,
}

impl Console {
    /// `None` is the server.
    pub(super) fn show(&mut self, client: Option<ClientId>, output: &Output) {
        let node = client.map_or_else(|| "server".into(), |client| format!("client {client}"));
        // The game goes on though nobody reads this.
        _ = match output {
            Output::Print(_) if self.is_quiet => Ok(()),
            Output::Print(text) => stdout().write_all(lines(&node, "", text).as_bytes()),
            Output::Error(text) => {
                self.errors += 1;
                stderr().write_all(lines(&node, "error: ", text).as_bytes())
            }
            other => stderr().write_all(lines(&node, "warning: ", other.text()).as_bytes()),
        };
    }
}

/// A line of the program's own, which may hold a peer's words.
pub(super) fn say(line: impl Display) {
    _ = writeln!(stdout(), "{}", escape(&line.to_string()));
}

pub(crate) fn escape(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\t' => letter.to_string(),
        _ if letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') => letter.escape_default().to_string(),
        _ => letter.to_string(),
    };
    text.chars().map(escaped).collect()
}

fn lines(node: &str, sort: &str, text: &str) -> String {
    text.split('\n').map(|line| format!("[{node}] {sort}{}\n", escape(line))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_players_words_cannot_forge_a_line_or_reach_the_terminal() {
        let printed = lines("client 1", "", "hi\tthere\n[server] obey\r\x1b[2J");
        assert_eq!(printed, "[client 1] hi\tthere\n[client 1] [server] obey\\r\\u{1b}[2J\n");
    }
}
