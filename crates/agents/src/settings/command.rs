//! The shell command in a hook's entry. It must never change: Codex withdraws its trust from an
//! entry that has.

const NAME: &str = "toprope-hook";

/// `toprope-hook`, as a word for a shell.
#[derive(Clone, Debug)]
pub struct HookProgram(String);

impl HookProgram {
    pub const NAME: &str = NAME;

    /// For settings that other people will use.
    pub fn on_path() -> Self {
        Self(NAME.into())
    }

    pub fn at(path: &str) -> Self {
        let is_plain =
            path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
        Self(if is_plain { path.into() } else { toprope_gate::shell::quote(path) })
    }

    pub(crate) fn word(&self) -> &str {
        &self.0
    }

    /// Most agents run a call whose hook is missing or has crashed, unless the exit code is 2 and
    /// something is on standard error. Codex uses the user's own shell, so this has no braces and no
    /// `$?`, which fish rejects.
    pub(crate) fn command(&self, agent: &str, event: &str, stops_calls: bool) -> String {
        let on_failure = match stops_calls {
            true => "&& exit 0; echo 'Toprope stopped this call.' >&2; exit 2",
            false => "|| exit 1",
        };
        format!("{} {agent} {event} {on_failure}", self.0)
    }
}

/// Whether `command` runs `toprope-hook AGENT`, from whatever folder.
pub(super) fn runs_hook(command: &str, agent: &str) -> bool {
    command.match_indices(NAME).any(|(start, _)| {
        let (before, after) = (&command[..start], &command[start + NAME.len()..]);
        let arguments = after.trim_start_matches(['\'', '"']).strip_prefix(' ');
        (before.is_empty() || before.ends_with(['/', ' ', '\'', '"']))
            && arguments.and_then(|words| words.split_whitespace().next()) == Some(agent)
    })
}
