//! Checks that cannot run, since their tools could not be installed.

use std::env;

pub(crate) struct Gaps {
    are_errors: bool,
    left_out: Vec<String>,
}

impl Gaps {
    /// Where the variable `CI` is set, every check must run.
    pub(crate) fn new() -> Gaps {
        Gaps { are_errors: env::var_os("CI").is_some(), left_out: Vec::new() }
    }

    /// The tools for `what`, if they were installed.
    pub(crate) fn allow<T>(&mut self, what: &str, installed: Result<T, String>) -> Result<Option<T>, String> {
        match installed {
            Err(why) if !self.are_errors => {
                self.left_out.push(format!("\n  {what}: {why}"));
                Ok(None)
            }
            installed => installed.map(Some),
        }
    }

    pub(crate) fn summary(&self) -> String {
        if self.left_out.is_empty() {
            return "all checks passed".into();
        }
        format!("the checks that ran have passed, but these did NOT run:{}", self.left_out.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_is_named_at_the_end_and_in_ci_is_an_error() {
        let mut gaps = Gaps { are_errors: false, left_out: Vec::new() };
        assert_eq!((gaps.allow("Lua", Ok(7)), gaps.summary().as_str()), (Ok(Some(7)), "all checks passed"));
        assert_eq!(gaps.allow::<()>("Lua", Err("no linter".into())), Ok(None));
        assert!(gaps.summary().ends_with("did NOT run:\n  Lua: no linter"));

        gaps.are_errors = true;
        assert_eq!(gaps.allow::<()>("Lua", Err("no linter".into())), Err("no linter".into()));
    }
}
