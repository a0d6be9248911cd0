//! Join tokens: PASETO v4.public, with the claims `sub` and `exp`, and perhaps `nbf`, `aud` and `room`.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};
use statecast::limits::MAX_NAME;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::login::text_member;
use super::{JoinRefusal, TokenKey};
use crate::{Error, rooms};

/// Libraries set `nbf` to the moment of issue, and a backend's clock may be ahead of the server's.
const CLOCK_LEAD: Duration = Duration::from_secs(60);

/// What a join token says, for a [`TokenIssuer`](crate::TokenIssuer).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Claims {
    user: String,
    lifetime: Duration,
    audience: Option<String>,
    room: Option<String>,
}

impl Claims {
    /// Lets `user` join for `lifetime` from the moment of issue. A few minutes are enough: a client that has joined
    /// needs no token to stay or to resume.
    pub fn new(user: &str, lifetime: Duration) -> Claims {
        Claims { user: user.into(), lifetime, audience: None, room: None }
    }

    /// Only on servers whose doorkeeper has this [audience](crate::Doorkeeper::audience).
    pub fn audience(self, audience: &str) -> Claims {
        Claims { audience: Some(audience.into()), ..self }
    }

    /// Only in the room with this code. A token that names no room is good for any.
    pub fn room(self, code: &str) -> Claims {
        Claims { room: Some(code.into()), ..self }
    }

    pub(super) fn payload(&self, now: SystemTime) -> Result<String, Error> {
        if !is_user(&self.user) {
            return Err(Error::Setting(format!("a user id has 1 to {MAX_NAME} bytes and no control characters")));
        }
        self.room.as_deref().map_or(Ok(()), rooms::check_code)?;
        let lifetime = self.lifetime.try_into().ok();
        let end = lifetime.and_then(|lifetime| OffsetDateTime::from(now).checked_add(lifetime));
        let end = end.and_then(|end| end.truncate_to_second().format(&Rfc3339).ok());
        let end = end.ok_or_else(|| Error::Setting(format!("a lifetime of {:?} is too long", self.lifetime)))?;
        let members = [
            ("sub", Some(self.user.clone())),
            ("exp", Some(end)),
            ("aud", self.audience.clone()),
            ("room", self.room.clone()),
        ];
        let object = members.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))).collect();
        Ok(Value::Object(object).to_string())
    }
}

fn is_user(user: &str) -> bool {
    (1..=MAX_NAME).contains(&user.len()) && !user.contains(char::is_control)
}

/// The server's audience, and the room that the client has come to.
type Place<'a> = (Option<&'a str>, Option<&'a str>);

/// The user id in a token that is good here and now.
pub(super) fn verify(token: &str, keys: &[TokenKey], place: Place<'_>, now: SystemTime) -> Result<String, JoinRefusal> {
    let payload = keys.iter().find_map(|key| key.open(token)).ok_or(JoinRefusal::BadToken)?;
    let claims = serde_json::from_str(&payload).map_err(|_| "all");
    claims.and_then(|claims| judge(&claims, place, now.into())).unwrap_or_else(|claim| {
        // Only the backend can sign one, so this is its fault, and its author needs to know.
        tracing::warn!(claim, "a signed token's claim is missing or malformed. Claims are text, and times RFC 3339");
        Err(JoinRefusal::BadToken)
    })
}

/// The outer error names a claim that is missing or malformed.
fn judge(
    claims: &Map<String, Value>,
    (audience, room): Place<'_>,
    now: OffsetDateTime,
) -> Result<Result<String, JoinRefusal>, &'static str> {
    let text = |name| text_member(claims, name);
    let time = |name| text(name)?.map(|text| OffsetDateTime::parse(text, &Rfc3339).map_err(|_| name)).transpose();
    Ok(if time("exp")?.ok_or("exp")? <= now {
        Err(JoinRefusal::ExpiredToken)
    } else if time("nbf")?.is_some_and(|start| start > now + CLOCK_LEAD) {
        Err(JoinRefusal::EarlyToken)
    } else if text("aud")? != audience {
        Err(JoinRefusal::WrongAudience)
    } else if text("room")?.is_some_and(|named| Some(named) != room) {
        Err(JoinRefusal::WrongRoom)
    } else {
        Ok(text("sub")?.filter(|user| is_user(user)).ok_or("sub")?.into())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::TokenIssuer;

    /// The verdict at noon on a signed token with these claims beside a sound `sub` and `exp`.
    fn verdict(changes: Value) -> Result<String, JoinRefusal> {
        let mut claims = json!({ "sub": "ada", "exp": "2030-01-01T13:00:00Z" });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let issuer = TokenIssuer::generate().unwrap();
        let noon = OffsetDateTime::parse("2030-01-01T12:00:00Z", &Rfc3339).unwrap();
        verify(&issuer.sign(&claims.to_string()).unwrap(), &[issuer.key()], (None, None), noon.into())
    }

    #[test]
    fn a_token_is_good_from_a_minute_before_its_start_until_its_end_in_any_time_zone() {
        assert_eq!(verdict(json!({ "exp": "2030-01-01T12:00:00.001Z" })), Ok("ada".into()));
        assert_eq!(verdict(json!({ "exp": "2030-01-01T12:00:00Z" })), Err(JoinRefusal::ExpiredToken));
        assert_eq!(verdict(json!({ "exp": "2030-01-01T13:30:00+02:00" })), Err(JoinRefusal::ExpiredToken));
        assert_eq!(verdict(json!({ "exp": "9999-12-31T23:59:59-23:59" })), Ok("ada".into()));
        assert_eq!(verdict(json!({ "nbf": "2030-01-01T12:01:00Z", "level": 3 })), Ok("ada".into()));
        assert_eq!(verdict(json!({ "nbf": "2030-01-01T12:01:01Z" })), Err(JoinRefusal::EarlyToken));
    }

    #[test]
    fn a_signed_token_with_a_missing_or_malformed_claim_is_bad() {
        for changes in [
            json!({ "exp": null }),
            json!({ "exp": 4_000_000_000u64 }),
            json!({ "exp": "2031-01-01" }),
            json!({ "nbf": "soon" }),
            json!({ "sub": null }),
            json!({ "sub": 7 }),
            json!({ "sub": "" }),
            json!({ "sub": "a\nb" }),
            json!({ "sub": "a".repeat(MAX_NAME + 1) }),
            json!({ "aud": ["eu"] }),
            json!({ "room": 7 }),
        ] {
            assert_eq!(verdict(changes.clone()), Err(JoinRefusal::BadToken), "{changes}");
        }
    }
}
