//! What the server makes of something that a client asks for.
//!
//! statecast checks types, ranges and who may call. The rules of the game are the game's to check, and the words of a
//! refusal reach the player and the inspector.

/// Yes, or why not.
pub type Verdict = Result<(), String>;

/// Refuses with these words unless a rule holds.
pub fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// Checks a player's own words: one line, not blank, of at most `most` characters. Markup is let through, since pages
/// show it as text.
pub fn check_text(text: &str, most: usize) -> Verdict {
    require(!text.trim().is_empty(), "that is blank")?;
    require(text.chars().count() <= most, &format!("that is longer than {most} characters"))?;
    require(!text.contains(char::is_control), "that has control characters")
}
